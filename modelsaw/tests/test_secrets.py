"""A view is saved in the notebook and printed in CI's log, so no secret may be in one."""

import base64
import html
from dataclasses import dataclass, field

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain.agents import create_agent
from pydantic import BaseModel, PostgresDsn, PrivateAttr, Secret

from helpers import offline_model, watch
from modelsaw.secrets import Secrets, describe
from tests.support.agents import ask, both_views

VALUE = "k9Qx27LmPw"


def shown(context, prompt="Hi.", config=None, **options):
    with watch(**options) as run:
        agent = create_agent(offline_model(), system_prompt=prompt)
        agent.invoke(ask("Hi."), config, context=context)
    return run


def is_masked(run, text=VALUE):
    return all(text not in view for view in both_views(run))


NAMES = """secret_key private_key authorization Authorization password db_passwd mysql_pwd
    credentials cookie sessionid x-api-key apiKey OPENAI_KEY aws_access_key_id auth csrftoken
    password_hash refresh_tokens token2 signature secret_key_base jwt"""


@pytest.mark.parametrize("name", NAMES.split())
def test_a_secret_is_known_by_its_name_whatever_its_type_or_depth(name):
    for value in VALUE, VALUE.encode(), [VALUE], {"inner": VALUE}:
        assert is_masked(shown({name: value}))
        run = shown({"a": {"b": {"c": [{"d": {name: value}}]}}}, f"Use {VALUE}")
        assert is_masked(run) and "The secret field a.b.c reached" in run.notes[0]


def test_a_number_can_be_a_password_and_a_count_is_none():
    context = {"password": 918273, "max_tokens": 4096, "token_limit": 8192, "has_password": True}
    context |= {"author": "Austen", "sort_key": "price", "auth_provider": "okta"}
    text = repr(shown(context | {"session_id": "talk-1"}))
    assert "918273" not in text and text.count("[secret]") == 1


@pytest.mark.parametrize(
    "url",
    [
        f"postgresql://app:{VALUE}@db.internal/shop",
        f"redis://:{VALUE}@cache",
        PostgresDsn(f"postgresql://app:{VALUE}@db.internal/shop"),
        f"https://hooks.example/in?team=7&token={VALUE}",
        f"host=db password={VALUE} user=app",
    ],
    ids=str,
)
def test_a_password_inside_an_address_is_masked_and_the_rest_is_shown(url):
    assert is_masked(shown({"database": url})) and shown({"database": url}).notes == []
    run = shown({"database": url}, f"Could not reach {url}")
    assert is_masked(run) and "database" in run.notes[0]
    assert str(url).replace(VALUE, "[secret]") in repr(run)


@given(
    st.text(st.characters(min_codepoint=33, max_codepoint=0x4FF, categories="LNPS"), min_size=8),
    st.binary(max_size=7),
    st.binary(max_size=4),
    st.sampled_from([base64.b64encode, base64.urlsafe_b64encode, base64.b16encode]),
)
def test_an_encoded_secret_is_found_whatever_surrounds_it(secret, before, after, encode):
    header = encode(before + secret.encode() + after).decode()
    run = shown({"token": secret}, f"Basic {header}")
    assert run.model_saw(secret) and run.notes and is_masked(run, header[:-2])


def test_a_secret_is_found_in_html_and_in_base64_that_was_cut():
    assert shown({"token": "a<b>&c1"}, html.escape("a<b>&c1")).notes
    cut = base64.b64encode(b"bob:" + VALUE.encode() * 4)[:30].decode()
    assert is_masked(shown({"token": VALUE * 4}, cut), cut[10:])


class Login:
    def __init__(self):
        self._value = VALUE


class Slotted:
    __slots__ = ("value", "unset")

    def __init__(self):
        self.value = VALUE


class Client:
    def __init__(self, **attributes):
        vars(self).update(attributes)


@dataclass
class Holder:
    hidden: object = field(default=None, repr=False)
    plain: object = None


@dataclass
class Derived:
    user: str = "ann"

    def __post_init__(self):
        self._api_token = VALUE


class WithPrivate(BaseModel):
    user: str = "ann"
    _api_token: str = PrivateAttr(VALUE)


