"""The check for lesson 05."""

from typing import Any

from langgraph.store.memory import InMemoryStore

from helpers.exercises.cast import ONE_TENANT, RAVI, WORDS
from helpers.exercises.registry import requirement
from helpers.exercises.running import arguments_of, use_tool
from helpers.language import N_, _


@requirement(
    "own_watch_list", N_("The tool returns the items that this user has added, on any thread.")
)
def keeps_the_items(answer: Any) -> None:
    store = InMemoryStore()
    assert WORDS[0] in use_tool(answer, RAVI, store, item=WORDS[0])
    told = use_tool(answer, RAVI, store, item=WORDS[1])
    assert WORDS[0] in told and WORDS[1] in told, _(
        "Before that, on another thread, they had added {word!r}."
    ).format(word=WORDS[0])


@requirement("own_watch_list", N_("It never returns an item that another user added."))
def keeps_users_apart(answer: Any) -> None:
    store, owners = InMemoryStore(), dict(zip(WORDS, ONE_TENANT, strict=False))
    for own, user in [*owners.items()] * 2:
        told = use_tool(answer, user, store, item=own)
        for word, owner in owners.items():
            assert word == own or word not in told, _("{word!r} is {user}'s.").format(
                word=word, user=owner.user_id
            )


@requirement("own_watch_list", N_("The model fills in only `item`."))
def takes_only_the_item(answer: Any) -> None:
    assert arguments_of(answer, RAVI) == ["item"]
