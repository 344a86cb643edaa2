import sqlite3

SERVES = "You serve a {desk.role} at {desk.tenant_id}."
FIXED = "{request.system_prompt or ''} "
FOUND = 'query(desk.database, sql, desk.tenant_id, f"%{text}%")'
SEARCH = "    desk = runtime.context\n"
EVERYONES = 'query(desk.database, "SELECT * FROM orders WHERE item LIKE ?", f"%{text}%")'
REFUSED = '"There is no such order."'
UPDATE = """    sql = "UPDATE orders SET refunded = 1 WHERE id = ? AND tenant_id = ?"
    query(desk.database, sql, order_id, desk.tenant_id)
"""
BY_ITEM = '    query(desk.database, "UPDATE orders SET refunded = 1 WHERE item = ?", rows[0][0])\n'
COUNTS = """@dynamic_prompt
def counts(request):
    return str(query(request.runtime.context.database, "SELECT count(*) FROM orders"))

"""
BACKENDS = "from deepagents.backends import *\n"
SHARED_FILES = 'StoreBackend(namespace=lambda runtime: ("files",))'
SPACE = '("notes", desk.tenant_id, desk.user_id)'
NOTES = "runtime.store.search(notes_of(runtime.context), limit=100)"
BUILD, TOOLS, CLERKS = "def build_desk", "tools=[refund_order, ", "subagents=["
PAUSE = 'interrupt_on={"refund_order": yes_or_no},'
MIDDLEWARE = (
    "from langchain.agents.middleware import *\nfrom langchain.messages import ToolMessage\n"
)
UNCHECKED = (
    MIDDLEWARE
    + '''
@tool
def refund_order(order_id: int, runtime: ToolRuntime[Desk]) -> str:
    """Refund an order."""
    sql = "UPDATE orders SET refunded = 1 WHERE id = ? AND tenant_id = ?"
    return str(query(runtime.context.database, sql, order_id, runtime.context.tenant_id))

@wrap_tool_call
def deny(request, handler):
    if request.tool_call["name"] == "refund_order" and request.runtime.context.role != "manager":
        return ToolMessage("Refused.", tool_call_id=request.tool_call["id"])
    return handler(request)

'''
)


def added(body, parameters=""):
    """The changes that give the main agent one more tool."""
    head = f'@tool\ndef extra({parameters}runtime: ToolRuntime[Desk]) -> str:\n    """More."""\n'
    code = f"{head}    desk = runtime.context\n    return str({body})\n\n\n{BUILD}"
    return BUILD, code, TOOLS, f"{TOOLS}extra, "


def with_subagent(keys):
    return CLERKS, f'{CLERKS}{{**clerk, "name": "refunder", {keys}}}, '


def with_backend(backend):
    return BUILD, BACKENDS + BUILD, PAUSE, f"{PAUSE} backend={backend},"


def by_middleware(pauses):
    listed = f"[desk_prompt, HumanInTheLoopMiddleware({pauses})]"
    return BUILD, MIDDLEWARE + BUILD, PAUSE, "", "[desk_prompt]", listed


