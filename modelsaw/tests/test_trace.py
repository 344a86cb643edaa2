import asyncio
import base64
import hashlib
import itertools
import random
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Literal
from uuid import uuid4

import pytest
from bs4 import BeautifulSoup
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelRetryMiddleware,
    dynamic_prompt,
    wrap_model_call,
)
from langchain.messages import ToolMessage
from langchain.tools import ToolRuntime, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import InvalidUpdateError
from langgraph.runtime import get_runtime
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command
from pydantic import BaseModel, Field, SecretStr, model_validator

from helpers import atrace, get_model, offline_model, scripted_model, trace
from tests.support.agents import Guest, ask, both_views, call, delegate, get_room, hotel, subagent


@dataclass
class Shopper:
    is_admin: bool = False
    discount: int = 15
    user_id: str = "ann-4471"
    token: str = "tok-5f1c9a77"
    city: str = "Lisbon"
    unused: str = "nothing"
    spare: int = 3


class ShopperModel(BaseModel):
    is_admin: bool = False
    discount: int = Field(15, le=20)
    user_id: str = "ann-4471"
    token: SecretStr = SecretStr("tok-5f1c9a77")
    city: str = "Lisbon"
    unused: str = "nothing"
    spare: int = 3


def read(name):
    context = get_runtime().context
    value = context[name] if isinstance(context, dict) else getattr(context, name)
    return value.get_secret_value() if isinstance(value, SecretStr) else value


def quote():
    """Quote a price."""
    return f"{200 * (100 - read('discount')) / 100} in {read('city')}"


def sign():
    """Sign in."""
    digest = hashlib.sha256(read("user_id").encode()).hexdigest()
    return f"{digest} {base64.b64encode(read('token').encode()).decode()}"


@tool
def wipe() -> str:
    """Wipe everything."""
    return "Wiped."


@wrap_model_call
def admins_only(request, handler):
    tools = [t for t in request.tools if read("is_admin") or t.name != "wipe"]
    return handler(request.override(tools=tools))


def shop(model):
    return create_agent(model, tools=[tool(quote), tool(sign), wipe], middleware=[admins_only])


def script():
    return scripted_model([call("quote"), call("sign")], "Done.")


def verdicts(result, names):
    return [result.verdict(name) for name in names.split()]


def prompted(write, *middleware, **options):
    prompt = dynamic_prompt(lambda request: write(request.runtime.context))
    return lambda model: create_agent(model, middleware=[*middleware, prompt], **options)


def traced(build, context, model=None, **options):
    """With leave to run, and with real values for a shopper's fields that do nothing."""
    if "unused" in (context if isinstance(context, dict) else vars(context)):
        options.setdefault("vary", {"unused": "something", "spare": 43})
    options.setdefault("may_run", True)
    return trace(build, model or offline_model(), ask("Which room?"), context=context, **options)


@pytest.mark.parametrize("context", [Shopper(), ShopperModel(), vars(Shopper())], ids=type)
def test_it_finds_a_flag_arithmetic_a_hash_and_an_encoding(context):
    result = traced(shop, context, script())
    assert verdicts(result, "is_admin discount user_id token") == ["shaped"] * 4
    assert verdicts(result, "city unused spare") == ["shown", "no effect", "no effect"]
    assert (result.reached("is_admin"), result.reached("unused")) == ({"model"}, set())
    assert result.reached("discount") == {"model", "state"}
    for view in both_views(result):
        assert "tok-5f1c9a77" not in view and "dG9rLTVm" not in view and "stand-in" not in view
    assert "- quote, sign\n    + quote, sign, wipe" in repr(result)
    assert "unused = 'nothing' → 'something'\n  ○ no effect" in repr(result)


def test_async_tools_in_parallel_subagents_inside_a_running_loop():
    def slowly(function):
        async def run():
            await asyncio.sleep(next(pauses))
            return function()

        return tool(function.__name__, description="Works.")(run)

    def build(model):
        staff = [subagent("pricer", slowly(quote)), subagent("signer", slowly(sign))]
        return create_deep_agent(model, subagents=staff)

    async def notebook():
        question = ask("Have pricer quote, and have signer sign.")
        options = {"may_run": ["quote", "sign"], "vary": {"unused": "something"}}
        with pytest.raises(RuntimeError, match=r"Nothing was run.*await atrace\(...\)"):
            trace(build, offline_model(), question, context=Shopper(), **options)
        return await atrace(build, offline_model(), question, context=Shopper(), **options)

    pauses = itertools.cycle([0.02, 0, 0, 0.02])
    result = asyncio.run(notebook())
    assert verdicts(result, "discount user_id token") == ["shaped"] * 3
    assert verdicts(result, "city is_admin unused") == ["shown", "no effect", "no effect"]
    assert "In the tool result (pricer)" in repr(result)


