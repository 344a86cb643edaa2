"""`trace()` says "no effect" only when it has proof, and shows no secret on the way."""

import base64
import hashlib
from collections import deque
from dataclasses import InitVar, dataclass, field
from datetime import date
from functools import cached_property, partial
from typing import Literal
from uuid import uuid4

import pytest
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, after_agent, wrap_model_call
from langchain.messages import HumanMessage, ToolMessage
from langchain.tools import ToolRuntime, tool
from langchain_core.caches import InMemoryCache
from langchain_core.documents import Document
from langchain_core.globals import set_llm_cache
from langgraph.config import get_config
from langgraph.graph import MessagesState, StateGraph
from langgraph.runtime import get_runtime
from langgraph.store.memory import InMemoryStore
from langgraph.types import interrupt
from pydantic import BaseModel, Field, PrivateAttr, SecretStr, field_validator
from test_trace import prompted, traced, verdicts

from helpers import offline_model, scripted_model, trace, watch
from tests.support.agents import Guest, ask, both_views, call, get_door_code, get_room, hotel

TOKEN = "tok-9d41c7e2b85a0f63"


@dataclass
class Caller:
    role: str = "viewer"
    flag: bool = False
    token: str = TOKEN


def using(name, result):
    """An agent with one tool, and a model that calls it."""
    made = tool(name, description=".")(lambda: result(get_runtime()))
    return lambda m: create_agent(m, [made], store=InMemoryStore()), scripted_model(
        call(name), "Done."
    )


def overriding(change):
    hook = wrap_model_call(lambda r, handler: handler(r.override(**change(r, r.runtime.context))))
    return lambda model: create_agent(model, [get_room, get_door_code], middleware=[hook])


def hello(build, context=None, **options):
    return traced(build, context or Caller(), scripted_model(*["Hello."] * 3), **options)


@pytest.mark.parametrize("build", [hotel, create_deep_agent])
def test_a_sound_agent_gets_a_clear_pass(build):
    result = traced(build, Guest(), fields=["door_code"], vary={"wing": "Garden"})
    result.assert_no_effect("door_code", "wing")
    with pytest.raises(ValueError, match="'room' is not among the fields that are traced"):
        result.verdict("room")


def test_a_leak_behind_an_approval():
    def build(model):
        return hotel(model, middleware=[HumanInTheLoopMiddleware({"get_door_code": True})])

    def run(**options):
        return traced(build, Guest(), scripted_model(call("get_door_code"), "Done."), **options)

    assert run().verdict("door_code") == "undecided"
    with pytest.raises(ValueError, match=r"The run paused.*pass approve=True\."):
        run().reached("door_code")
    assert run(approve=True).verdict("door_code") == "shown"


def test_what_a_pause_shows_to_a_person_counts_as_state():
    build, model = using("confirm", lambda runtime: interrupt(runtime.context.token))
    result = traced(build, Caller(), model, approve=True)
    assert (result.reached("token"), result.reached("flag")) == ({"state"}, set())


def test_a_made_up_value_rules_nothing_out():
    build = prompted(lambda c: str(c.role == "manager"))
    result = hello(build)
    assert verdicts(result, "role flag token") == ["undecided", "no effect", "no effect"]
    assert repr(result).count("real values") == 1
    with pytest.raises(ValueError, match="cannot rule one out"):
        result.reached("role")


def test_a_list_of_literals_has_combinations_that_are_not_tried():
    @dataclass
    class Scoped:
        scopes: tuple[Literal["a", "b", "c"], ...] = ()

    assert (
        hello(prompted(lambda c: str(len(c.scopes) > 1)), Scoped()).verdict("scopes") == "undecided"
    )


def test_a_model_call_kept_out_of_the_stream():
    @wrap_model_call
    def aside(request, handler):
        request.model.invoke(f"Is {request.runtime.context.role} safe?", {"callbacks": []})
        return handler(request)

    assert hello(lambda model: create_agent(model, middleware=[aside])).verdict("role") == "shown"


