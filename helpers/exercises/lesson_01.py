"""The checks for lesson 01."""

from typing import Any
from uuid import UUID

from helpers.exercises.registry import exercise
from helpers.exercises.schemas import accepted, fields_of, refuses
from helpers.language import N_, _
from modelsaw.contexts import hints, unwrap, values_of
from modelsaw.values import text_of

CONVERSATION = ("conversation", "history", "chat_history", "messages")


def an_id(schema: type, name: str, number: int) -> Any:
    """An id of the type that the learner chose."""
    kind = unwrap(hints(schema).get(name))[0]
    return number if kind is int else UUID(int=number) if kind is UUID else f"{name[0]}-{number}"


@exercise(
    N_('Two callers kept their values. Leaving out an id was refused, and the locale gave "en".')
)
def support_context(answer: Any) -> None:
    names = fields_of(answer)
    for name in CONVERSATION:
        assert name not in names, _(
            "The conversation grows, and is kept between calls. That is state, so remove `{name}`."
        ).format(name=name)
    for name in ("user_id", "tenant_id", "locale"):
        assert name in names, _("There is no `{name}` field. Add it, with its type.").format(
            name=name
        )
    locales = values_of(hints(answer).get("locale")) or ["pt", "ko"]
    for number, locale in (5521, locales[0]), (8034, locales[-1]):
        ids = {name: an_id(answer, name, number) for name in ("user_id", "tenant_id")}
        values = {**ids, "locale": locale}
        given = accepted(answer, values)
        assert all(text_of(getattr(given, name)) == text_of(values[name]) for name in values), _(
            "The context did not keep the values that the caller gave."
        )
        assert not refuses(answer, ids) and text_of(accepted(answer, ids).locale) == "en", _(
            'A caller who gives no locale should get "en". Make that its default.'
        )
        for name in ids:
            assert refuses(answer, {key: ids[key] for key in ids if key != name}), _(
                "A caller who forgets `{name}` is let in all the same. Remove its default."
            ).format(name=name)


@exercise(
    N_("Good values got through. Two misspelt keys, and text or a list as the size, did not.")
)
def strict_context(answer: Any) -> None:
    assert {"user_id", "page_size"} <= set(fields_of(answer)), _("Keep user_id and page_size.")
    for number, size, typo in (5521, 10, "pagesize"), (8034, 25, "page_sise"):
        user = {"user_id": an_id(answer, "user_id", number)}
        assert accepted(answer, {**user, "page_size": size}).page_size == size, _(
            "The context did not keep the values that the caller gave."
        )
        assert not refuses(answer, user), _("Keep the default of page_size.")
        for wrong in "plenty", "12 rows", [size]:
            assert refuses(answer, {**user, "page_size": wrong}), _(
                "page_size={wrong!r} was accepted. Pydantic refuses that for a field of type int."
            ).format(wrong=wrong)
        assert refuses(answer, {**user, typo: size}), _(
            "The misspelt key {typo!r} was accepted. Tell Pydantic to forbid extra keys."
        ).format(typo=typo)
