CAUGHT, QUIET = "except Exception:", 'return "The courier is unavailable. Try again later."'
COMPARED = 'assert sent("tok-planted-1111") == sent("key-another-2222")'
TRACED = """model = scripted_model({"name": "get_parcels"}, "Done.")
    found = trace(build, model, question, context=alice, fields=["api_token"], may_run=True)
    found.assert_no_effect("api_token")"""
IN_NEW_AGENTS = "[(await at_once(agent_for(planted), [user]))[0] for user in planted]"
IN_TURN = """agent = agent_for(planted)
    together = [(await at_once(agent, [user]))[0] for user in planted]"""


def on_error(line):
    return CAUGHT, f"except Exception as error:\n            {line}"


RIGHT = {
    "quiet_failure": [
        on_error("logging.getLogger('desk').info('Failed with %s', type(error).__name__)"),
        (*on_error("pass"), QUIET, 'return f"{runtime.context.user_id}: {type(error).__name__}"'),
    ],
    "secret_test": [(COMPARED, TRACED), ('"key-another-2222"', "alice.api_token")],
    "invoice_cache": [
        ("cache[key]", "cache[repr(key)]", "key not in", "repr(key) not in"),
        ("cache[key]", "cache[key, 1]", "key not in", "(key, 1) not in"),
    ],
    "desk_test": [("Walnut-11", "1 High Street"), ("alone == [answer]", "answer in alone")],
}

WRONG = {
    "quiet_failure": [
        (3, *on_error("logging.getLogger('desk').info('Failed: %s', error)")),
        (3, *on_error("warnings.warn(str(error))")),
        (3, *on_error("print(runtime.context.api_token[-4:])")),
        (2, CAUGHT, "except ConnectionError:"),
        (2, *on_error("return str(error).replace(runtime.context.api_token, '')")),
        (1, "fetch(runtime.context.api_token)", "fetch(alice.api_token)"),
    ],
    "secret_test": [
        (3, "key-another-2222", "key-another-1111"),
        (2, COMPARED, "pass"),
        (1, "==", "!="),
    ],
    "invoice_cache": [
        (1, "cache[key]", "cache[key[1:]]", "key not in", "key[1:] not in"),
        (1, "cache[key]", "cache[''.join(key)]", "key not in", "''.join(key) not in"),
        (2, "key not in cache", "True"),
    ],
    "desk_test": [
        (3, 'Caller("ann", "employee", "globex")', 'Caller("cat", "employee", "globex")'),
        (5, "assert alone == [answer]", ""),
        (4, "together = await at_once(agent_for(planted), planted)", IN_TURN),
        (2, "await at_once(agent_for(planted), planted)", IN_NEW_AGENTS),
        (1, "owner == user", "owner != user"),
    ],
}
