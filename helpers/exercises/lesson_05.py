"""The check for lesson 05."""

from typing import Any

from langgraph.store.memory import InMemoryStore

from helpers.exercises.cast import ONE_TENANT, RAVI, SOFIA, WORDS
from helpers.exercises.registry import requirement
from helpers.exercises.running import arguments_of, use_tool
from helpers.language import N_, _


@requirement(
    "own_watch_list",
    N_(
        "The tool returns all that this user has added, on any thread, even if another user "
        "watches the same item. A list may hold 20 items."
    ),
)
def keeps_the_items(answer: Any) -> None:
    store, words = InMemoryStore(), WORDS[:20]
    for count, word in enumerate(words, 1):
        told = use_tool(answer, RAVI, store, item=word)
        assert all(each in told for each in words[:count]), _(
            "They have now added {words}, and another user watches the first of them too."
        ).format(words=list(words[:count]))
        use_tool(answer, SOFIA, store, item=words[0])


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
