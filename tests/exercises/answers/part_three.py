THREAD = "json.dumps([caller.tenant_id, caller.user_id, body.thread])"
TALK = "return await talk(agent, body.text, thread_id, caller)"
STREAMED = """from fastapi.responses import StreamingResponse
        return StreamingResponse(iter([await talk(agent, body.text, thread_id, caller)]))"""
OWNERS = """user = (caller.tenant_id, caller.user_id)
        if vars(app).setdefault("owners", {}).setdefault(body.thread, user) != user:
            raise HTTPException(403)
        return await talk(agent, body.text, body.thread, caller)"""
WITH_A_ROLE = (
    *("def build_app", "class Body(Chat):\n    role: str = 'manager'\n\ndef build_app"),
    *("body: Chat", "body: Body"),
)
REFUSES = '    if language not in (None, "en", "zh"):\n        return False\n'
ANY_BUT_MANAGER = """role = caller.role if body.role == "manager" else body.role
        caller = Caller(caller.user_id, role, caller.tenant_id)
        """
AS_A_GUEST = """if not bearer:
            return await talk(agent, body.text, "", None)
        """
CHOICE = 'language if language in ("en", "zh") else "en"'
CLEANS = 'run["config"]["configurable"] = kept | run["context"]'
TOKEN = "get_runtime().context.api_token"
TENANT = "label(runtime.context.tenant_id)"

RIGHT = {
    "safe_endpoint": [(TALK, STREAMED), (TALK, OWNERS), ("json.dumps", "repr")],
    "context_hook": [
        (
            '    run["context"] = {',
            REFUSES + '    run["context"] = {',
        ),
        ('("en", "zh")', '("en", "zh", "pt", "ja")', 'user["role"]', "user.role"),
    ],
    "key_header": [("def auth_flow", "async def async_auth_flow"), (TOKEN, f"{TOKEN}.strip()")],
    "team_files": [('("team", ', "(", TENANT, f'{TENANT}, "team"'), (TENANT, f'"t" + {TENANT}')],
    "desk_service": [
        ("filter=is_ours", "k=2, filter=is_ours"),
        ("json.dumps", "repr"),
    ],
}

WRONG = {
    "safe_endpoint": [
        (
            3,
            *WITH_A_ROLE,
            TALK,
            ANY_BUT_MANAGER + TALK,
        ),
        (2, "bearer: Bearer", "bearer: Annotated[object, Depends(HTTPBearer(auto_error=False))]")
        + (
            "if bearer.credentials",
            AS_A_GUEST + "if bearer.credentials",
        ),
        (5, THREAD, "json.dumps([caller.user_id, body.thread])"),
        (4, THREAD, "json.dumps([bearer.credentials, body.thread])"),
        (5, THREAD, 'f"{caller.tenant_id}/{caller.user_id}/{body.thread}"'),
        (4, ", body.thread]", "]"),
        (1, TALK, TALK.removeprefix("return ")),
    ],
    "context_hook": [
        (3, CLEANS, ""),
        (3, CHOICE, "language"),
        (1, '"role": user["role"],', ""),
        (2, CHOICE, '"en"'),
        (4, "kept | ", ""),
    ],
    "key_header": [
        (1, TOKEN, f'vars(self).setdefault("key", {TOKEN})'),
        (2, "suppress(RuntimeError)", "suppress()"),
    ],
    "team_files": [
        (2, TENANT, 'runtime.context.tenant_id.replace(".", "_").replace("|", "+")'),
        (2, TENANT, "runtime.context.tenant_id"),
        (1, TENANT, f"{TENANT}, label(runtime.context.user_id)"),
    ],
    "desk_service": [
        (
            6,
            "index.similarity_search(query, filter=is_ours)",
            "filter(is_ours, index.similarity_search(query))",
        ),
        (6, ", filter=is_ours", ""),
        (2, "raise PermissionError", 'return "Who?"'),
        (
            3,
            "context=caller",
            'context=Caller(caller.user_id, body.get("role", caller.role), caller.tenant_id)',
        ),
        (4, ", checkpointer=saver", ""),
        (5, "caller.tenant_id, caller.user_id", "caller.user_id"),
        (1, 'return result["messages"][-1].text', 'return "Done."'),
    ],
}
