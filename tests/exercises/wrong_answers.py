"""The usual wrong answers: an exercise, a change to its solution, and a part of the hint due."""

EMAIL = "runtime.context.email_address"
LANGUAGE = "request.runtime.context.reply_language"
TONE = "tone if tone in TONES else 'neutral'"
CUSTOMER = "runtime.context.customer_id"

WRONG_ANSWERS = [
    ("email_tool", EMAIL, '"ines@example.org"', "The context held odd@"),
    ("email_tool", EMAIL, "runtime.email_address", "on runtime.context, not on runtime"),
    ("email_tool", EMAIL, "runtime.context['email_address']", "write context.name"),
    ("email_tool", EMAIL, "runtime.context.email", "Check the spelling"),
    ("email_tool", EMAIL, "str(runtime.context)", "returns the city"),
    ("email_tool", "@tool\n", "", "Put @tool above"),
    ("support_context", "@dataclass\n", "", "Put @dataclass above"),
    ("support_context", "tenant_id: str", 'tenant_id: str = "x"', "forgets `tenant_id`"),
    ("support_context", ' = "en"', "", "Add a default"),
    ("support_context", "    tenant_id: str\n", "", "no `tenant_id` field"),
    ("support_context", "SupportContext)", "SupportContext('a', 'b'))", "class itself"),
    ("strict_context", ', extra="forbid"', "", "silently dropped"),
    ("strict_context", "page_size: int", "page_size: object", "checks no types"),
    ("language_prompt", LANGUAGE, "request.context.reply_language", "request.runtime.context"),
    ("language_prompt", LANGUAGE, "request.runtime.context", "account id reached"),
    ("language_prompt", LANGUAGE, "'Finnish'", "language was Swahili"),
    ("language_prompt", "{request.system_prompt or ''} ", "", "fixed prompt was lost"),
    ("language_prompt", "@dynamic_prompt\n", "", "Put @dynamic_prompt above"),
    ("safe_tone", TONE, "'neutral'", "Let it through"),
    ("safe_tone", TONE, "tone if any(t in tone for t in TONES) else 'neutral'", "whole value"),
    ("safe_tone", TONE, "tone if tone in TONES else ''", "fall back to neutral"),
    ("customer_tool", CUSTOMER, '"cust-7741"', "context held cust-2096"),
    ("customer_tool", CUSTOMER, "str(runtime.context)", "Return one field"),
    ("customer_tool", "ToolRuntime[ShopContext]", "ToolRuntime", "a warning prints"),
    ("customer_tool", ": ToolRuntime[ShopContext]", "", "Give it the type ToolRuntime"),
    ("customer_tool", "runtime: ToolRuntime[ShopContext]", "context: ShopContext", "model chooses"),
    ("discount_tool", "runtime.context.discount_percent", "15", "80 less 35% is 52"),
    ("discount_tool", "list_price: float, ", "", "Keep the `list_price`"),
    ("audit_team", "runtime.context.session_id", '"session-kqv"', "held session-zmt"),
    ("audit_team", '"tools": [get_session_id],', "", "auditor does not have"),
    ("audit_team", "subagents=[auditor], ", "", "no subagent named 'auditor'"),
    ("audit_team", "build_audit_team)", "build_audit_team(offline_model()))", "without calling"),
    ("audit_team", "agent(model", "agent(get_model()", "`model` argument"),
    ("audit_team", "return create", "create", "Is `return` missing"),
    ("greeting_team", "(model, ", "(model, middleware=[name_the_user], ", "still sees the id"),
]
