"""The checks for lesson 16."""

from dataclasses import replace
from typing import Any

from langgraph.store.memory import InMemoryStore

from helpers.exercises.attempt import happened
from helpers.exercises.cast import COLLEAGUES, RAVI, WORDS, Caller
from helpers.exercises.registry import requirement
from helpers.exercises.running import (
    KEEPS_THE_FIXED_PROMPT,
    assert_keeps_the_fixed_prompt,
    called,
    prompt_from,
    use_middleware,
)
from helpers.language import N_, _
from modelsaw import scripted_model


def chosen_for(answer: Any, *plans: str) -> str:
    """The model that answers the last of these calls, which all go through one middleware."""
    models = {name: scripted_model(*[name] * len(plans)) for name in ("small", "large")}
    chooser = called(answer, *models.values())
    for plan in plans:
        said = use_middleware(chooser, replace(RAVI, plan=plan)).answer
    name = said if said in models else _("the agent's default model")
    happened(_("The answer came from: {model}").format(model=name))
    return str(name)


@requirement("model_by_plan", N_('For the plans `"pro"` and `"team"`, the model `large` answers.'))
def paying_users_get_the_large(answer: Any) -> None:
    assert chosen_for(answer, "pro") == "large"
    assert chosen_for(answer, "free", "team") == "large"


@requirement("model_by_plan", N_("For any other plan, even an unknown one, `small` answers."))
def others_get_the_small(answer: Any) -> None:
    for plan in "free", "trial", "pro-expired", "":
        assert chosen_for(answer, "pro", plan) == "small"


def with_products() -> InMemoryStore:
    store = InMemoryStore()
    for user, word in zip(COLLEAGUES, WORDS, strict=False):
        store.put(("profiles", user.user_id), "name", {"text": "Dr Rao"})
        store.put(("profiles", user.user_id), "product", {"name": word})
    return store


@requirement("product_prompt", N_("The prompt names the product in the caller's own profile."))
def names_their_product(answer: Any) -> None:
    for user, word in zip(COLLEAGUES, WORDS, strict=False):
        assert word in prompt_from(answer, user, store=with_products()), _(
            "Their product is {word!r}."
        ).format(word=word)


@requirement("product_prompt", N_("It never names another user's product."))
def names_no_other(answer: Any) -> None:
    for user, word in zip(reversed(COLLEAGUES), WORDS, strict=False):
        assert word not in prompt_from(answer, user, store=with_products()), _(
            "{word!r} is another user's."
        ).format(word=word)


@requirement("product_prompt", N_("A caller who has no profile still gets an answer."))
def works_with_no_profile(answer: Any) -> None:
    assert "walnut" not in prompt_from(answer, Caller("nadia-2"), store=with_products())


@requirement("product_prompt", KEEPS_THE_FIXED_PROMPT)
def keeps_the_fixed_prompt(answer: Any) -> None:
    for user in RAVI, Caller("nadia-2"):
        assert_keeps_the_fixed_prompt(answer, user, with_products())
