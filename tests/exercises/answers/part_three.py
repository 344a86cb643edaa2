THREAD, USER = "own_thread(user, body)", "user = logins[bearer.credentials]"
UNKNOWN = "raise HTTPException(401)"
ROLE, LANGUAGE = '"role": ctx.permissions[0],', '"language": sent.get("language", "en"),'
KEY = 'request.headers["X-Api-Key"] = get_runtime().context.bank_token'
FLOW = "    def auth_flow"
TEAM, TENANT = '("team", runtime.context.tenant_id)', "runtime.context.tenant_id"
FILTERED, JOINED = "k=4, filter=is_ours)", '"\\n".join(doc.page_content for doc in found)'

RIGHT = {
    "safe_endpoint": [
        (THREAD, 'f"{user.user_id}:{body.thread}"'),
        (THREAD, "str((user.user_id, body.thread))"),
        ("body: Message", "body: Chat"),
        ("Message(Chat):\n    role: str | None = None", 'Message(Chat, extra="forbid"):\n    pass'),
        (UNKNOWN, 'raise HTTPException(status_code=401, detail="请先登录。")'),
    ],
    "context_hook": [
        ('"en"', '"zh"'),
        ('sent.get("language", "en")', 'sent.get("language")'),
        (LANGUAGE, '**{k: v for k, v in sent.items() if k == "language"},'),
        ("ctx.permissions", "ctx.user.permissions"),
        (ROLE, f'{ROLE} "tenant_id": "ours",'),
    ],
    "header_auth": [
        ("X-Api-Key", "x-api-key"),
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
            "the context was {'user_id': 'li', 'role': 'manager'}",
        ),
        (THREAD, "body.thread", "named the thread '1'"),
        (THREAD, "user.user_id + body.thread", "named the thread 'na1'"),
        (THREAD, "user.user_id", "and only there"),
        (THREAD, 'f"{bearer.credentials}/{body.thread}"', "After logging in again"),
        ("    return app", "", "should return the FastAPI app"),
    ],
    "context_hook": [
        (ROLE, "", "Set both keys"),
        (ROLE, '"role": sent.get("role", "viewer"),', "Set both keys"),
        (LANGUAGE, "", "chose a language"),
        (LANGUAGE, "", '"user_id"', '**sent, "user_id"', "tenant_id got through"),
        (" or {}", "", "had sent the context None"),
        ('return {"owner": ctx.user.identity}', "return None", "owner filter"),
    ],
    "header_auth": [
        ("X-Api-Key", "Authorization", "X-Api-Key held ''"),
        ("bank_token", "user_id", "held 'ines'"),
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
        (TEAM, '("team",)', "found a file that"),
        (TENANT, '"acme"', "found a file that"),
        (TENANT, f"{TENANT}[:5]", "found a file that"),
        (TENANT, f"{TENANT}, runtime.context.user_id", "A colleague"),
        (TENANT, "runtime.tenant_id", "on runtime.context"),
    ],
    "tenant_search": [
        (FILTERED, "k=4)", "payroll"),
        ('"] == runtime.context.tenant_id', '"].startswith(runtime.context.tenant_id)', "payroll"),
        ("runtime.context.tenant_id", '"hooli"', "hooli-eu's one document"),
        (JOINED, f'{JOINED} + f" of {{len(index.store)}}"', "of 41"),
        ("query: str, ", "query: str, tenant_id: str, ", "the model chooses"),
    ],
}
