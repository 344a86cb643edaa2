SPACE = '("wishes", runtime.context.user_id)'
WISHES = '", ".join(item.key for item in runtime.store.search(namespace))'
USER = "runtime.context.user_id"
GUARD = 'runtime.context.role != "manager"'
GETTERS = 't.name.startswith("get_")'
GRANT = "class Grant(BaseModel, frozen=True):"
FIELD = "from pydantic import Field\nclass Grant(BaseModel):"
AWAITED = "return await handler(self.named(request))"
CONVERTS = """    regions: tuple[str, ...]

    def __post_init__(self):
        object.__setattr__(self, "regions", tuple(self.regions))
"""
HANDED = "config, context=runtime.context"
LAYOUT = "class Layout(BaseModel):\n    layout: str\n\n\n"
STRICT = LAYOUT.replace("BaseModel", 'BaseModel, extra="forbid"')
EMPTY = LAYOUT.replace("layout: str", "pass")

RIGHT = {
    "wish_list": [
        (SPACE, f'({USER}, "wishes")'),
        (SPACE, f'(f"wishes-{{{USER}}}",)'),
        (WISHES, f'"心愿单：" + {WISHES}'),
        (WISHES, "sorted(item.value['city'] for item in runtime.store.search(namespace))"),
        ("put(namespace, city,", "put(namespace, city.lower(),"),
        (WISHES, "str(runtime.store.search(namespace))"),
    ],
    "from_configurable": [
        ('"/bookings', '"https://trips.example/bookings'),
        ('"/bookings', '"你的预订页面：/bookings'),
        (f'f"/bookings/{{{USER}}}"', f'"/bookings/" + {USER}'),
        ("def get_", "async def get_"),
        ("(runtime:", "(config: RunnableConfig, runtime:"),
    ],
    "guarded_tool": [
        (GUARD, 'runtime.context.role not in {"manager"}'),
        ("Cancelled order {order_id}.", "Order #{order_id} has been canceled."),
        ("Refused.", "Orders can be cancelled by managers only."),
        ("order_id: int", "order_id: str"),
        ("Cancelled order {order_id}.", "Order {order_id} is cancelled, and will not ship."),
        ('"Refused."', 'f"Not cancelled: only a manager can cancel order {order_id}."'),
        (
            "Cancelled order {order_id}.",
            "已取消订单 {order_id}。",
            "Refused.",
            "只有经理可以取消订单。",
        ),
    ],
    "read_only_tools": [
        (GETTERS, 't.name[:4] == "get_"'),
        ('!= "manager"', 'not in ("manager",)'),
        (
            "request = request.override(",
            "return handler(request.override(",
            '"get_")])',
            '"get_")]))',
        ),
        ("in request.tools", "in reversed(request.tools)"),
        ("def read_only", "async def read_only", "return handler", "return await handler"),
    ],
    "frozen_context": [
        ("tuple[str, ...]", "frozenset[str]"),
        ("tuple[str, ...]", "tuple"),
        (GRANT, 'class Grant(BaseModel):\n    model_config = {"frozen": True}'),
        (GRANT, FIELD, ": str", ": str = Field(frozen=True)", "...]", "...] = Field(frozen=True)"),
        (
            GRANT,
            "@dataclass(frozen=True)\nclass Grant:",
            "    regions: tuple[str, ...]\n",
            CONVERTS,
        ),
    ],
    "async_middleware": [
        (AWAITED, f"response = {AWAITED[7:]}\n        return response"),
        (AWAITED, "return await self.wrap_model_call(request, handler)"),
        (AWAITED, f"await asyncio.sleep(0)\n        {AWAITED}"),
        ("You work for", "你服务的用户是"),
        (
            "awrap_model_call(self, request, handler)",
            "awrap_model_call(self, request, go)",
            "await handler",
            "await go",
        ),
    ],
    "lost_context": [
        (f"question, {HANDED}", "question"),
        (HANDED, "context=runtime.context"),
        (HANDED, "config=config, context=vars(runtime.context)"),
        (HANDED, "config, context=Member(runtime.context.user_id, runtime.context.plan)"),
        (
            "def consult",
            "async def consult",
            "return expert.invoke(",
            "return (await expert.ainvoke(",
            'context)["',
            'context))["',
        ),
    ],
    "blank_error": [
        (
            "layout: str, runtime: ToolRuntime[Member]",
            'runtime: ToolRuntime[Member], layout: str = "wide"',
        ),
        (
            "@tool",
            "from typing import Literal\n@tool",
            "layout: str",
            'layout: Literal["wide", "narrow"]',
        ),
        ("@tool", f"{LAYOUT}@tool(args_schema=Layout)"),
        ("Exported a {layout} report for", "已导出 {layout} 报表，用户是"),
        ("def export", "async def export"),
    ],
}
WRONG = {
    "wish_list": [
        (USER, '"ravi"', "the user ravi was shown it"),
        (
            SPACE,
            '("wishes",)',
            '{"city": city}',
            f'{{"user": {USER}}}',
            "search(namespace)",
            f'search(namespace, filter={{"user": {USER}}})',
            "the first then lost it",
        ),
        (USER, f"{USER}[:4]", "The user ravi-2 saved"),
        ("runtime.store.put", "# runtime.store.put", "Nothing was written"),
        ("context.user_id", "context.api_token", "token is now written"),
        ('"wishes", ', "", "a tuple with user_id"),
        ("search(namespace)", 'search(("wishes",))', "search only that"),
        (
            WISHES,
            f'{WISHES} + f" ({{len(runtime.store.search(()))}} in all)"',
            "gives something away",
        ),
        ("put(namespace, city,", 'put(namespace, "last",', "both of their cities"),
    ],
    "from_configurable": [
        (USER, "'ravi'", "user was sofia"),
        (USER, "runtime.config['configurable'].get('user_id')", "returned '/bookings/mallory'"),
        (USER, "runtime.config['configurable']['user_id']", "config named mallory"),
        (USER, f"runtime.config['configurable'].get('user_id') or {USER}", "config named mallory"),
        ('user_id}"', 'user_id}?t={runtime.context.api_token}"', "`api_token`, which is private"),
        ("runtime: ToolRuntime[Traveller]", "user_id: str", USER, "user_id", "model chooses"),
    ],
    "guarded_tool": [
        ('!= "manager"', '== "viewer"', "'intern' cancelled"),
        ('!= "manager"', '!= "admin"', "For a manager, append"),
        ('!= "manager"', '== "manager"', "For a manager, append"),
        ('!= "manager"', 'not in "manager"', "'man' cancelled"),
        (GUARD, '"manager" not in runtime.context.role', "'ex-manager' cancelled"),
        ('return "Refused."', 'print("", end="")', "'viewer' cancelled"),
        (
            GUARD,
            "False",
            "Cancelled order {order_id}.",
            "Cancellation done by {runtime.context.role}.",
            "'viewer' cancelled",
        ),
        (
            "    if runtime",
            "    cancelled.append(order_id)\n    if runtime",
            '."\n    cancelled.append(order_id)',
            '."',
            "'viewer' cancelled",
        ),
        ("cancelled.append(order_id)", "pass", "For a manager, append"),
        ('return "Refused."', "return", "Is `return` missing"),
        ('"Refused."', 'f"Refused for {runtime.context.api_token}."', "`api_token`"),
        ("(cancel_order, cancelled)", "cancel_order", ".latest.ipynb"),
        ('return "Refused."', "raise PermissionError", "refusal as text"),
        ("order_id: int, ", "order_id: int, role: str, ", "`role` is an ordinary parameter"),
    ],
    "read_only_tools": [
        ("request = request.override", "request.override", "'viewer' was offered"),
        ('!= "manager"', '== "viewer"', "'intern' was offered"),
        (GETTERS, '"get_" in t.name', "forget_customer"),
        ('"get_"', '"get"', "getaway_booking"),
        ('request.runtime.context.role != "manager"', "True", "'manager' was offered"),
        ("return handler", "handler", "returned None"),
        ("override(", "override(system_message=None, ", "was lost"),
    ],
    "frozen_context": [
        ("tuple[str, ...]", "list[str]", "arrived as a list"),
        ("tuple[str, ...]", "set[str]", "arrived as a set"),
        ("tuple[str, ...]", "tuple[str]", "at most 1 item"),
        (", frozen=True", "", "assign to user_id"),
        (GRANT, FIELD, ": str", ": str = Field(frozen=True)", "assign to regions"),
        (GRANT, "@dataclass(frozen=True)\nclass Grant:", "arrived as a list"),
    ],
    "async_middleware": [
        ("await ", "", "Put `await` before"),
        ("return await", "await", "returned None"),
        (AWAITED, "return await handler(request)", "Under ainvoke the model was not told"),
        ("async def awrap", "async def wrap", "it has no method `async def awrap"),
        ("def wrap_model_call", "def old", "it has no method `def wrap"),
        ("NameTheUser())", "NameTheUser)", "Pass an instance"),
        ("{request.system_prompt or ''} ", "", "was lost"),
    ],
    "lost_context": [
        ("context=runtime.context", "context=member", "the expert read 'platinum'"),
        (HANDED, "config", "Pass context=runtime.context"),
        ("context=runtime.context", "contxt=runtime.context", "Pass context=runtime.context"),
        ("context=runtime.context", "context=runtime", "on runtime.context"),
        (
            "context=runtime.context",
            'context=Member("guest", runtime.context.plan)',
            "ran as guest",
        ),
        ("return expert.invoke", "return runtime.context.plan or expert.invoke", "did not run"),
    ],
    "blank_error": [
        ("@tool", f"{STRICT}@tool(args_schema=Layout)", "Remove args_schema"),
        ("@tool", f"{EMPTY}@tool(args_schema=Layout)", "Remove args_schema"),
        ("layout", "config", "argument named config"),
        ("layout", "style", "Keep the `layout`"),
        ("{layout}", "wide", "The layout was narrow"),
        ("runtime.context.user_id", "member.user_id", "the user ravi"),
    ],
}