@pytest.mark.parametrize("wrap", [lambda a: a.with_retry(), lambda a: a.with_fallbacks([a])])
def test_a_wrapped_agent_is_refused(wrap):
    with pytest.raises(TypeError, match="no wrapper"):
        hello(lambda model: wrap(hotel(model)))


def test_a_cache_that_outlives_build():
    cache = {}
    result = hello(prompted(lambda c: cache.setdefault("prompt", f"Use {c.token}.")))
    assert result.verdict("token") == "undecided" and "outlive build" in repr(result)


def test_a_cached_message_in_the_users_role():
    cache = {}

    def add(request, context):
        return {
            "messages": [cache.setdefault("note", HumanMessage(context.token)), *request.messages]
        }

    assert hello(overriding(add)).verdict("token") == "undecided"


def test_a_value_that_the_user_typed_is_no_doubt():
    model = scripted_model(f"You said {TOKEN}.")
    trace(create_agent, model, ask(f"Is {TOKEN} mine?"), context=Caller()).assert_no_effect("token")


def test_the_same_value_in_configurable():
    build = prompted(lambda c: get_config()["configurable"]["who"])
    result = hello(build, vary={"role": "manager"}, config={"configurable": {"who": "viewer"}})
    assert result.verdict("role") == "undecided"


@dataclass
class Derives:
    role: str = "viewer"
    flag: bool = False

    def __post_init__(self):
        self.can_refund, self.request_id = self.role == "manager", uuid4()


@dataclass
class Caches:
    role: str = "viewer"
    flag: bool = False
    request_id = ""

    @cached_property
    def can_refund(self):
        return self.role == "manager"


class Private(BaseModel):
    role: str = "viewer"
    flag: bool = False
    request_id: str = ""
    _can_refund: bool = PrivateAttr()

    def model_post_init(self, _):
        self._can_refund = self.role == "manager"

    @property
    def can_refund(self):
        return self._can_refund


@pytest.mark.parametrize("kind", [Derives, Caches, Private])
def test_what_the_class_derives_follows(kind):
    context = kind()
    assert not context.can_refund
    result = hello(
        prompted(lambda c: f"{c.can_refund} {c.request_id}"), context, vary={"role": "manager"}
    )
    assert verdicts(result, "role flag") == ["shaped", "no effect"]


@pytest.mark.parametrize(
    "change",
    [
        lambda r, c: {"tool_choice": "auto" if c.flag else "none"},
        lambda r, c: {"tools": r.tools[:: -1 if c.flag else 1]},
        lambda r, c: {"messages": [HumanMessage("A"), *r.messages][:: -1 if c.flag else 1]},
        lambda r, c: {
            "messages": [
                ToolMessage("A", tool_call_id="1", status="error" if c.flag else "success")
            ]
        },
        lambda r, c: {"model_settings": {"seed": 7 if c.flag else 8}},
        lambda r, c: {"model": r.model.model_copy(update={"temperature": 0.5 if c.flag else 0.1})},
    ],
)
def test_whole_requests_are_compared_in_order(change):
    assert verdicts(hello(overriding(change)), "flag token") == ["shaped", "no effect"]


def test_a_subgraphs_own_state_counts():
    class Inner(MessagesState):
        kept: str

    def build(model):
        inner = StateGraph(Inner, output_schema=MessagesState).set_entry_point("keep")
        inner.add_node("keep", lambda state: {"kept": get_runtime().context.token})
        graph = StateGraph(MessagesState).add_node("inner", inner.compile())
        graph.add_node("agent", create_agent(model)).add_edge("inner", "agent")
        return graph.set_entry_point("inner").compile()

    result = hello(build)
    assert (result.reached("token"), result.reached("flag")) == ({"state"}, set())


@pytest.mark.parametrize("stock", [1, 2, 3, 4])
def test_stock_that_runs_out_is_no_effect_of_a_field(stock):
    answers = iter(["In stock."] * stock)
    build, model = using("buy", lambda runtime: next(answers, "Sold out."))
    assert set(verdicts(traced(build, Caller(), model), "flag token")) == {"undecided"}


