PAYING = 'in ("pro", "team")'
OWN = '("profiles", request.runtime.context.user_id)'
PROMPT = "The user is on the {runtime.context.plan} plan."

RIGHT = {
    "model_by_plan": [
        (PAYING, 'in {"team", "pro"}'),
        ("def choose", "async def choose", "return handler", "return await handler"),
    ],
    "product_prompt": [
        ("if saved:", "if saved is not None:"),
        ("saved.value['name']", "saved.value"),
    ],
    "from_configurable": [("/orders/", "/bookings/"), ("def get_", "async def get_")],
    "desk_graph": [
        (PROMPT, "Plan: {runtime.context.plan.upper()}."),
        (
            "def think",
            "async def think",
            "reply = model",
            "reply = await model",
            ").invoke(",
            ").ainvoke(",
        ),
    ],
}

WRONG = {
    "model_by_plan": [
        (2, PAYING, '!= "free"'),
        (1, PAYING, '== "pro"'),
        (2, "else small", "else request.model"),
    ],
    "product_prompt": [
        (3, "if saved:", "if True:"),
        (4, 'request.system_prompt or ""', '""'),
        (1, "request.runtime.store", "store"),
        (2, "{saved.value['name']}", "{request.runtime.store.search(('profiles',))}"),
    ],
    "from_configurable": [
        (
            2,
            "runtime.context.user_id",
            "runtime.config['configurable'].get('user_id', runtime.context.user_id)",
        ),
        (1, "runtime.context.user_id", "alice.user_id"),
        (3, ": ToolRuntime[Caller]", ""),
    ],
    "desk_graph": [
        (1, '== "suspended"', '== "blocked"'),
        (2, PROMPT, "Be kind."),
        (3, "model.bind_tools([get_invoice_page])", "model"),
        (4, '    builder.add_edge("tools", "think")\n', ""),
        (5, PROMPT, "The user is {runtime.context}."),
        (6, ", context_schema=Caller", ""),
    ],
}
