"""Whether something that must not matter changes what a model is sent."""

from collections.abc import Callable

from helpers.modelsaw.toolkit import Piece, Pieces, changes

ROUNDS = 3


def differs(
    one: Callable[[], Pieces], other: Callable[[], Pieces], known: Pieces | None = None
) -> bool:
    """A clock, an id or a random reference is no difference: a real one is the same each time.

    `known` is a result of `other` that is already at hand.
    """
    earlier = one()
    if earlier == (other() if known is None else known):
        return False
    lasting: set[object] | None = None
    base = one()
    for _ in range(ROUNDS):
        theirs, later = other(), one()
        found = {
            (change.key, change.before.text[slice(*old)])
            for change in changes(base, theirs, earlier, later)
            for old, _new in change.spans
        }
        if not (lasting := set(found) if lasting is None else lasting & found):
            return False
        earlier, base = base, later
    return True


def text_differs(one: Callable[[], str], other: Callable[[], str]) -> bool:
    return differs(lambda: {"": Piece(one())}, lambda: {"": Piece(other())})
