EMAIL = "runtime.context.email_address"
LANGUAGE = "{request.runtime.context.reply_language}"
FIXED = "{request.system_prompt or ''}"
TONE = "{tone if tone in TONES else 'neutral'} tone"
PRICE = "list_price * (100 - runtime.context.discount_percent) / 100"
AUDITORS = '"tools": [get_session_id],'

RIGHT = {
    "email_tool": [(EMAIL, f'f"Your address is {{{EMAIL}}}."'), ("def get_", "async def get_")],
    "support_context": [
        ("@dataclass\nclass SupportContext:", "class SupportContext(BaseModel):"),
        ("@dataclass", "@dataclass(frozen=True, slots=True, kw_only=True)"),
    ],
    "strict_context": [
        (', extra="forbid"):', '):\n    model_config = {"extra": "forbid"}'),
        ('extra="forbid"', 'extra="forbid", strict=True'),
    ],
    "language_prompt": [
        ("Reply in", "In a {request.runtime.context.tone} tone, reply in"),
        ("Reply in", "None of your replies may be in any language but"),
        ("    tone: str\n", "    tone: str\n    theme: str\n"),
    ],
    "safe_tone": [
        (TONE, "{tone if tone in TONES else 'normal, neutral'} tone"),
        ("context.tone", "context.tone.strip().lower()"),
        (TONE, "{dict(formal='stiff', friendly='warm').get(tone, 'plain')} way"),
    ],
    "customer_tool": [
        ("runtime.context.customer_id", '{"id": runtime.context.customer_id}'),
        ("runtime: ", "rt: ", "runtime.context", "rt.context"),
    ],
    "discount_tool": [(PRICE, f'f"You pay ${{{PRICE}:.2f}}."'), (PRICE, f"round({PRICE}, 2)")],
    "audit_team": [
        ("runtime.context.session_id", 'f"Session {runtime.context.session_id}"'),
        ("def get_session_id", "async def get_session_id"),
    ],
    "three_ways": [
        ("@dataclass\nclass Shopper:", "class Shopper(BaseModel):"),
        (FIXED, "You run a shop.", 'system_prompt="You run a shop.",', ""),
    ],
}

WRONG = {
    "email_tool": [
        (1, EMAIL, "mei.email_address"),
        (2, EMAIL, "str(runtime.context)"),
        (1, f"return {EMAIL}", EMAIL),
    ],
    "support_context": [
        (3, "tenant_id: str", 'tenant_id: str = "acme"'),
        (1, "    tenant_id: str\n", ""),
        (2, '= "en"', '= "fr"'),
        (4, '= "en"', '= "en"\n    history: tuple = ()'),
        (1, "@dataclass\n", ""),
    ],
    "strict_context": [(3, '"forbid"', '"ignore"'), (2, ": int", ": object"), (1, " = 20", "")],
    "language_prompt": [
        (2, FIXED, ""),
        (1, LANGUAGE, "English"),
        (3, LANGUAGE, "{request.runtime.context}"),
        (1, "@dynamic_prompt\n", ""),
    ],
    "safe_tone": [
        (3, "tone in TONES", "any(each in tone for each in TONES)"),
        (3, "tone in TONES", "tone in ' '.join(TONES)"),
        (2, TONE, "neutral tone"),
        (1, FIXED, ""),
    ],
    "customer_tool": [
        (2, ": ToolRuntime[ShopContext]", ""),
        (1, "runtime.context.customer_id", '"customer-1"'),
    ],
    "discount_tool": [
        (1, "(100 - runtime.context.discount_percent)", "runtime.context.discount_percent"),
        (2, "ToolRuntime[ShopContext])", "ToolRuntime[ShopContext], discount: int = 0)"),
        (1, PRICE, f"({PRICE}, runtime.context.discount_percent)"),
    ],
    "audit_team": [
        (2, "(model, ", "(model, [get_session_id], "),
        (1, AUDITORS, ""),
        (1, "runtime.context.session_id", '"session-abc"'),
        (1, "subagents=[auditor]", "tools=[get_session_id]"),
    ],
    "three_ways": [
        (4, "/orders/", ""),
        (5, "get_points(runtime: ToolRuntime[Shopper])", "get_points(runtime)"),
        (5, "[get_order_page]", "[get_order_page, get_points]"),
        (2, FIXED, ""),
        (1, "middleware=[shop_prompt],", ""),
        (3, "tools=[get_points],", ""),
        (6, "Reply in", "They have {request.runtime.context.points}. Reply in"),
        (6, "return runtime.context.points", "return str(runtime.context)"),
    ],
}