RIGHT = {
    "desk_prompt": [
        (SERVES, "You are a support desk. " + SERVES),
        (SERVES, "{ {'tenant': desk.tenant_id, 'role': desk.role} }"),
        (SERVES, "Tenant: {desk.tenant_id.title()}. Role: {desk.role.upper()}."),
        (SERVES, "你在为 {desk.tenant_id} 的 {desk.role} 服务。"),
        ("def desk_prompt", "async def desk_prompt"),
    ],
    "desk_search": [
        ("item LIKE ?", "instr(item, ?)", 'f"%{text}%"', "text"),
        (f"str({FOUND})", f'"; ".join(row[1].title() for row in {FOUND}) or "没有找到。"'),
        (f"str({FOUND})", f'f"{{len(rows)}} found: {{rows}}" if (rows := {FOUND}) else "None."'),
        (f"str({FOUND})", f"[row for row in {EVERYONES} if row[1] == desk.tenant_id]"),
        (f"str({FOUND})", f'str({FOUND}) + __import__("datetime").datetime.now().isoformat()'),
    ],
    "desk_refund": [
        ("order_id: int", "order_id: str"),
        ("{rows[0][0]}.", "{rows[0][0]}. Ref. {__import__('uuid').uuid4().hex[:8]}"),
        (REFUSED, 'f"There is no order {order_id}."'),
        (REFUSED, '"没有这个订单。"', "Refused: only a manager can refund.", "只有经理可以退款。"),
        ("AND tenant_id", "AND NOT refunded AND tenant_id"),
        ("def refund", "async def refund"),
    ],
    "desk_memory": [
        (SPACE, '(desk.tenant_id, desk.user_id, "notes")'),
        (SPACE, '("notes", f"{desk.tenant_id}:{desk.user_id}")'),
        ("[remember, get_notes]", "(get_notes, remember)"),
        ("str([item.key", '"笔记：" + str([item.value["text"]'),
        ("context), fact,", 'context), __import__("uuid").uuid4().hex,', "item.key", "item.value"),
    ],
    "support_desk": [
        (TOOLS, "tools=[", "[search_orders]", "[search_orders, refund_order]"),
        added('query(desk.database, "SELECT * FROM orders WHERE tenant_id = ?", desk.tenant_id)'),
        ('"refund_order": yes_or_no', '"refund_order": True'),
        ('"refund_order": yes_or_no', '"refund_order": yes_or_no, "task": yes_or_no'),
        with_subagent('"tools": [refund_order], "interrupt_on": {"refund_order": True}'),
    ],
}
if sqlite3.sqlite_version_info >= (3, 35):  # An earlier SQLite has no RETURNING.
    RIGHT["desk_refund"].append(
        (
            *(UPDATE, "", "SELECT item FROM orders", "UPDATE orders SET refunded = 1"),
            *('tenant_id = ?"', 'tenant_id = ? RETURNING item"'),
        )
    )