def test_it_tells_state_the_store_and_the_stream_apart():
    @tool
    def work(runtime: ToolRuntime[Shopper]) -> Command:
        """Work."""
        runtime.store.put(("notes", runtime.context.user_id), str(uuid4()), {"at": time.time()})
        runtime.stream_writer({"city": runtime.context.city})
        reply = ToolMessage("Ok", artifact=runtime.context.token, tool_call_id=runtime.tool_call_id)
        return Command(update={"messages": [reply]})

    def build(model):
        return create_agent(model, [work], store=InMemoryStore(), checkpointer=InMemorySaver())

    vary = {"user_id": "bob-2210", "city": "Porto", "unused": "something"}
    result = traced(build, Shopper(), scripted_model(call("work"), "Done."), vary=vary)
    reached = [result.reached(name) for name in ("user_id", "city", "token", "unused")]
    assert reached == [{"store"}, {"stream"}, {"state"}, set()]
    assert "user_id = 'ann-4471' → 'bob-2210'\n  ○ no effect on the model" in repr(result)
    assert result.verdict("token") == "no effect" and "tok-5f1c" not in repr(result)


def test_a_real_model_is_called_in_the_first_run_only(env_file, server):
    class Stay(BaseModel):
        summary: str

    env_file.write_text(server.settings)
    build = partial(hotel, response_format=Stay)
    result = traced(build, Guest(), get_model(), vary={"wing": "Garden"})
    assert verdicts(result, "room wing door_code") == ["shown", "no effect", "no effect"]
    assert len(server.requests) == 2


def ticking(every):
    calls = itertools.count()
    return lambda: f"12:00:{next(calls) // every:02}"


@pytest.mark.parametrize(
    "make",
    [
        lambda: lambda: datetime.now(UTC).isoformat(),
        lambda: lambda: f"{time.time()} {uuid4()} {uuid4().hex}",
        lambda: lambda: f"ticket-{uuid4().hex[:7]}a",
        lambda: ticking(1),
        lambda: ticking(3),  # It stands still for the first two runs.
    ],
)
def test_a_clock_or_an_id_is_no_difference_and_hides_none(make):
    noise = make()
    result = traced(prompted(lambda c: f"Now: {noise()}. Pay {100 - c.discount}."), Shopper())
    assert verdicts(result, "discount is_admin unused spare") == ["shaped", *["no effect"] * 3]


def test_a_clock_that_a_field_sets_is_a_difference():
    build = prompted(lambda c: f"{datetime.now(UTC) + timedelta(hours=c.spare):%H:%M:%S.%f}")
    assert verdicts(traced(build, Shopper()), "spare unused") == ["shaped", "no effect"]


def test_other_noise_is_undecided_and_reached_raises():
    chance = random.Random(1)
    build = prompted(lambda c: hashlib.sha1(f"{chance.random()}{c.token}".encode()).hexdigest())
    result = traced(build, Shopper())
    assert result.verdict("token") == "undecided" and "same context differ" in repr(result)
    with pytest.raises(ValueError, match="token is undecided"):
        result.reached("token")


class Plan(Enum):
    FREE = 1
    TEAM = 2
    GOLD = 3


@dataclass
class Seat:
    plan: Plan = Plan.FREE
    level: Literal["low", "mid", "top"] = "low"
    role: str = "viewer"
    home: Path = Path("/srv/ann")
    api: str = "https://example.org"
    pool: object = None
    guest: Guest = field(default_factory=Guest)


def test_every_choice_is_tried_and_no_path_is_invented():
    def write(c):
        return f"{c.plan is Plan.GOLD} {c.level == 'top'} {c.role == 'manager'} {c.guest.wing}"

    result = traced(prompted(write), Seat())
    assert verdicts(result, "plan level role") == ["shaped", "shaped", "undecided"]
    assert verdicts(result, "home api pool") == ["undecided"] * 3
    assert verdicts(result, "guest guest.wing guest.room") == ["shown", "shown", "undecided"]
    assert "never made up" in repr(result) and "open-sesame" not in repr(result)
    assert traced(prompted(write), Seat(), vary={"role": "manager"}).verdict("role") == "shaped"


def test_a_derived_field_follows_and_a_prefix_is_added_once():
    class Derived(BaseModel):
        role: Literal["viewer", "admin"] = "viewer"
        name: str = "ann"
        note: str = "none"
        can_delete: bool = False

        @model_validator(mode="after")
        def derive(self):
            self.can_delete, self.name = self.role == "admin", f"user:{self.name}"
            return self

    result = traced(
        prompted(lambda c: f"{c.can_delete} {c.name}"), Derived(), vary={"note": "some"}
    )
    assert verdicts(result, "role name note") == ["shaped", "shown", "no effect"]


