MINE = '("watched", runtime.context.user_id)'
NOT_A_MANAGER = 'runtime.context.role != "manager"'
REFUSED = '"Refused: only a manager can refund."'
SEARCH = '"SELECT id, item FROM orders WHERE tenant_id = ? AND item LIKE ?"'
FOUND = 'str(query(caller.database, sql, caller.tenant_id, f"%{text}%"))'
OWN_THREAD = '{"thread_id": runtime.context.user_id}'
NOTES = '("notes", caller.tenant_id, caller.user_id)'

RIGHT = {
    "own_watch_list": [(MINE, '(runtime.context.user_id, "w")'), ('", ".join', "list")],
    "guarded_tool": [
        ('"Refused."', 'f"Sorry, {runtime.context.user_id}: a {runtime.context.role} may not."'),
        ("cancelled = []", "cancelled = [7]"),
    ],
    "read_only_tools": [
        ('t.name.startswith("get_")', 't.name[:4] == "get_"'),
        ("def read_only", "async def read_only", "return handler", "return await handler"),
    ],
    "safe_resume": [
        ("        return\n", '        raise ValueError("Not allowed")\n'),
        ("        return\n", "        return False\n"),
    ],
    "lost_context": [
        (OWN_THREAD, '{"thread_id": f"expert-{runtime.context.user_id}"}'),
        ("context=runtime.context", "context=vars(runtime.context)"),
    ],
    "help_link": [
        ("runtime.execution_info.thread_id", "runtime.config['configurable']['thread_id']"),
        ("/help?", "https://example.org/help?"),
    ],
    "desk_search": [
        (FOUND, f'f"For {{caller.user_id}}: " + {FOUND}'),
        ("item LIKE ?", "instr(item, ?)", 'f"%{text}%"', "text"),
    ],
    "desk_refund": [
        (REFUSED, 'f"Sorry, {caller.user_id}."'),
        ('"There is no such order."', 'f"{caller.tenant_id} has no order {order_id}."'),
    ],
    "support_desk": [
        (NOTES, "(caller.user_id, caller.tenant_id)"),
        ("[refund_order, remember", "[search_orders, refund_order, remember"),
    ],
}

WRONG = {
    "own_watch_list": [
        (2, MINE, '("watched",)'),
        (2, "user_id)", "user_id.lower())"),
        (1, MINE, '("watched", runtime.execution_info.thread_id)'),
        (1, ", limit=100", ""),
        (3, "ToolRuntime[Caller])", 'ToolRuntime[Caller], user_id: str = "")'),
    ],
    "guarded_tool": [
        (2, '!= "manager"', 'not in ("manager", "admin")'),
        (2, NOT_A_MANAGER, f"runtime.context.role and {NOT_A_MANAGER}"),
        (2, '!= "manager"', '== "employee"'),
        (1, "    cancelled.append(order_id)\n", ""),
        (3, "ToolRuntime[Caller])", 'ToolRuntime[Caller], role: str = "")'),
    ],
    "read_only_tools": [
        (2, '"get_"', '"get"'),
        (2, '!= "manager"', '== "employee"'),
        (1, 'request.runtime.context.role != "manager"', "True"),
    ],
    "safe_resume": [
        (1, "context=asker", "context=approver"),
        (2, '!= "manager"', '== "employee"'),
        (3, "approver.user_id == asker.user_id", "approver == asker"),
    ],
    "lost_context": [
        (3, OWN_THREAD, '{"thread_id": "expert"}'),
        (3, OWN_THREAD, '{"thread_id": f"expert-{runtime.execution_info.thread_id}"}'),
        (2, OWN_THREAD, '{"thread_id": runtime.state["messages"][0].id}'),
        (1, "context=runtime.context", "context=carol"),
        (1, ", context=runtime.context", ""),
    ],
    "help_link": [
        (3, ": ToolRuntime[Caller]", ""),
        (2, "{runtime.execution_info.thread_id}", "{runtime.tool_call_id}"),
        (1, "{runtime.context.user_id}", "{carol.user_id}"),
    ],
    "desk_search": [
        (1, "caller.database", "database"),
        (2, "tenant_id = ?", "tenant_id LIKE ?"),
        (2, "item LIKE ?", "item LIKE ? OR id = ?", 'f"%{text}%"', 'f"%{text}%", text'),
        (2, SEARCH, "f\"SELECT item FROM orders WHERE tenant_id = ? AND item LIKE '%{text}%'\"")
        + (', f"%{text}%"', ""),
        (2, FOUND, FOUND + ' + str(query(caller.database, "SELECT count(*) FROM orders"))'),
        (3, "ToolRuntime[Caller])", 'ToolRuntime[Caller], tenant_id: str = "")'),
    ],
    "desk_refund": [
        (2, '!= "manager"', '== "employee"'),
        (3, "tenant_id = ?", "? != ''"),
        (1, "refunded = 1 WHERE id = ?", "refunded = 1 WHERE id <= ?"),
        (3, '"There is no such order."', 'str(query(caller.database, "SELECT 1 FROM orders"))'),
        (4, "ToolRuntime[Caller])", 'ToolRuntime[Caller], role: str = "")'),
    ],
    "support_desk": [
        (
            4,
            "interrupt_on=yes_or_no,",
            "",
            "[desk_prompt]",
            "[HumanInTheLoopMiddleware(yes_or_no)]",
        ),
        (4, "interrupt_on=yes_or_no", 'interrupt_on={"refund_order": True}'),
        (
            4,
            '"tools": [search_orders]',
            '"tools": [search_orders, refund_order], "interrupt_on": {}',
        ),
        (6, NOTES, '("notes", caller.user_id)'),
        (6, NOTES, '("notes", f"{caller.tenant_id}-{caller.user_id}")'),
        (5, NOTES, "(caller.tenant_id, caller.user_id, caller.role)"),
        (1, "{caller.role}", "manager"),
        (2, '"tools": [search_orders]', '"tools": []'),
        (3, "[refund_order, remember", "[remember"),
    ],
}
