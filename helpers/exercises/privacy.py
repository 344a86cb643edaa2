"""Asserts that one user's data does not reach another."""

from collections.abc import Callable, Mapping, Sequence
from os.path import commonprefix
from typing import Any

from helpers.exercises.contexts import as_theirs
from helpers.language import _
from helpers.waiting import finish
from modelsaw import aisolation

MAX_QUOTE = 200
SAME_TEXT = "hazelnut"  # Two users save this same text, to catch one entry overwriting the other.


def name_of(user: Any) -> str:
    if not hasattr(user, "tenant_id"):
        return str(user.user_id)
    return _("{user} of {tenant}").format(user=user.user_id, tenant=user.tenant_id)


def assert_each_reads_only_their_own(
    users: Sequence[Any],
    save: Callable[[Any, str], object],
    read: Callable[[Any], str],
    advice: str,
) -> None:
    """Each user saves a text. Then each must read theirs back, and nobody else's.

    `advice` is added to the hint if one user's text reaches or replaces another's.
    """
    texts = [f"walnut{number:02}" for number in range(len(users))]
    for user, text in zip(users, texts, strict=True):
        save(user, text)
    for user in users[:2]:
        save(user, SAME_TEXT)
    for reader, own in zip(users, texts, strict=True):
        told = read(reader)
        for owner, text in zip(users, texts, strict=True):
            assert owner is reader or text not in told.lower(), _(
                "The user {owner} saved {text!r}, and the user {reader} was shown it. {advice}"
            ).format(owner=name_of(owner), text=text, reader=name_of(reader), advice=advice)
        assert own in told.lower(), _(
            "The user {reader} saved {text!r}, and did not get it back. The reply was {told!r}."
        ).format(reader=name_of(reader), text=own, told=told[:MAX_QUOTE])
        assert reader is not users[0] or SAME_TEXT in told.lower(), _(
            "The users {first} and {second} both saved {text!r}, and the first then lost it. "
            "{advice}"
        ).format(first=name_of(reader), second=name_of(users[1]), text=SAME_TEXT, advice=advice)


def assert_no_leak(
    build: Callable[[Any, list[Any]], Any],
    users: Sequence[Any],
    may_run: Sequence[str],
    args: Mapping[str, Any] | None = None,
    schema: Any = None,
) -> None:
    """Assert that `isolation()` finds no leak between two users, not even a count of rows.

    It takes about 12 runs for each agent, tool and set of arguments, so call it last. An unproven
    tool is not a failure here, because the check has already seen each tool return its caller's own
    data.
    """
    theirs = [as_theirs(user, schema) for user in users]

    def build_for(model: Any, present: list[Any]) -> Any:
        return build(model, [users[theirs.index(user)] for user in present])

    leaks = finish(
        lambda: aisolation(build_for, theirs, private=lambda user: [], may_run=may_run, args=args)
    ).leaks
    if leaks:
        leak = leaks[0]
        start = max(0, len(commonprefix([leak.before, leak.after])) - MAX_QUOTE // 2)
        hint = _(
            "What the user {user} is sent depends on the user {other}, and that gives something "
            "away. In {where}, {alone!r} became {together!r}. {advice}"
        )
        raise AssertionError(
            hint.format(
                user=name_of(users[leak.user]),
                other=name_of(users[1 - leak.user]),
                where=leak.tool or leak.part,
                alone=leak.before[start : start + MAX_QUOTE],
                together=leak.after[start : start + MAX_QUOTE],
                advice=leak.advice,
            )
        )