@pytest.mark.parametrize(
    "context",
    [
        Client(user="ann", _api_token=VALUE),
        Derived(),
        WithPrivate(),
        Holder(plain=[WithPrivate()]),
        Client(_bank=Client(_session=Client(_api_key=VALUE))),
        Holder(plain=httpx.Headers({"Authorization": VALUE})),
        Holder(plain=httpx.Client(headers={"Authorization": VALUE})),
        Holder(plain=httpx.Client(cookies={"visit": VALUE})),
        Holder(hidden=Login()),
        Holder(hidden=[Slotted()]),
        Holder(hidden={VALUE: "ann"}),
        Holder(hidden=Client(by_token={VALUE: "ann"})),
        Holder(plain=Secret({VALUE: "ann"})),
        Holder(plain=Client(api_key=VALUE)),
        Holder(plain=Client(bank=Client(session=Client(headers={"Authorization": VALUE})))),
        Holder(plain=Client(url=f"mysql://app:{VALUE}@db")),
    ],
)
def test_a_secret_in_an_object_or_as_a_key_is_masked_and_noted(context):
    run = shown(context, f"Use {VALUE}")
    assert is_masked(run) and "reached the model" in run.notes[0]


def test_the_names_in_a_secret_dict_and_a_clients_other_attributes_are_no_secret():
    context = Holder({"username": "a", "x-api-key": VALUE}, Client(region="frankfurt"))
    assert shown(context, "Ask for a username and an x-api-key in frankfurt.").notes == []


@pytest.mark.parametrize("held", [{"pin": "48213"}, ["48213"], Client(pin="48213"), {"pin": 48213}])
def test_a_short_value_inside_a_secret_is_masked_as_a_whole_word(held):
    run = shown({"credentials": held}, "The pin is 48213, for order 9482130.")
    assert "The pin is [secret], for order 9482130." in repr(run) and run.notes


def test_a_client_that_is_kept_from_printing_makes_no_ordinary_word_a_secret():
    assert shown(Holder(hidden=httpx.Client()), "Write 20 or 5.0 in utf-8, as */*.").notes == []


@pytest.mark.parametrize("cut", [0, 5, 13])
def test_a_part_of_a_secret_is_masked_beside_the_whole_of_it(cut):
    secret = "k7Qp2Zx9Lm4Vb8Nc3Rt6Yw1Hs5Df0Gj"
    part = secret[cut : cut + 16]
    masked = Secrets([secret]).mask(f"{part}{secret}{part}, {part[:15]}, {secret} {part}")
    assert masked == f"[secret], {part[:15]}, [secret] [secret]"


def test_a_part_of_an_encoding_is_masked_from_a_secret_of_sixteen_characters():
    secret = "k7Qp2Zx9Lm4Vb8Nc"
    assert Secrets([secret]).mask(secret.encode().hex()[:20]) == "[secret]"


def test_a_long_text_keeps_its_start():
    assert Secrets(["hunter-22"]).mask("Use hunter-22 now", 8).startswith("Use [secret] ... (")


def test_an_error_is_described_by_its_class_and_its_text():
    assert [describe(ValueError(text)) for text in ("No.", "")] == ["ValueError: No.", "ValueError"]


def test_a_failed_assert_seen_masks_a_secret_that_quoting_would_disguise():
    run = shown({"password": "it's-my-pw9"})
    with pytest.raises(AssertionError, match="secret") as failure:
        run.assert_seen("""{"password": "it's-my-pw9"}""")
    assert "my-pw9" not in str(failure.value)


def test_a_secret_that_is_renewed_later_stays_masked_in_a_run_with_no_steps():
    @dataclass
    class Caller:
        token: str

    caller = Caller(VALUE)
    with watch() as run:
        agent = create_agent(offline_model())
        agent.invoke(ask(f"Use {VALUE}."), context=caller, interrupt_before=["model"])
    caller.token = "renewed"
    assert is_masked(run) and "Use [secret]." in repr(run)


def test_the_table_does_not_tell_which_value_is_a_part_of_a_secret():
    run = shown({"user": "alice", "token": f"alice-{VALUE}"}, f"Use alice-{VALUE}.")
    assert "user = 'alice'  ->  not found" in repr(run)
    assert "token = [secret]  ->  SEEN" in repr(run)