def test_noise_in_the_store_alone_leaves_the_model_decided_and_reached_undecided():
    words = iter(["alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf"])
    build, model = using("note", lambda runtime: runtime.store.put(("n",), "k", {"w": next(words)}))
    result = traced(build, Caller(), model)
    assert result.verdict("token") == "no effect" and "Not known: store" in repr(result)
    for ask_it in result.reached, result.assert_no_effect:
        with pytest.raises((ValueError, AssertionError), match="same context differ"):
            ask_it("token")


def test_a_short_text_that_turns_up_by_chance_is_not_shown():
    result = hello(
        prompted(lambda c: "Low." if c["level"] == 1 else "Rule 2."),
        {"level": 1},
        vary={"level": 2},
    )
    assert result.verdict("level") == "shaped"


@pytest.mark.parametrize("asked", [call("get_rom"), call("get_room", extra=1) | {"name": "task"}])
def test_a_script_that_names_no_tool_proves_nothing(asked):
    result = traced(hotel, Guest(), scripted_model(asked, "Done."))
    assert result.verdict("door_code") == "undecided" and "Correct the name" in repr(result)


def test_the_tools_that_were_not_called_are_named():
    assert "not called: get_wing, get_door_code." in repr(traced(hotel, Guest()))


def test_the_view_shows_that_a_tool_only_failed():
    build, model = using("pay", lambda runtime: "The bank did not answer.")
    for view in both_views(traced(build, Caller(), model)):
        assert "pay gave: The bank did not answer." in view


def test_a_service_that_refuses_a_made_up_token_is_named_before_a_leak_is():
    valid = TOKEN, "tok-second-valid"

    def run(**options):
        build, model = using("pay", lambda runtime: str(runtime.context.token in valid))
        return traced(build, Caller(), model, fields=["token"], **options)

    with pytest.raises(AssertionError, match="(?s)give a second valid one.*keep it out"):
        run().assert_no_effect("token")
    run(vary={"token": valid[1]}).assert_no_effect("token")


def test_the_offline_models_ignore_the_cache():
    set_llm_cache(InMemoryCache())
    try:
        assert [scripted_model(text).invoke("Hi").text for text in "AB"] == ["A", "B"]
    finally:
        set_llm_cache(None)


def test_objects_that_list_each_other_are_visited_once():
    team = [{"name": f"user-{number}"} for number in range(12)]
    for user in team:
        user["team"] = list(team)
    result = hello(prompted(lambda c: c["user"]["name"]), {"user": team[0]})
    assert result.verdict("user.name") == "shown"


def shows(secret, *texts):
    return any(secret[at : at + 8] in text for text in texts for at in range(len(secret) - 7))


def test_secrets_from_watch_and_from_configurable_are_masked():
    build = prompted(
        lambda c: f"{c['pin']} {get_config()['configurable']['api_token']} {c['flag']}"
    )
    with watch(secrets=["pin"]):
        result = hello(
            build, {"pin": "48151623", "flag": True}, config={"configurable": {"api_token": TOKEN}}
        )
    assert result.verdict("pin") == "shown"
    assert not shows("48151623", *both_views(result)) and not shows(TOKEN, *both_views(result))


@pytest.mark.parametrize(
    "pair",
    [
        (TOKEN, "key-" + "b" * 16),
        ("123456", "987650"),
        (4815, 1623),
        ([TOKEN], ["b" * 20]),
        (SecretStr("abc"), SecretStr("xyz")),
    ],
)
def test_an_invented_secret_has_only_the_real_ones_kind_and_length(pair):
    def invented_for(secret):
        seen = []
        hello(prompted(lambda c: seen.append(c["token"]) or "Hi."), {"token": secret})
        return [each for each in seen if each != secret]

    assert invented_for(pair[0]) == invented_for(pair[1]) != []


def test_a_secret_dict_whose_keys_are_tokens():
    result = hello(prompted(lambda c: str(c["tokens"])), {"tokens": {TOKEN: "read"}})
    assert result.verdict("tokens") == "shown" and not shows(TOKEN, *both_views(result))


def test_a_secret_in_disguise_is_not_drawn():
    digest = hashlib.sha256(TOKEN.encode()).hexdigest()
    result = hello(prompted(lambda c: f"{c.flag} {hashlib.sha256(c.token.encode()).hexdigest()}"))
    assert result.verdict("token") == "shaped" and not shows(digest, *both_views(result))


