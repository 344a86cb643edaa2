"""The checks for lesson 01. Each answer is a class, and a caller passes it a dict."""

from functools import partial
from typing import Any

from langchain.agents import create_agent
from pydantic import TypeAdapter

from helpers.exercises.attempt import Raised, expect, happened, trying
from helpers.exercises.registry import requirement
from helpers.exercises.running import ask
from helpers.language import N_, _

IDS = {"user_id": "ravi-7", "tenant_id": "hooli"}
USER = {"user_id": "sofia-3"}


def received(schema: Any, values: dict[str, Any]) -> Any:
    """The context that an agent with this schema has, when the caller passes this dict."""
    expect(schema, type, _("a class"))
    context = ask(partial(create_agent, context_schema=schema), values).model_calls[0].context
    happened(_("It was accepted, and became {context!r}.").format(context=context))
    return context


def holds(context: Any, values: dict[str, Any]) -> bool:
    return all(getattr(context, name, None) == value for name, value in values.items())


def is_refused(schema: Any, values: dict[str, Any]) -> bool:
    try:
        received(schema, values)
    except Raised:
        return True
    return False


@requirement(
    "support_context",
    N_("A caller can give `user_id`, `tenant_id` and `locale`, each as any text."),
)
def keeps_three_values(answer: Any) -> None:
    values = {**IDS, "locale": "pt"}
    assert holds(received(answer, values), values)


@requirement("support_context", N_('If they leave out `locale`, it is `"en"`.'))
def has_a_default_locale(answer: Any) -> None:
    assert holds(received(answer, IDS), {"locale": "en"})


@requirement("support_context", N_("If they leave out `user_id` or `tenant_id`, the call fails."))
def needs_both_ids(answer: Any) -> None:
    for name in IDS:
        assert is_refused(answer, {name: IDS[name]})


@requirement("support_context", N_("The class has no other field."))
def has_no_other_field(answer: Any) -> None:
    expect(answer, type, _("a class"))
    with trying():
        names = list(TypeAdapter(answer).json_schema().get("properties", {}))
    happened(_("Its fields are {names}.").format(names=names))
    assert set(names) <= {*IDS, "locale"}


@requirement(
    "strict_context", N_("A caller can give `user_id` and `page_size`, which is 20 by default.")
)
def keeps_good_values(answer: Any) -> None:
    assert holds(received(answer, {**USER, "page_size": 25}), {**USER, "page_size": 25})
    assert holds(received(answer, USER), {"page_size": 20})


@requirement("strict_context", N_("If `page_size` is not a number, the call fails."))
def refuses_a_wrong_type(answer: Any) -> None:
    for size in "plenty", [25]:
        assert is_refused(answer, {**USER, "page_size": size})


@requirement("strict_context", N_("If a key is misspelt, the call fails."))
def refuses_an_unknown_key(answer: Any) -> None:
    for key in "pagesize", "page_sise":
        assert is_refused(answer, {**USER, key: 25})
