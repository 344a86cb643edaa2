EMAIL = "runtime.context.email_address"
LANGUAGE = "request.runtime.context.reply_language"
PROMPT = """f"{request.system_prompt or ''} Reply in {request.runtime.context.reply_language}.\""""
TONE = "tone if tone in TONES else 'neutral'"
TONED = """    return f"{request.system_prompt or ''} Write in a"""
CUSTOMER = "runtime.context.customer_id"
PRICE = "list_price * (100 - runtime.context.discount_percent) / 100"
SESSION = "runtime.context.session_id"
SUPPORT = "@dataclass\nclass SupportContext:"
SEARCH = 'class SearchContext(BaseModel, extra="forbid"):'
GREETER = "def build_greeting_team"
VISITOR = "@dataclass\nclass Visitor:\n    home_city: str\n    email_address: str\n    age: int\n"
CHECKED = """    page_size: int = 20

    def __post_init__(self):
        if not isinstance(self.page_size, int):
            raise ValueError("page_size must be a number")
"""


def prompt(name, body):
    return f"@dynamic_prompt\ndef {name}(request):\n    return {body}\n\n\n{GREETER}"


RIGHT = {
    "email_tool": [
        ("@tool", f"{VISITOR}\n@tool"),
        (EMAIL, f'f"Your address is {{{EMAIL}}}."'),
        (EMAIL, f'f"你的邮箱是{{{EMAIL}}}。"'),
        (EMAIL, f'{{"email": {EMAIL}.upper()}}'),
        ("def get_", "async def get_"),
        ("runtime:", "rt:", "runtime.", "rt."),
    ],
    "support_context": [
        (SUPPORT, "class SupportContext(BaseModel):"),
        (SUPPORT, "class SupportContext(BaseModel):", "_id: str", "_id: int"),
        (
            SUPPORT,
            "from typing import Literal\nclass SupportContext(BaseModel):",
            "locale: str",
            'locale: Literal["en", "zh"]',
        ),
        ("@dataclass", "@dataclass(frozen=True, slots=True, kw_only=True)"),
        ('= "en"', '= "en"\n    plan: str = "free"'),
    ],
    "strict_context": [
        (SEARCH, 'class SearchContext(BaseModel):\n    model_config = {"extra": "forbid"}'),
        ('"forbid"', '"forbid", strict=True, frozen=True'),
        (SEARCH, "@dataclass\nclass SearchContext:", "    page_size: int = 20\n", CHECKED),
        (
            SEARCH,
            "import pydantic\n@pydantic.dataclasses.dataclass(config={'extra': 'forbid'})\nclass "
            "SearchContext:",
        ),
        (SEARCH, f"from pydantic import Field\n{SEARCH}", "= 20", "= Field(20, gt=0, le=50)"),
        ("user_id: str", "user_id: int"),
    ],
    "language_prompt": [
        (LANGUAGE, f"{LANGUAGE}.upper()"),
        (PROMPT, f'(request.system_prompt or "") + " Answer in " + {LANGUAGE}'),
        ("Reply in ", "请用这种语言回答："),
        (PROMPT, f'"\\n".join(filter(None, [f"Use {{{LANGUAGE}}}.", request.system_prompt]))'),
        ("def language", "async def language"),
        (
            "    tone: str",
            "    tone: str\n    polite: bool = True",
            "Reply in",
            "{request.runtime.context.polite * 'Please '}Reply in",
        ),
    ],
    "safe_tone": [
        (TONED, f'    if tone not in TONES:\n        tone = "neutral"\n{TONED}'),
        (TONE, f"({TONE}).title()"),
        ("context.tone", "context.tone.strip().lower()"),
        ("Write in a", "Tones are formal, friendly or neutral. Write in a"),
        (TONE, "dict(formal='正式', friendly='友好').get(tone, '中性')"),
    ],
    "customer_tool": [
        (CUSTOMER, f'f"Customer {{{CUSTOMER}}}, 15 years with us"'),
        (CUSTOMER, f"{CUSTOMER}.upper()"),
        (CUSTOMER, f'{{"顾客": {CUSTOMER}}}'),
        ("def get_", "async def get_"),
        (
            "@dataclass\nclass ShopContext:",
            "from pydantic import BaseModel\nclass ShopContext(BaseModel):",
        ),
    ],
    "discount_tool": [
        (PRICE, f"round({PRICE}, 2)"),
        (PRICE, f'f"You pay ${{{PRICE}:,.2f}}."'),
        (PRICE, f'f"应付{{{PRICE}:.2f}}元"'),
        (PRICE, "list_price - list_price * runtime.context.discount_percent * 0.01"),
        (PRICE, f'{{"list": list_price, "final": {PRICE}}}'),
    ],
    "audit_team": [
        (SESSION, f'f"Session: {{{SESSION}}}"'),
        ("[get_session_id]", "[read_context_marker, get_session_id]"),
        ("[auditor]", "[reader, auditor]"),
        ('"Audit.",', '"Audit.", "mode": "fork",'),
        ("def get_", "async def get_"),
        ("build_audit_team)", "lambda llm: build_audit_team(llm))"),
        ('"tools": [get_session_id],', '"runnable": create_agent(model, [get_session_id]),'),
    ],
    "greeting_team": [
        (
            GREETER,
            prompt("hello", 'f"请问候 {request.runtime.context.user_id}"'),
            "[name_the_user]",
            "[hello]",
        ),
        (
            GREETER,
            prompt("loud", "request.runtime.context.user_id.upper()"),
            "[name_the_user]",
            "[loud]",
        ),
        (GREETER, prompt("plain", '"Delegate."'), "(model, ", "(model, middleware=[plain], "),
        ("[greeter]", "[greeter, reader]"),
        ('"Greet.",', '"Greet.", "mode": "fork",'),
        (
            '"middleware": [name_the_user],',
            '"runnable": create_agent(model, middleware=[name_the_user]),',
        ),
    ],
}
WRONG = {
    "email_tool": [
        (EMAIL, '"ravi@example.org"', "The context held sofia@"),
        (EMAIL, "runtime.email_address", "on runtime.context, not on runtime"),
        (EMAIL, "runtime.context['email_address']", "Write runtime.context.email_address"),
        (EMAIL, "runtime.context.email", "the context has only home_city, email_address"),
        (EMAIL, "str(runtime.context)", "`home_city`"),
        (EMAIL, "Visitor.email_address", "That is the class"),
        ("@tool\n", "", "Put @tool above"),
        ("return ", "", "Is `return` missing"),
    ],
    "support_context": [
        ("@dataclass\n", "", "Put @dataclass above"),
        ("tenant_id: str", 'tenant_id: str = "x"', "forgets `tenant_id`"),
        (' = "en"', "", "Make that its default"),
        ("    tenant_id: str\n", "", "no `tenant_id` field"),
        ("    locale", "    history: list\n    locale", "remove `history`"),
        ("    locale", "    plan: str\n    locale", "argument: 'plan'"),
        ("SupportContext)", "SupportContext('a', 'b'))", "class itself"),
    ],
    "strict_context": [
        ('"forbid"', '"ignore"', "'pagesize' was accepted"),
        ('"forbid"', '"allow"', "'pagesize' was accepted"),
        ("page_size: int", "page_size: int | str", "'plenty' was accepted"),
        (" = 20", "", "Keep the default"),
        ("class Search", "@dataclass\nclass Search", "Remove @dataclass"),
    ],
    "language_prompt": [
        (LANGUAGE, "request.context.reply_language", "request.runtime.context"),
        (LANGUAGE, "request.runtime.context", "`account_id`"),
        ("Reply in", "Account {request.runtime.context.account_id[-4:]}. Reply in", "`account_id`"),
        (LANGUAGE, "'Finnish'", "language was Swahili"),
        ("{request.system_prompt or ''} ", "", "was lost"),
        ("@dynamic_prompt\n", "", "Put @dynamic_prompt above"),
        ("return ", "", "this was None"),
        ("system_prompt", "system_message", "whole message object"),
        (" or ''", "", "request.system_prompt or ''"),
        (PROMPT, f"request.system_prompt + {LANGUAGE}", "request.system_prompt or ''"),
        ("system_prompt or ''", "system_message.text", "on an agent with no fixed prompt"),
    ],
    "safe_tone": [
        (TONE, "'neutral'", "Let it through"),
        (TONED, f'    if tone not in TONES:\n        return "neutral"\n{TONED}', "was lost"),
        ("{request.system_prompt or ''} ", "", "was lost"),
        (" or ''", "", "request.system_prompt or ''"),
        ("Write in a", "{request.runtime.context.account_id}: write in a", "`account_id`"),
        (TONE, "tone if any(t in tone for t in TONES) else 'neutral'", "whole value"),
        (TONE, "tone if tone.startswith(tuple(TONES)) else 'neutral'", "whole value"),
        (TONE, "tone if tone in str(TONES) else 'neutral'", "'orm'"),
        (TONE, "tone if tone in TONES else ''", "fall back to neutral"),
        (TONE, "tone if tone in TONES else 'formal'", "fall back to neutral"),
    ],
    "customer_tool": [
        (CUSTOMER, '"ravi"', "context held sofia"),
        (CUSTOMER, "str(runtime.context)", "`discount_percent`"),
        ("ToolRuntime[ShopContext]", "ToolRuntime", "a warning prints"),
        (": ToolRuntime[ShopContext]", "", "Write ToolRuntime[ShopContext]"),
        ("ToolRuntime[ShopContext]", "ShopContext", "Write ToolRuntime[ShopContext]"),
        ("[ShopContext]", "[ShopContext] | None", "Write ToolRuntime[ShopContext]"),
        ("runtime: ToolRuntime[ShopContext]", "context: ShopContext", "model chooses"),
        ("@dataclass\n", "", "Put @dataclass above"),
        ("[ShopContext]", "[ColourContext]", "Write ToolRuntime[ShopContext]"),
        ("return runtime.", "return ", "notebook's `context` variable"),
    ],
    "discount_tool": [
        (PRICE, "list_price * (runtime.context.discount_percent - 100) / 100", "returned '-204.0'"),
        ("runtime.context.discount_percent", "15", "80 less 35% is 52"),
        ("100 - ", "", "returned '36.0'"),
        (") / 100", ") // 100", "is 1759.56"),
        (PRICE, f'f"{{{PRICE}}}, after {{runtime.context.discount_percent}}%"', "discount too"),
        (PRICE, f'f"{{{CUSTOMER}}} pays {{{PRICE}}}"', "`customer_id`"),
        ("ToolRuntime[ShopContext]", "ShopContext", "Write ToolRuntime[ShopContext]"),
        ("return ", "", "Is `return` missing"),
        ("list_price", "price", "Keep the `list_price`"),
    ],
    "audit_team": [
        (SESSION, '"session-kqv"', "held session-zmt"),
        (SESSION, "str(runtime.context)", "`user_id`"),
        ('"tools": [get_session_id],', "", "auditor does not have"),
        ("(model, ", "(model, tools=[get_session_id], ", "The agent main has"),
        ("subagents=[auditor], ", "", "no subagent named 'auditor'"),
        ("build_audit_team)", "build_audit_team(offline_model()))", "without calling"),
        ("agent(model", "agent(get_model()", "`model` argument"),
        ("return create", "create", "Is `return` missing"),
        ("[get_session_id]", '["get_session_id"]', "Your code raised"),
    ],
    "greeting_team": [
        ("(model, ", "(model, middleware=[name_the_user], ", "still sees the id"),
        ('"middleware": [name_the_user],', "", "did not hold the user's id"),
        ('"middleware": [name_the_user],', "", "Greet.", "Greet ravi.", "sofia"),
        (
            GREETER,
            prompt("other", "request.runtime.context.session_id"),
            "[name_the_user]",
            "[other]",
            "did not hold",
        ),
        (
            GREETER,
            prompt("whole", "str(request.runtime.context)"),
            "[name_the_user]",
            "[whole]",
            "`session_id`",
        ),
        ("[name_the_user]", "name_the_user", "Your code raised TypeError"),
    ],
}

POINTS, ORDER_PAGE = "return runtime.context.points", "/orders/{runtime.context.customer_id}"
RIGHT["three_ways"] = [
    (POINTS, 'return f"You have {runtime.context.points:,} points."'),
    ("Reply in {", "请用这种语言回答：{"),
    ("def get_points", "async def get_points"),
    ('"tools": [get_order_page],', '"tools": [get_order_page], "middleware": [shop_prompt],'),
    ("@dataclass", "@dataclass(frozen=True)"),
]
WRONG["three_ways"] = [
    ("        middleware=[shop_prompt],\n", "", "Step 1"),
    ("        tools=[get_points],\n", "", "Step 2"),
    (POINTS, "return 120", "get_points should return"),
    (POINTS, "return str(runtime.context)", "no other field"),
    ("        subagents=[clerk],\n", "", "no subagent named 'clerk'"),
    ("tools=[get_points]", "tools=[get_points, get_order_page]", "Step 3"),
    (ORDER_PAGE, "/orders/1", "get_order_page should return"),
    ("context.language}", "context}", "no tool had been called"),
]