IS_SUPPORT, IS_OWN = 'approver.role != "support"', "approver.user_id == asker.user_id"
WRITE, READY = "runtime.stream_writer(link)", 'return "The export is ready."'
RIGHT["safe_resume"] = [
    ("        return\n", '        raise PermissionError("No.")\n'),
    ("        return\n", '        return "Refused."\n'),
    (IS_SUPPORT, 'approver.role not in {"support"}'),
    ("context=asker", "context=Login(asker.user_id, asker.role)"),
    ("agent.invoke(approve", "return agent.invoke(approve"),
]
WRONG["safe_resume"] = [
    ("context=asker", "context=approver", "asker's context"),
    (", context=asker", "", "Pass context= again"),
    (f"{IS_SUPPORT} or ", "", "role is 'manager'"),
    (IS_SUPPORT, '"support" not in approver.role', "role is 'ex-support'"),
    (f" or {IS_OWN}", "", "their own request"),
    (IS_OWN, "approver == asker", "their own request"),
    (IS_OWN, "approver.role == asker.role", "a request by sofia"),
]
RIGHT["private_link"] = [
    (WRITE, 'runtime.stream_writer({"link": link})'),
    (WRITE, 'runtime.stream_writer("Starting"); runtime.stream_writer(f"Get it at {link}")'),
    (READY, 'return "导出好了。"'),
    ("def export_invoices", "async def export_invoices"),
    (WRITE, "from langgraph.config import get_stream_writer; get_stream_writer()(link)"),
]
WRONG["private_link"] = [
    (READY, 'return f"Ready at {link}"', "holds the link"),
    (READY, 'return f"Ready for {runtime.context.user_id}."', "`user_id`"),
    (WRITE, "pass", "runtime.stream_writer"),
    (WRITE, 'runtime.stream_writer("Ready.")', "Send it the link"),
    (READY, "return None", "Is `return` missing?"),
]
