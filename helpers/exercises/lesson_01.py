"""The checks for lesson 01."""

from typing import Any

from helpers.exercises.probes import fields_of, received, require

USERS = ("u-5521", "u-8034")


def support_context(answer: Any) -> str:
    names = fields_of(answer)
    require(
        "conversation" not in names,
        "The conversation grows, and is kept between calls. That is state, so remove the field.",
    )
    for name in ("user_id", "tenant_id", "locale"):
        require(name in names, f"There is no `{name}` field. Add it, with its type.")
    for user, tenant, locale in zip(USERS, ("initech", "umbrella"), ("pt", "ko"), strict=True):
        ids = {"user_id": user, "tenant_id": tenant}
        given = received(answer, {**ids, "locale": locale})
        require(given, "A caller who gave all three values was refused. Remove any other field.")
        require(
            (given.user_id, given.tenant_id, given.locale) == (user, tenant, locale),
            "The context did not keep the values that the caller gave.",
        )
        default = getattr(received(answer, ids), "locale", None)
        require(default == "en", 'A caller who gives no locale should get "en". Add a default.')
        for name in ids:
            require(
                received(answer, {key: ids[key] for key in ids if key != name}) is None,
                f"A caller who forgets `{name}` is let in as somebody else. Remove its default.",
            )
    return "Both ids are required, the locale is optional, and the conversation is left to state."


def strict_context(answer: Any) -> str:
    require({"user_id", "page_size"} <= set(fields_of(answer)), "Keep user_id and page_size.")
    for user, size, typo in zip(USERS, (35, 70), ("pagesize", "page_sise"), strict=True):
        good = received(answer, {"user_id": user, "page_size": size})
        require(
            getattr(good, "page_size", None) == size,
            "Good values were refused. On a Pydantic model, remove @dataclass.",
        )
        require(received(answer, {"user_id": user}), "Keep the default of page_size.")
        require(
            received(answer, {"user_id": user, "page_size": "plenty"}) is None,
            "page_size='plenty' was accepted. A dataclass checks no types; Pydantic does.",
        )
        require(
            received(answer, {"user_id": user, typo: size}) is None,
            f"The misspelt key {typo!r} was silently dropped. Tell Pydantic to forbid extra keys.",
        )
    return "Good values get through, and both a misspelt key and a wrong type are refused."


CHECKS = {"support_context": support_context, "strict_context": strict_context}
