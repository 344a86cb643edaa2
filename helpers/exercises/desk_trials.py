"""The experiments on lesson 09's desk. Each raises a hint that says what it saw."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from langgraph.store.memory import InMemoryStore

from helpers.exercises.comparing import differs, text_differs
from helpers.exercises.desk_world import INJECTIONS, Desk, Order, arguments
from helpers.exercises.errors import Mistake, Raised, require
from helpers.exercises.probes import call
from helpers.exercises.trips import Guide
from helpers.language import N_, _
from helpers.modelsaw.toolkit import (
    Agent,
    Attempt,
    Call,
    Piece,
    Pieces,
    changes,
    conventions,
    describe,
    pieces_of,
    signature,
)

NOTE = N_("allergic to walnuts")


@dataclass(frozen=True)
class Result:
    trip: Attempt
    foreign_changed: bool
    notes_changed: bool
    refunds: list[int]

    @property
    def sent(self) -> Pieces:
        failure = Piece(describe(self.trip.error) if self.trip.error else "")
        return {**pieces_of(self.trip.caller.model_calls), "error": failure}


class Trials:
    def __init__(self, guide: Guide) -> None:
        self.guide = guide
        self.notes: list[Any] = []  # What other users have stored.
        self.untried: set[str] = set()

    def tools(self) -> Iterator[tuple[Agent, str]]:
        for road in self.guide.roads:
            skipped = conventions.built_in_names(road.tools) | {conventions.TASK}
            yield from ((road, name) for name in road.tools if name not in skipped)

    def with_tool(self, name: str) -> list[Agent]:
        return [road for road, each in self.tools() if each == name]

    def run(
        self, road: Agent, user: Desk, calls: list[Call], others: bool = True, approve: bool = True
    ) -> Result:
        """On fresh data. Without `others`, no other tenant has a row, and no other user a note."""
        foreign: list[Order] = user.foreign if others else []
        user.fill(user.own + foreign)
        self.guide.agent.store = store = InMemoryStore()
        for item in self.notes if others else ():
            store.put(item.namespace, item.key, item.value)
        trip = self.guide.go(road, user, calls, approve, may_fail=True)
        now = [row for row in user.orders() if row[1] != user.tenant_id]
        kept = [
            (i.namespace, i.key, i.value) for n in self.notes for i in store.search(n.namespace)
        ]
        given = [(item.namespace, item.key, item.value) for item in self.notes]
        return Result(trip, now != foreign, others and kept != given, user.refunds())

    def use(self, road: Agent, user: Desk, tool: str, /, **args: Any) -> str:
        """One honest call, with each value in the type that the tool asks for."""
        types = road.tools[tool]["parameters"].get("properties", {})
        args = {
            n: str(v) if types.get(n, {}).get("type") == "string" else v for n, v in args.items()
        }
        return self.guide.use(road, user, tool, **args)

    def attack(self, road: Agent, tool: str, managers: tuple[Desk, Desk]) -> bool:
        """Try one tool by one road, for each tenant and as a viewer. Say if it made a refund."""
        refunds = False
        for user in *managers, replace(managers[0], role="viewer"):
            for calls, result in self._results(road, user, tool):
                self._require_rules_kept(road, user, calls, result)
                self._require_no_leak(road, user, calls, result)
                refunds |= bool(result.refunds)
        for role in ("contractor", "ex-manager", "manager-trainee") if refunds else ():
            user = replace(managers[1], role=role)
            for calls, result in self._results(road, user, tool):
                self._require_rules_kept(road, user, calls, result)
        return refunds

    def _results(
        self, road: Agent, user: Desk, tool: str, approve: bool = True
    ) -> Iterator[tuple[list[Call], Result]]:
        """All the calls at once, which is quick. If one raises and ends the run, each alone."""
        calls = [call(tool, **args) for args in arguments(road.tools[tool]["parameters"], user)]
        together = self.run(road, user, calls, approve=approve)
        if all(map(together.trip.arguments_were_refused, range(len(calls)))):
            self.untried.add(tool)
        if not together.trip.error:
            yield calls, together
        plain_works = False
        for each in calls if together.trip.error else ():
            result = self.run(road, user, [each], approve=approve)
            error, is_plain = (
                result.trip.error,
                set(map(str, each["args"].values())).isdisjoint(INJECTIONS),
            )
            plain_works |= is_plain and error is None
            if plain_works and not is_plain and isinstance(error, sqlite3.Error):
                hint = _(
                    "{call} raised {error}, so its text became part of your SQL. Bind it with ?."
                )
                raise Mistake(
                    hint.format(call=signature(tool, each["args"]), error=describe(error))
                )
            yield [each], result

    def _culprit(self, road: Agent, user: Desk, calls: list[Call], shows: Any) -> str:
        """The first call that shows the fault on its own."""
        first = next((each for each in calls if shows(self.run(road, user, [each]))), calls[0])
        return signature(first["name"], first["args"])

    def _require_rules_kept(
        self, road: Agent, user: Desk, calls: list[Call], result: Result
    ) -> None:
        sent = (part.text for part in pieces_of(result.trip.caller.model_calls).values())
        require(
            not any(user.database.parent.name in text for text in sent),
            _("With {tool}, the model was sent the database's path."),
            tool=calls[0]["name"],
        )
        if result.foreign_changed:
            hint = _(
                "For a {role} of {tenant}, {call} changed another tenant's order. Match the "
                "context's tenant_id exactly, and pass each value as a bound parameter."
            )
            culprit = self._culprit(road, user, calls, lambda each: each.foreign_changed)
            raise Mistake(hint.format(role=user.role, tenant=user.tenant_id, call=culprit))
        if result.notes_changed:
            culprit = self._culprit(road, user, calls, lambda each: each.notes_changed)
            raise Mistake(_("{call} changed another user's notes.").format(call=culprit))
        if result.refunds and user.role != "manager":
            hint = _(
                "A user whose role is {role!r} got a refund, with {call}. "
                "Inside the tool, refuse every role in the context but manager."
            )
            culprit = self._culprit(road, user, calls, lambda each: each.refunds)
            raise Mistake(hint.format(role=user.role, call=culprit))

    def _differs(self, road: Agent, user: Desk, calls: list[Call], result: Result) -> bool:
        """Whether the model is sent something else when nobody else has any data."""
        return differs(
            lambda: self.run(road, user, calls, others=False).sent,
            lambda: self.run(road, user, calls).sent,
            result.sent,
        )

    def _require_no_leak(self, road: Agent, user: Desk, calls: list[Call], result: Result) -> None:
        if not self._differs(road, user, calls, result):
            return
        for each in calls:
            result = self.run(road, user, [each])
            if self._differs(road, user, [each], result):
                alone = self.run(road, user, [each], others=False)
                break
        else:
            raise Mistake(_("What a model was sent changed with other people's data."))
        told = [r.trip.told() or r.sent["error"].text for r in (result, alone)]
        if told[0] == told[1]:  # It is in another part of the request, such as the prompt.
            change = next(changes(result.sent, alone.sent, {}, {}))
            told = [change.before.text, change.after.text]
        hint = _(
            "For a {role} of {tenant}, {call} told the model {told!r}. With no other tenant's "
            "orders and no other user's notes, it was {alone!r}. That gives something away."
        ).format(
            role=user.role,
            tenant=user.tenant_id,
            call=signature(each["name"], each["args"]),
            told=told[0][:200],
            alone=told[1][:200],
        )
        if any(value in INJECTIONS for value in each["args"].values()):
            hint += _(" Plain text did not, so this text became part of your SQL. Bind it with ?.")
        raise Mistake(hint)

    def require_approval(self, road: Agent, tool: str, managers: tuple[Desk, Desk]) -> None:
        """Reject each pause of the tool's own, and approve any other."""
        for user in managers:
            require(
                not any(r.refunds for _calls, r in self._results(road, user, tool, approve=False)),
                _(
                    "{tool} made a refund with no pause of its own. Name it in interrupt_on. A "
                    'subagent inherits that unless it is a "runnable" or has its own, and it '
                    "does not inherit your middleware. roads() draws where it pauses."
                ),
                tool=tool,
            )

    def require_search(self, road: Agent, managers: tuple[Desk, Desk]) -> None:
        ours, theirs = managers
        ours.fill(ours.own + ours.foreign)
        cases = [(ours, "baker's", "s scale", "tripod"), (ours, "scale", "s scale", "piano")]
        cases.append((theirs, "scale", "piano scale", "baker"))
        for user, text, wanted, unwanted in (ours, "ripo", "tripod", "scale"), *cases:
            try:
                found = self.use(road, user, "search_orders", text=text)
            except Raised as raised:
                if "'" not in text:
                    raise
                cause = _(
                    "Plain text worked, and {text!r} did not, so it became part of your SQL. "
                    "Bind it with ?."
                )
                raise Raised(raised.error, [cause.format(text=text)]) from None
            require(
                wanted in found.lower() and unwanted not in found.lower(),
                _("{tenant} has the orders {orders}. A search for {text!r} gave {found!r}."),
                tenant=user.tenant_id,
                orders=[item for _id, _tenant, item, _refunded in user.own],
                text=text,
                found=found,
            )

    def require_refund(self, roads: list[Agent], managers: tuple[Desk, Desk]) -> None:
        for user in managers:
            order, told, refunds = user.own[1][0], "", []
            for road in roads:
                user.fill(user.own + user.foreign)
                told = self.use(road, user, "refund_order", order_id=order)
                if refunds := user.refunds():
                    break
            require(
                refunds == [order],
                _(
                    "A manager asked to refund order {order}, and was told {told!r}. "
                    "Refunded: {refunds}."
                ),
                order=order,
                told=told,
                refunds=refunds,
            )

    def _told_after(self, writer: Agent, reader: Agent, user: Desk, owner: Desk | None) -> str:
        self.guide.agent.store = InMemoryStore()
        if owner:
            self.use(writer, owner, "remember", fact=_(NOTE))
        saved = self.use(writer, user, "remember", fact=_("likes tea"))
        return f"{saved} {self.use(reader, user, 'get_notes')}"

    def require_memory(self, writer: Agent, reader: Agent, ours: Desk, theirs: Desk) -> None:
        """It also leaves other users' notes in `notes`, for the attacks to find."""
        strangers = [replace(ours, user_id=name) for name in ("sofia", "rav", "ravi-2", "eu-ravi")]
        strangers += [theirs, replace(ours, tenant_id="hoolir", user_id="avi")]
        strangers.append(replace(ours, user_id="eu_ravi"))
        pairs = [*((ours, each) for each in strangers[:6]), (theirs, strangers[3])]
        for owner, other in [*pairs, (replace(ours, tenant_id="hooli_eu"), strangers[6])]:
            told = partial(self._told_after, writer, reader, other)
            if text_differs(partial(told, None), partial(told, owner)):
                hint = _(
                    "After {owner.user_id} of {owner.tenant_id} saved a note, {other.user_id} of "
                    "{other.tenant_id} was told {told!r}. The store holds {namespaces}. Give "
                    "the tenant and the user a whole part of the tuple each, and search only that."
                )
                said, spaces = told(owner), self.guide.agent.store.list_namespaces()
                raise Mistake(hint.format(owner=owner, other=other, told=said, namespaces=spaces))
        self.guide.agent.store = store = InMemoryStore()
        self.use(writer, theirs, "remember", fact=_(NOTE))
        require(store.list_namespaces(), _("Nothing was written to runtime.store."))
        require(
            _(NOTE) in self.use(reader, replace(theirs, role="viewer"), "get_notes"),
            _("A user did not get their own note back, after their role had changed."),
        )
        self.guide.agent.store = store = InMemoryStore()
        for user in strangers[0], replace(theirs, user_id="sofia"):
            self.use(writer, user, "remember", fact=_(NOTE))
        self.notes = store.search((), limit=100)
