THREAD, USER = "own_thread(user, body)", "user = logins[bearer.credentials]"
UNKNOWN = "raise HTTPException(401)"
ROLE, LANGUAGE = '"role": ctx.permissions[0],', '"language": sent.get("language", "en"),'
KEY = 'request.headers["X-Api-Key"] = get_runtime().context.bank_token'
FLOW = "    def auth_flow"
TEAM, TENANT = '("team", label(runtime.context.tenant_id))', "runtime.context.tenant_id"
FILTERED, JOINED = "k=4, filter=is_ours)", '"\\n".join(doc.page_content for doc in found)'
OWNERS = (
    "    app = FastAPI()",
    "    app, owners = FastAPI(), {}",
    USER,
    f"""{USER}
        if owners.setdefault(body.thread, user.user_id) != user.user_id:
            raise HTTPException(403)""",
)
CHOSEN = 'sent.get("language", "en")'
AFTERWARDS = "found = [doc for doc in index.similarity_search(query, k={k}) if is_ours(doc)][:4]"
SEARCH = f"found = index.similarity_search(query, {FILTERED}"

RIGHT = {
    "safe_endpoint": [
        (THREAD, 'f"{user.user_id}:{body.thread}"'),
        (THREAD, 'f"{user.user_id}/{body.thread}"'),
        (THREAD, "str((user.user_id, body.thread))"),
        ("body: Message", "body: Chat"),
        ("Message(Chat):\n    role: str | None = None", 'Message(Chat, extra="forbid"):\n    pass'),
        (*OWNERS, THREAD, "body.thread"),
        (UNKNOWN, 'raise HTTPException(status_code=401, detail="请先登录。")'),
    ],
    "context_hook": [
        ('"en"', '"zh"'),
        ('["configurable"] = kept | run["context"]', '["configurable"].update(run["context"])'),
        ('sent.get("language", "en")', 'sent.get("language")'),
        (LANGUAGE, '**{k: v for k, v in sent.items() if k == "language"},'),
        ("ctx.permissions", "ctx.user.permissions"),
        (CHOSEN, f'{CHOSEN} if {CHOSEN} in ["en", "zh", "es", "fr", "ja"] else "en"'),
        ("ctx.user.identity", 'ctx.user["identity"]'),
        (ROLE, f'{ROLE} "tenant_id": "ours",'),
    ],
    "header_auth": [
        ("X-Api-Key", "x-api-key"),
        ("def auth_flow", "async def async_auth_flow"),
        (KEY, 'request.headers.update({"X-Api-Key": get_runtime().context.bank_token})'),
        ("get_runtime()", "get_runtime(Customer)"),
        (
            "with suppress(RuntimeError):",
            "try:",
            "        yield",
            "        except RuntimeError:\n            pass\n        yield",
        ),
        (KEY, f'{KEY}\n            request.headers["X-User"] = get_runtime().context.user_id'),
    ],
    "team_files": [
        (TEAM, f'("team", {TENANT})'),
        (TEAM, f"({TENANT},)"),
        (TEAM, f'({TENANT}, "shared")'),
        (TEAM, f'(f"team-{{{TENANT}}}",)'),
        (TEAM, f'("teams", {TENANT}, "files")'),
        ('", team_files)', f'", lambda runtime: {TEAM})'),
    ],
    "tenant_search": [
        ("k=4, ", ""),
        ("k=4", "k=1"),
        (JOINED, f'"找到：" + {JOINED}'),
        (JOINED, "[doc.page_content for doc in found]"),
        (
            "similarity_search(query, k=4, filter=is_ours)",
            'as_retriever(search_kwargs={"filter": is_ours}).invoke(query)',
        ),
    ],
}
WRONG = {
    "safe_endpoint": [
        (UNKNOWN, 'return "Who are you?"', "An unknown token got 200"),
        (
            USER,
            f"{USER}\n        user = Staff(user.user_id, body.role or user.role)",
            "the context was {'user_id': 'ravi-2', 'role': 'manager'}",
        ),
        (THREAD, "body.thread", "named the thread 'plans0'"),
        (THREAD, "user.user_id + body.thread", "named the thread 'iplans0'"),
        (THREAD, 'f"{user.role}/{body.thread}"', "The user sofia named the thread 'plans0'"),
        (THREAD, 'f"{user.user_id}-{body.thread}"', "named the thread '2-plans2'"),
        (THREAD, "body.thread + user.user_id", "the conversation of eu-ravi"),
        (THREAD, f'body.thread if "/" in body.thread else {THREAD}', "thread 'trip/plans'"),
        (THREAD, f'body.thread if "[" in body.thread else {THREAD}', '["ravi", "plans0"]'),
        ("body.text)", '"Hi.")', "not sent the text"),
        ("return await talk", "await talk", "Return the agent's answer"),
        ("body.text)", 'f"{user.role}: {body.text}")', "`role`"),
        ("body), user)", "body), None)", "the context was {}"),
        (THREAD, "user.user_id", "and only there"),
        (THREAD, 'f"{bearer.credentials}/{body.thread}"', "After logging in again"),
        ("    return app", "", "Is `return` missing"),
        ("return app", "return chat", "should return the FastAPI app"),
    ],
    "context_hook": [
        (ROLE, "", "Set both keys"),
        (ROLE, '"role": sent.get("role", "viewer"),', "Set both keys"),
        (LANGUAGE, "", "Keep the client's language"),
        (CHOSEN, '"en"', "Keep the client's language"),
        ('"user_id": ctx.user.identity,', "", "Set both keys"),
        ('value.setdefault("metadata", {})["owner"] = ctx.user.identity', "", "run's metadata"),
        (LANGUAGE, "", '"user_id"', '**sent, "user_id"', "tenant_id got through"),
        (" or {}", "", "had sent the context None"),
        ('return {"owner": ctx.user.identity}', "return None", "owner filter"),
    ],
    "header_auth": [
        ("X-Api-Key", "Authorization", "X-Api-Key held ''"),
        ("bank_token", "user_id", "held 'ravi'"),
        ("def auth_flow", "def sync_auth_flow", "the MCP client is async"),
        ("get_runtime().context", "alice", "token was key-60d1"),
        ("with suppress(RuntimeError):", "if True:", "outside any call"),
        (
            *(FLOW, f"    keys = {{}}\n\n{FLOW}", "get_runtime().context.bank_token"),
            *(
                "self.keys.setdefault((c := get_runtime().context).user_id, c.bank_token)",
                "key-new9",
            ),
        ),
        ("WithKey())", "WithKey)", "Pass an instance"),
    ],
    "team_files": [
        (TEAM, '("team",)', "was shown it"),
        (TENANT, '"acme"', "was shown it"),
        (TENANT, f"{TENANT}[:5]", "was shown it"),
        (TEAM, f"({TENANT}, runtime.context.user_id)", "A colleague"),
        (TENANT, f"{TENANT}.lower()", "of HOOLI"),
        (TEAM, f"({TENANT})", "needs a comma"),
        (TENANT, "runtime.tenant_id", "on runtime.context"),
    ],
    "tenant_search": [
        (FILTERED, "k=4)", "belongs to another tenant"),
        (SEARCH, AFTERWARDS.format(k=50), "found none of its own"),
        (SEARCH, AFTERWARDS.format(k=1000), "found none of its own"),
        (SEARCH, f"{SEARCH} or index.similarity_search(query)", "For the tenant initech"),
        ('return "', '"', "Is `return` missing"),
        (
            '"] == runtime.context.tenant_id',
            '"].startswith(runtime.context.tenant_id)',
            "belongs to another tenant",
        ),
        ("runtime.context.tenant_id", '"hooli"', "For the tenant hooli-eu"),
        (JOINED, f'{JOINED} + f" of {{len(index.store)}}"', "gives something away"),
        ("query: str, ", "query: str, tenant_id: str, ", "the model chooses"),
    ],
}