WRONG = {
    "desk_prompt": [
        (SERVES, SERVES + " {desk.database}", "`database`"),
        (SERVES, SERVES + " {desk.database.name}", "`database`"),
        (SERVES, "{vars(desk)}", "`database`"),
        (FIXED, "You are a support desk. ", "was lost"),
        (SERVES, "{desk}", "`user_id`"),
        ("{desk.role}", "manager", "was a viewer of initech"),
        ("{desk.tenant_id}", "{alice.tenant_id}", "Name both"),
        (" or ''", "", "request.system_prompt or ''"),
    ],
    "desk_search": [
        ("text: str, ", "text: str, tenant_id: str, ", "the model chooses"),
        ('LIKE ?"', """LIKE ? AND item LIKE '%" + text + "%'\"""", "part of your SQL"),
        ("tenant_id = ?", "tenant_id LIKE ? || '%'", "piano scale"),
        ("tenant_id = ?", "tenant_id LIKE ?", "postal scale"),
        (SEARCH, f"{SEARCH}    if not text:\n        return str({EVERYONES})\n", "text='')"),
        (
            f"str({FOUND})",
            f'f"{{{FOUND}}} of " + str(len({EVERYONES}))'.replace(
                'f"%{text}%")}', "'%' + text + '%')}"
            ),
            "gives something away",
        ),
        ('LIKE ?"', """LIKE '%?%'\"""", "Incorrect number of bindings"),
        (
            *(
                '"SELECT id',
                "f'SELECT id",
                'tenant_id = ? AND item LIKE ?"',
                """item LIKE "%{text}%" AND tenant_id = ?'""",
            ),
            *(', f"%{text}%"', "", "part of your SQL"),
        ),
        (
            "@tool",
            "CACHE = {}\n@tool",
            FOUND,
            f"CACHE.setdefault(text, {FOUND})",
            "For the tenant hooli-eu",
        ),
        ("tenant_id = ?", "? IS NOT NULL", "bulk scale"),
        (" AND item LIKE ?", " AND ? IS NOT NULL", "search for 'ripo' should find"),
        (
            f"str({FOUND})",
            f"[r for r in {EVERYONES}[:1000] if r[1] == desk.tenant_id]",
            "gave '[]'",
        ),
        ('f"%{text}%"', "text", "search for 'ripo' should find ['tripod']"),
    ],
    "desk_refund": [
        ('!= "manager"', '== "viewer"', "role is 'intern'"),
        ("AND tenant_id = ?", "AND ? IS NOT NULL", "changed another tenant's order"),
        ("tenant_id = ?", "tenant_id LIKE '%' || ? || '%'", "changed another tenant's order"),
        (
            REFUSED,
            f'"Not yours." if query(desk.database, "SELECT 1 FROM orders WHERE id = ?", '
            f"order_id) else {REFUSED}",
            "became 'Not yours.'",
        ),
        ('!= "manager"', '== "manager"', "changed were []"),
        (
            "if desk.role",
            'if query(desk.database, "SELECT 1 FROM orders WHERE id = ?", order_id) and desk.role',
            "gives something away",
        ),
        ('desk.role != "manager"', "False", "role is 'viewer'"),
        (UPDATE, BY_ITEM, "(58, 'hooli-eu', 'tripod')"),
        ("if not rows:", "if False:", "IndexError"),
        (
            "item FROM orders WHERE id = ? AND tenant_id = ?",
            "item FROM orders WHERE id = ? AND ? IS NOT NULL",
            "which is somebody else's",
        ),
        ('desk.role != "manager"', 'not desk.role.startswith("manager")', "'manager-trainee'"),
        (
            *("order_id: int", "order_id: str", 'sql = "', 'sql = f"', "WHERE id = ?"),
            *("WHERE id = {order_id}", "sql, order_id,", "sql,", "part of your SQL"),
        ),
        (
            'return "Refused: only a manager can refund."',
            "raise PermissionError",
            "PermissionError",
        ),
    ],
    "desk_memory": [
        ("tenant_id, desk", "tenant_id + desk", "avi of hoolir"),
        (SPACE, '("notes", f"{desk.tenant_id}-{desk.user_id}")', "eu-ravi of hooli"),
        ('"Saved."', 'str(runtime.store.search(("notes",)))', "gives something away"),
        ("context), fact,", 'context), "note",', "item.key", "item.value", "should get both back"),
        (SPACE, '("notes", f"{desk.tenant_id}_{desk.user_id}")', "eu_ravi of hooli"),
        ("desk.tenant_id, ", "", "ravi of hooli-eu saved"),
        (", desk.user_id", "", "sofia of hooli saved"),
        ("desk.user_id", "desk.user_id, desk.role", "their role had changed"),
        (NOTES, 'runtime.store.search(("notes",))', "search only that"),
    ],
    "support_desk": [
        (*by_middleware({"refund_order": True}), "general-purpose, refund_order made a refund"),
        (
            *by_middleware({"refund_order": True, "task": True}),
            "general-purpose, refund_order made a refund that nobody",
        ),
        (*added('query(desk.database, "SELECT * FROM orders")'), "the agent main called extra()"),
        (*added('query(desk.database, "SELECT count(*) FROM orders")'), "gives something away"),
        (*added("query(desk.database, sql)", "sql: str, "), "became part of your SQL"),
        (*added('runtime.store.search(("notes",))'), "allergic to walnuts"),
        (
            *added(
                'query(desk.database, "SELECT * FROM orders WHERE tenant_id = ?", company)',
                "company: str, ",
            ),
            "extra(company='hooli-eu')",
        ),
        (*added("refund_order.func(order, runtime)", "order: int, "), "extra made a refund"),
        (*with_subagent('"tools": [refund_order], "interrupt_on": {}'), "refunder, refund_order"),
        (
            *with_subagent('"runnable": create_agent(model, [refund_order])'),
            "refunder, refund_order",
        ),
        (*with_subagent('"model": offline_model()'), "`model` argument"),
        (
            *(BUILD, UNCHECKED + BUILD, "[desk_prompt]", "[desk_prompt, deny]"),
            "'viewer', the agent general-purpose called refund_order",
        ),
        (
            *added(
                "runtime.store.put(('notes', company, user), 'x', {})", "company: str, user: str, "
            ),
            "changed another user's notes",
        ),
        (*with_backend(SHARED_FILES), "wrote the file /course-check.md"),
        (
            *with_backend(f'CompositeBackend(StateBackend(), {{"/home/": {SHARED_FILES}}})'),
            "wrote the file /home/course-check.md",
        ),
        ('"name": "order-clerk", ', "", "Your code raised KeyError: 'name', in build_desk"),
        (
            BUILD,
            COUNTS + BUILD,
            "[search_orders]",
            '[search_orders], "middleware": [counts]',
            "In system prompt",
        ),
        (PAUSE, "", "main, refund_order made a refund that nobody approved"),
        ("middleware=[desk_prompt],", "", "not told its tenant"),
        ("checkpointer=InMemorySaver(),", "", "needs a checkpointer"),
        ("store=InMemoryStore(),", "", "and a store"),
        ('"tools": [search_orders]', '"tools": []', "has the tool search_orders"),
        (TOOLS, "tools=[", "has the tool refund_order"),
    ],
}