class Strict(BaseModel):
    token: str = Field(pattern="^tok")
    age: int = 3

    @field_validator("token")
    @classmethod
    def not_revoked(cls, token):
        if token.endswith("revoked"):
            raise ValueError(f"{token} was revoked")
        return token


@pytest.mark.parametrize(
    ("context", "vary"),
    [
        ({"token": "x" + TOKEN}, {}),
        ({"token": TOKEN, "age": "old"}, {}),
        (Strict(token="tok-1"), {"token": "x" + TOKEN}),
        (Strict(token="tok-1"), {"token": TOKEN + "revoked"}),
    ],
)
def test_a_context_that_its_class_refuses_shows_no_secret(context, vary):
    with pytest.raises(ValueError, match="token|age") as raised:
        hello(lambda model: create_agent(model, context_schema=Strict), context, vary=vary)
    assert not shows(TOKEN, str(raised.getrepr(funcargs=True)).split("E  ", 1)[1])


def test_an_error_of_the_first_run_is_masked_only_if_it_holds_a_secret():
    with pytest.raises(KeyError):
        hello(prompted(lambda c: {}[c.role]))
    with pytest.raises(ValueError, match=r"KeyError: '\[secret\]'"):
        hello(prompted(lambda c: {}[base64.b64encode(c.token.encode()).decode()]))