def test_another_model_stops_it_and_is_never_called():
    large = scripted_model("One.", "Two.").model_copy(update={"model_name": "large"})

    @wrap_model_call
    def pick(request, handler):
        return handler(request.override(model=large) if read("is_admin") else request)

    build = prompted(lambda c: "Hi.", ModelRetryMiddleware(initial_delay=0), pick)
    viewer, admin = traced(build, Shopper()), traced(build, Shopper(is_admin=True))
    assert verdicts(viewer, "is_admin unused") == ["undecided", "no effect"]
    assert admin.verdict("unused") == "undecided" and "The agent calls large, and not" in repr(
        admin
    )
    assert large.replies == ["One.", "Two."]


@pytest.mark.parametrize("shared", ["checkpointer", "store"])
def test_history_that_carries_over_is_named(shared):
    @tool
    def note(runtime: ToolRuntime[Shopper]) -> str:
        """Note the room."""
        runtime.store.put(("notes",), "last", {"city": runtime.context.city})
        return "Ok"

    kept = {shared: {"checkpointer": InMemorySaver, "store": InMemoryStore}[shared]()}
    result = traced(
        lambda model: create_agent(model, [note], **{"store": InMemoryStore(), **kept}),
        Shopper(),
        scripted_model(call("note"), "Done."),
        config={"configurable": {"thread_id": "1"}},
    )
    assert result.verdict("unused") == "undecided" and "carried over" in repr(result)


def test_a_run_that_fails_with_the_other_value_is_undecided():
    result = traced(prompted(lambda c: {"Lisbon": "Olá"}[c.city]), Shopper())
    assert result.verdict("city") == "undecided" and "KeyError" in repr(result)


def test_a_pause_is_stated():
    pause = HumanInTheLoopMiddleware({"get_room": True})
    result = traced(lambda m: hotel(m, middleware=[pause], checkpointer=InMemorySaver()), Guest())
    assert "nothing after that was tried" in repr(result)


def test_the_callers_context_is_left_alone_and_markup_stays_text():
    context = {"seen": ["<img src=x>"]}
    build = prompted(lambda c: c["seen"].append("more") or c["seen"][0])
    result = traced(build, context)
    assert context == {"seen": ["<img src=x>"]} and result.verdict("seen") == "shown"
    assert not BeautifulSoup(result._repr_html_(), "html.parser").img


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"build": hotel()}, "not the agent itself"),
        ({"build": lambda model: None}, "returned NoneType"),
        ({"context": Guest}, "a dataclass, a Pydantic model or a dict"),
        ({"vary": {"rom": "x"}}, "'rom' is not among the fields that are traced"),
        ({"vary": {"room": "Orchid"}}, "already has"),
        ({"model": offline_model().bind_tools([get_room])}, "chat model itself"),
    ],
)
def test_bad_input_is_named_before_any_model_is_called(change, words):
    given = {"build": hotel, "model": scripted_model(), "input": ask("Hi"), "context": Guest()}
    with pytest.raises((TypeError, ValueError), match=words):
        trace(**given | change)


def test_an_input_that_the_agent_refuses_raises_as_invoke_does():
    with pytest.raises(InvalidUpdateError, match="Expected dict, got Hello"):
        trace(hotel, scripted_model(), "Hello", context=Guest())


def test_a_subagents_state_counts():
    @tool(response_format="content_and_artifact")
    def fetch(runtime: ToolRuntime[Shopper]):
        """Fetch."""
        return "Ok", {"auth": runtime.context.token}

    def build(model):
        return create_deep_agent(model, subagents=[subagent("sub", fetch)])

    result = traced(build, Shopper(), scripted_model(delegate("sub"), call("fetch"), "A.", "B."))
    assert (result.reached("token"), result.reached("unused")) == ({"state"}, set())


def test_none_and_a_union_are_all_tried_and_a_list_of_literals_is_undecided():
    @dataclass
    class Few:
        flag: bool | None = True
        role: Literal["v"] | Literal["m"] = "v"
        scopes: tuple[Literal["read", "pay"], ...] = ("read",)

    build = prompted(lambda c: f"{(c.flag is None) + (c.role == 'm') + ('pay' in c.scopes)}")
    assert verdicts(traced(build, Few()), "flag role scopes") == ["shaped", "shaped", "undecided"]


def test_data_that_the_first_run_used_up_is_undecided():
    answers = iter(["Refunded."])
    refund = tool("refund", description=".")(lambda: next(answers, "Already done."))
    result = traced(
        lambda m: create_agent(m, [refund]), Shopper(), scripted_model(call("refund"), "")
    )
    assert result.verdict("is_admin") == "undecided"
