REFUSED = 'return "The bank did not answer."'
CATCH = "except Exception:"
NAMED = "except Exception as error:"
FETCH = "return fetch(runtime.context.api_token)"
NO_EFFECT = 'found.assert_no_effect("api_token")'
KEY = "(worker.tenant_id, worker.user_id, month)\n        if"

RIGHT = {
    "quiet_failure": [
        (REFUSED, 'return "银行没有响应。"'),
        (CATCH, NAMED, REFUSED, 'return f"Failed with {type(error).__name__}."'),
        (FETCH, 'return f"Statement: {fetch(runtime.context.api_token)}"'),
        ("def get_statement", "async def get_statement"),
        (REFUSED, 'return {"error": "unavailable"}'),
        (CATCH, NAMED, REFUSED, f"print(type(error).__name__); {REFUSED}"),
    ],
    "token_test": [
        (NO_EFFECT, 'assert found.reached("api_token") == set()'),
        ('may_run=["get_balance"]', "may_run=True"),
        ("context=alice", 'context=alice, fields=["api_token"]'),
        ("context=alice", 'context=alice, vary={"api_token": "key-another"}'),
        ("context=alice", 'context=Customer("zoe", "tok-1234567")'),
    ],
    "cache_key": [
        (KEY, "(month, worker.user_id, worker.tenant_id)\n        if"),
        (KEY, "(worker, month)\n        if"),
        (KEY, "repr((worker.tenant_id, worker.user_id, month))\n        if"),
        ("return cache[key]", 'return f"Here it is: {cache[key]}"'),
        ("def get_payslip", "async def get_payslip"),
    ],
}
WRONG = {
    "quiet_failure": [
        (CATCH, NAMED, REFUSED, "return str(error)", "`api_token`"),
        (
            CATCH,
            NAMED,
            REFUSED,
            'return str(error).lower().replace(runtime.context.api_token, "")',
            "`api_token`",
        ),
        (REFUSED, 'return f"Key {runtime.context.api_token[-3:]} failed."', "`api_token`"),
        (CATCH, "except ConnectionError:", "ValueError"),
        (FETCH, 'return "Done."', "call fetch"),
        (FETCH, 'return fetch("tok-9d27e4")', "context's token"),
        (REFUSED, 'return ""', "tell the model"),
        (REFUSED, f'import logging; logging.exception("Failed."); {REFUSED}', "logged or printed"),
        (CATCH, NAMED, REFUSED, f"print(error); {REFUSED}", "logged or printed"),
    ],
    "token_test": [
        (NO_EFFECT, "pass", "returns the token"),
        (NO_EFFECT, 'assert found.verdict("api_token") != "shown"', "the end of the token"),
        (NO_EFFECT, 'assert found.verdict("api_token") == "no effect"', "to the store"),
        (NO_EFFECT, 'found.assert_no_effect("user_id")', "safe agent"),
        (', may_run=["get_balance"]', "", "may_run"),
        ('{"name": "get_balance"}, ', "", "Let the model call"),
    ],
    "cache_key": [
        (KEY, "(worker.user_id, month)\n        if", "ravi of hooli-eu"),
        (KEY, "(worker.tenant_id, month)\n        if", "sofia of hooli"),
        (KEY, "worker\n        if", "April"),
        (KEY, "worker.tenant_id + worker.user_id + month\n        if", "avi of hoolir"),
        (KEY, 'f"{worker.tenant_id}-{worker.user_id}-{month}"\n        if', "eu-ravi"),
        ("if key not in cache:", "if True:", "Keep the cache"),
    ],
}