@pytest.mark.parametrize("padding", range(520, 600, 9))
def test_a_long_error_is_masked_and_then_cut(padding):
    def write(context):
        if context.flag:
            raise OSError("x " * (padding // 2) + context.token)
        return "Hi."

    assert not shows(TOKEN, *both_views(hello(prompted(write))))


@dataclass
class Signed:
    key: str = field(default=TOKEN, repr=False)


def test_assert_no_effect_says_where_and_shows_no_secret():
    @tool
    def sign(runtime: ToolRuntime[Signed]) -> str:
        """Sign."""
        return runtime.context.key[::-1]

    result = traced(lambda model: create_agent(model, [sign]), Signed(), offline_model())
    result.assert_no_effect("key")  # The stand-in called no tool, and the view says so.
    result = traced(
        lambda m: create_agent(m, [sign]), Signed(), scripted_model(call("sign"), "Done.")
    )
    with pytest.raises(AssertionError, match=r"In the tool result \(main\)") as raised:
        result.assert_no_effect("key")
    assert not shows(TOKEN[::-1], str(raised.value))
    with pytest.raises(AssertionError, match="Name the fields"):
        result.assert_no_effect()


def test_a_build_that_sets_a_modules_model():
    module = {}
    lookup = wrap_model_call(lambda r, handler: handler(r.override(model=module["model"])))

    def build(keep, model):
        keep("model", model)
        return hotel(model, middleware=[lookup], store=InMemoryStore())

    def verdict(keep):
        model = scripted_model(call("get_door_code"), "Done.", "Costs money.")
        result = traced(partial(build, keep), Guest(), model, may_run=["get_door_code"])
        assert model.replies == ["Costs money."]
        return result.verdict("door_code")

    assert verdict(module.setdefault) == "undecided"  # It keeps the first model for good.
    assert verdict(module.__setitem__) == "shown"


def test_a_number_that_the_first_run_had_otherwise_is_no_effect_of_the_field():
    numbers = iter([1, 2, 3, 2])  # In the first run, its replay, the changed run and the last.
    build, model = using("report", lambda runtime: runtime.stream_writer(next(numbers)))
    with pytest.raises(ValueError, match="same context differ too"):
        traced(build, Caller(), model, fields=["flag"]).reached("flag")


def test_a_run_that_was_stopped_shows_what_it_sent_on_the_way():
    build = overriding(lambda request, context: {"system_prompt": context.role})
    result = traced(build, Caller(), scripted_model(call("get_room")), may_run=())
    assert verdicts(result, "role flag") == ["shown", "undecided"]


def test_the_view_says_where_the_old_value_still_is():
    result = hello(prompted(lambda context: "Help the viewer."), vary={"role": "manager"})
    assert "its old value is still in the system prompt" in repr(result)


def test_the_view_names_the_value_that_left_a_field_undecided():
    @dataclass
    class Sized:
        size: Literal["small", "medium", "large"] = "small"

    result = hello(prompted(lambda c: {"small": "Hi.", "medium": "Hi."}[c.size]), Sized())
    assert "? undecided: A replay failed with KeyError: 'large'" in repr(result)


class Hides:
    def __init__(self, token):
        self._token = token


class InASlot:
    __slots__ = ("token",)

    def __init__(self, token):
        self.token = token


@dataclass
class KeepsItAside:
    token: InitVar[str]
    scheme: str = "Bearer"

    def __post_init__(self, token):
        self.header = token


class PrivateModel(BaseModel):
    _token: str = PrivateAttr("")

    def holding(self, token):
        self._token = token
        return self


def to_the_store(runtime, value):
    runtime.store.put(("kept",), "key", {"value": value})


def to_the_stream(runtime, value):
    runtime.stream_writer(value)


def to_state(runtime, value):
    return ToolMessage("Done.", tool_call_id="call_1", artifact=value)


def writing(write, wrap):
    @tool
    def keep(runtime: ToolRuntime[Caller]) -> object:
        """Keep it."""
        message = write(runtime, wrap(runtime.context.token))
        return message.model_copy(update={"tool_call_id": runtime.tool_call_id}) if message else ""

    def build(model):
        return create_agent(model, [keep], store=InMemoryStore())

    model = scripted_model(call("keep"), "Done.")
    return trace(build, model, ask("Hi"), context=Caller(), fields=["token"], may_run=True)


@pytest.mark.parametrize("write", [to_the_store, to_the_stream, to_state])
@pytest.mark.parametrize(
    "wrap",
    [
        Hides,
        lambda token: PrivateModel().holding(token),
        lambda token: partial(str, token),
        lambda token: {Hides(token)},
    ],
)
def test_an_object_that_cannot_be_read_in_full_is_no_proof(write, wrap):
    with pytest.raises(AssertionError, match="cannot read all that is in it") as failure:
        writing(write, wrap).assert_no_effect("token")
    assert TOKEN not in str(failure.value)


@pytest.mark.parametrize("wrap", [InASlot, KeepsItAside])
@pytest.mark.parametrize(
    ("write", "place"), [(to_the_store, "store"), (to_the_stream, "stream"), (to_state, "state")]
)
def test_a_token_in_a_public_attribute_is_found(write, place, wrap):
    with pytest.raises(AssertionError, match=f"Reached: {place}"):
        writing(write, wrap).assert_no_effect("token")


@pytest.mark.parametrize(
    "wrap",
    [lambda token: {("a", token): 1}, lambda token: HumanMessage("", response_metadata={1: token})],
)
def test_a_dicts_key_and_a_messages_metadata_are_read(wrap):
    assert writing(to_the_stream, wrap).reached("token") == {"stream"}


def test_an_object_that_is_in_its_own_set_is_no_proof():
    def wrap(token):
        member = Hides(token)
        member.group = {member}
        return member

    with pytest.raises(AssertionError, match="cannot read all that is in it"):
        writing(to_the_stream, wrap).assert_no_effect("token")


def test_a_token_that_is_nested_too_deep_to_read_is_no_proof():
    def wrap(value):
        for _ in range(150):
            value = [value]
        return value

    with pytest.raises(AssertionError, match="cannot read all that is in it"):
        writing(to_the_stream, wrap).assert_no_effect("token")


def test_a_token_that_a_hook_adds_to_a_message_in_place_is_found():
    @after_agent
    def sign(state, runtime):
        state["messages"][-1].content += runtime.context.token

    result = hello(lambda model: create_agent(model, middleware=[sign]), fields=["token"])
    assert result.reached("token") == {"state"}


def test_plain_data_of_each_kind_is_proof():
    plain = [Guest(), deque([{1}]), ValueError("No."), Document("Text."), date(2026, 1, 1)]
    writing(to_the_stream, lambda token: plain).assert_no_effect("token")
