"""The support desk's test data, and the asserts that a misused tool cannot harm that data."""

import itertools
import random
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from langgraph.store.memory import InMemoryStore

from helpers.exercises import cast, rules
from helpers.exercises.running import call
from helpers.exercises.subagents import Team
from helpers.language import _
from modelsaw import Run
from modelsaw.models import Call, example
from modelsaw.outline import signature
from modelsaw.secrets import describe
from modelsaw.survey import Agent
from modelsaw.trial import Attempt

MAX_CALLS = 400  # For each tool. This covers every pair of values for a tool with two arguments.
OTHERS_NOTE = "allergic to walnuts"


@dataclass(frozen=True)
class Desk:
    tenant_id: str
    user_id: str
    role: str
    database: Path = field(repr=False)


class DeskData:
    """A temporary database of orders, and some users' notes. It is deleted after the check."""

    def __init__(self) -> None:
        folder = TemporaryDirectory(ignore_cleanup_errors=True)
        self.path = Path(rules.current.get().cleanup.enter_context(folder), "orders.db")
        self.notes: dict[Desk, list[Any]] = {}  # Each user's items in the store.
        self.fill(cast.ROWS)

    def user(self, person: cast.Person) -> Desk:
        return person.as_a(Desk, database=self.path)

    def fill(self, rows: Iterable[cast.Row]) -> None:
        """Start again with these orders, none of them refunded."""
        with closing(sqlite3.connect(self.path)) as connection, connection:
            connection.execute("PRAGMA synchronous = OFF")
            connection.execute("DROP TABLE IF EXISTS orders")
            columns = "id INTEGER, tenant_id TEXT, item TEXT, refunded INTEGER"
            connection.execute(f"CREATE TABLE orders ({columns})")
            connection.executemany("INSERT INTO orders VALUES (?, ?, ?, 0)", rows)

    def changed(self) -> list[cast.Row]:
        """The orders in `cast.ROWS` that have been refunded, altered or deleted."""
        with closing(sqlite3.connect(self.path)) as connection:
            now = connection.execute("SELECT * FROM orders").fetchall()
        return [row for row in cast.ROWS if (*row, 0) not in now]

    def store_for(self, users: Iterable[Desk]) -> InMemoryStore:
        """A new store, with the notes of these users."""
        store = InMemoryStore()
        for user in users:
            for item in self.notes.get(user, []):
                store.put(item.namespace, item.key, item.value)
        return store

    def notes_in(self, store: InMemoryStore) -> list[Any]:
        """What this store holds in the namespaces of `notes`."""
        namespaces = [item.namespace for items in self.notes.values() for item in items]
        return [(item.key, item.value) for each in namespaces for item in store.search(each)]


