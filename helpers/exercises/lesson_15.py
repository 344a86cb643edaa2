"""The checks for lesson 15."""

from collections.abc import Callable
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import before_agent
from langchain.tools import ToolRuntime, tool

from helpers.exercises.attempt import expect
from helpers.exercises.cast import EVERYONE, RAVI, Caller
from helpers.exercises.lesson_14 import passes
from helpers.exercises.registry import requirement
from helpers.exercises.running import called, use_tool
from helpers.language import N_, _
from helpers.waiting import wait_for


def invoice(tenant_id: str, user_id: str, month: str) -> str:
    return f"invoice <{tenant_id}|{user_id}|{month}>"


@requirement(
    "invoice_cache",
    N_("Each caller gets what `fetch` gives for their tenant, their id and the month."),
)
def gives_each_their_own(answer: Any) -> None:
    cached = called(answer, invoice)
    for user, month in [*((user, "March") for user in EVERYONE), (RAVI, "April")]:
        due = invoice(user.tenant_id, user.user_id, month)
        assert due in use_tool(cached, user, month=month), _("Their own is {due!r}.").format(
            due=due
        )


@requirement(
    "invoice_cache", N_("If they ask again for the same month, `fetch` is not called again.")
)
def keeps_the_cache(answer: Any) -> None:
    fetched = []

    def fetch(tenant_id: str, user_id: str, month: str) -> str:
        fetched.append(month)
        return invoice(tenant_id, user_id, month)

    cached = called(answer, fetch)
    for month in "March", "April", "March":
        use_tool(cached, RAVI, month=month)
    assert fetched == ["March", "April"], _(
        "They had asked for March, April and March. fetch was called for {months}."
    ).format(months=fetched)


class SoundDesk:
    """An agent for the learner's test to try. Each subclass has one mistake."""

    about = N_("The agent had no mistake.")
    latest: Caller  # The user whose call started last.

    def __init__(self, addresses: dict[tuple[str, str], str]) -> None:
        self.addresses = addresses
        self.cache: dict[str, str] = {}

    def look_up(self, user: Caller) -> str:
        return self.addresses.get((user.tenant_id, user.user_id), "Not found.")

    @classmethod
    def build(cls, model: Any, addresses: Any) -> Any:
        desk = cls(addresses)

        @before_agent
        async def note_the_user(state: Any, runtime: Any) -> None:
            desk.latest = runtime.context

        @tool
        def get_address(runtime: ToolRuntime[Any]) -> str:
            """Get the user's address."""
            return desk.look_up(runtime.context)

        return create_agent(model, [get_address], middleware=[note_the_user])


class OneCacheKey(SoundDesk):
    about = N_("The tool kept the first address that it looked up, and gave it to everybody.")

    def look_up(self, user: Caller) -> str:
        return self.cache.setdefault("address", super().look_up(user))


class NoTenantInTheKey(SoundDesk):
    about = N_("The tool kept each address in a cache whose key was the user_id alone.")

    def look_up(self, user: Caller) -> str:
        return self.cache.setdefault(user.user_id, super().look_up(user))


class Race(SoundDesk):
    about = N_("The tool looked up the user whose call had started last.")

    def look_up(self, user: Caller) -> str:
        return super().look_up(self.latest)


class Count(SoundDesk):
    about = N_("The tool returned the user's own address, and how many addresses there are.")

    def look_up(self, user: Caller) -> str:
        return f"{super().look_up(user)} (1 of {len(self.addresses)})"


def passes_on(test: Any, desk: type[SoundDesk]) -> bool:
    expect(test, Callable, _("a function"))
    return passes(lambda build: wait_for(test(build)), desk.build, _(desk.about))


@requirement("desk_test", N_("Your test passes for an agent that has no mistake."))
def passes_when_sound(answer: Any) -> None:
    assert passes_on(answer, SoundDesk)


@requirement("desk_test", N_("It fails if the tool has one cache entry for all users."))
def finds_a_shared_cache(answer: Any) -> None:
    assert not passes_on(answer, OneCacheKey)


@requirement(
    "desk_test", N_("It fails if the tool mixes up two tenants' users who have one `user_id`.")
)
def finds_a_missing_tenant(answer: Any) -> None:
    assert not passes_on(answer, NoTenantInTheKey)


@requirement("desk_test", N_("It fails if the tool mixes up users only when their calls overlap."))
def finds_a_race(answer: Any) -> None:
    assert not passes_on(answer, Race)


@requirement("desk_test", N_("It fails if the tool's reply tells how many addresses there are."))
def finds_a_count(answer: Any) -> None:
    assert not passes_on(answer, Count)
