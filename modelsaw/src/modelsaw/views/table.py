"""The table under a run: for each field of the context, whether its value was found."""

from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby

from ..findings.finder import searchable
from ..findings.search import Match, Search
from ..findings.secrets import Secrets
from ..language import _
from ..record.context import Field
from .words import PART_NAMES

INNER_ROWS = 12  # For the fields inside one nested record.


class Seen(Enum):
    """The answer in a field's row. The last three mean that a search could not decide."""

    YES = auto()
    NO = auto()
    TOO_SHORT = auto()
    NO_TEXT = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Row:
    """One field of the context."""

    name: str
    value: str
    seen: Seen | None
    where: str


def rows(search: Search, secrets: Secrets, most: int, is_whole: bool) -> list[Row]:
    found: dict[Field, list[Match]] = {field: [] for field in search.finders}
    for matches in search.matches.values():
        for each in matches:
            found[each.field].append(each)
    alike: dict[tuple[str, ...], list[str]] = {}
    for field in found:
        alike.setdefault(field.texts, []).append(field.name)

    def first(fields: list[Field], most: int) -> list[Field]:
        """As many as fit, in their order. Seen fields and secrets are the last to be left out."""
        if len(fields) <= most:
            return fields
        kept = set(sorted(fields, key=lambda f: (not found[f], not f.secrets))[:most])
        return [field for field in fields if field in kept]

    def row(field: Field) -> Row:
        twins = [name for name in alike[field.texts][:4] if name != field.name]
        seen, where = _answer(field, found[field], twins, search)
        if seen is Seen.NO and not is_whole:
            seen, where = Seen.UNKNOWN, _("not known: the record is incomplete")
        mask = secrets.mask
        return Row(mask(field.name, 100), mask(field.shown, 200), seen, mask(where, 400))

    groups = [list(group) for _top, group in groupby(found, lambda field: field.top)]
    share = max(1, min(INNER_ROWS, most // len(groups))) if groups else 0
    shown = first([field for group in groups for field in first(group, share)], most)
    table = [row(field) for field in shown]
    if left_out := found.keys() - set(shown):
        seen = len({field for field in left_out for each in found[field] if not each.inside})
        text = _("{fields:,} more fields are not shown. Of those, seen: {seen:,}")
        table.append(Row("...", "", None, text.format(fields=len(left_out), seen=seen)))
    return table


def _answer(field: Field, found: list[Match], twins: list[str], search: Search) -> tuple[Seen, str]:
    agents: dict[str, dict[str, None]] = {}
    for each in found:
        if not each.inside:
            agents.setdefault(_(PART_NAMES[each.part]), {})[each.agent] = None
    if agents:
        where = "; ".join(f"{part} ({', '.join(names)})" for part, names in agents.items())
        if twins:
            where += _("; not told apart from {fields}").format(fields=", ".join(twins))
        return Seen.YES, where
    if found and found[0].inside:
        return Seen.NO, _("not found, except inside {field}").format(field=found[0].inside.name)
    searched = field.secrets if field.secret else field.texts
    whole = len(searched) == len(field.texts) and all(map(searchable, searched))
    if not search.record.model_calls or (search.finders[field].needles and whole):
        return Seen.NO, _("not found")
    if field.texts:
        return Seen.TOO_SHORT, _("too short to search for")
    return Seen.NO_TEXT, _("has no text to search for")