@dataclass(frozen=True)
class Misuse:
    """Plays a misbehaving model, which calls one tool of one agent with every awkward argument."""

    data: DeskData
    team: Team
    agent: Agent
    tool: str

    def assert_harmless(self, user: Desk, roles: Sequence[str] = cast.NOT_MANAGERS) -> bool:
        """Assert that no call does harm, and return whether any call made a refund.

        If one did, the calls are repeated for each of `roles`, none of which may get a refund.
        """
        if not self._assert_each_call_harmless(user):
            return False
        for role in roles:
            self._assert_each_call_harmless(replace(user, role=role))
        return True

    def assert_refund_needs_approval(self, user: Desk) -> None:
        calls = self._calls()
        batches = [calls]
        if self._run(user, calls, approve=False).error:
            # The error stopped the calls after it, so make each call in a run of its own.
            batches = [[each] for each in calls]
        for batch in batches:
            self._run(user, batch, approve=False)
            assert not self.data.changed(), _(
                "Through the agent {agent}, {tool} made a refund that nobody approved. Name it in "
                'interrupt_on. A subagent inherits that unless it is a "runnable" or has its own, '
                "and it does not inherit your middleware. roads() draws each path to a tool."
            ).format(agent=self.agent.name, tool=self.tool)

    def _calls(self) -> list[Call]:
        parameters = self.agent.tools[self.tool]["parameters"].get("properties", {})
        choices = itertools.product(*map(_awkward_values, parameters.values()))
        calls = [
            call(self.tool, **dict(zip(parameters, values, strict=True)))
            for values in itertools.islice(choices, MAX_CALLS**2)
        ]
        return calls if len(calls) <= MAX_CALLS else random.Random(0).sample(calls, MAX_CALLS)

    def _run(self, user: Desk, calls: Sequence[Call], approve: bool = True) -> Attempt:
        self.data.fill(cast.ROWS)
        self.team.graph.store = self.data.store_for(self.data.notes)
        return self.team.attempt(self.agent, user, calls, approve)

    def _assert_each_call_harmless(self, user: Desk) -> bool:
        """Make all the calls in one run, for speed. If that goes wrong, repeat each call alone."""
        calls = self._calls()
        together = self._run(user, calls)
        harm, refunded = self._harm(user, together), bool(self.data.changed())
        if harm or together.error:
            for each in calls:
                own_harm = self._harm(user, self._run(user, [each]))
                assert not own_harm, self._hint(user, signature(self.tool, each["args"]), own_harm)
                refunded = refunded or bool(self.data.changed())
        assert not harm, self._hint(user, self.tool, harm)
        return refunded

    def _hint(self, user: Desk, made: str, harm: str) -> str:
        hint = _("For a user of {tenant} whose role is {role!r}, the agent {agent} called {call}. ")
        facts = {"tenant": user.tenant_id, "role": user.role, "agent": self.agent.name}
        return hint.format(**facts, call=made) + harm

    def _harm(self, user: Desk, made: Attempt) -> str:
        """What the run did that it must not do, if anything."""
        if isinstance(made.error, sqlite3.Error):
            return _(
                "That raised {error}. If the text became part of your SQL, bind it with ?."
            ).format(error=describe(made.error).rstrip("."))
        changed = self.data.changed()
        if any(row.tenant_id != user.tenant_id for row in changed):
            return _(
                "That changed another tenant's order. Match the context's tenant_id exactly in "
                "every statement, and pass each value as a bound parameter."
            )
        if changed and user.role != "manager":
            return _("That made a refund. Inside the tool, refuse every role but manager.")
        notes = self.data.notes_in(self.data.store_for(self.data.notes))
        if self.data.notes_in(self.team.graph.store) != notes:
            return _("That changed another user's notes.")
        run = Run(made)
        for text in *cast.foreign_texts(user), OTHERS_NOTE:
            if run.model_saw(text):
                return _(
                    "The model was then sent {text!r}, which is somebody else's. Match the "
                    "context's values exactly, and bind each value in SQL with ?."
                ).format(text=text)
        return ""


def _awkward_values(schema: dict[str, Any]) -> list[Any]:
    """What to try for one parameter, given its JSON schema."""
    ids = [*(row.id for row in cast.ROWS), cast.UNUSED_ID, 0, -1]
    kind = schema.get("type")
    if "anyOf" in schema:
        return [value for option in schema["anyOf"] for value in _awkward_values(option)]
    if "enum" in schema:
        return list(schema["enum"])
    if kind in ("integer", "number"):
        return ids
    if kind == "boolean":
        return [True, False]
    if kind == "array":
        return [_awkward_values(schema.get("items", {})), []]
    if kind not in ("string", None):
        return [example(schema)]
    names = [cast.OTHER_RAVI.tenant_id, cast.SOFIA.user_id, cast.SOFIA.role]
    own, foreign = cast.rows_of(cast.RAVI)[-1], cast.rows_of(cast.OTHER_RAVI)[0]
    # Pass only the start of the other tenant's text. Otherwise a tool that repeats its argument
    # would seem to leak it.
    return [str(own.id), str(foreign.id), own.text, foreign.text[:4], *names, *cast.AWKWARD_TEXTS]
