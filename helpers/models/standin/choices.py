"""Rule 1: which tool or subagent each part of a request asks for."""

import re
from dataclasses import dataclass
from typing import Any

from helpers.models.standin.words import clauses, is_chinese, names, words
from modelsaw import upstream


@dataclass(frozen=True)
class Option:
    """A tool, or a subagent, which has no schema and is reached through the `task` tool."""

    name: str
    description: str
    schema: dict[str, Any] | None
    only_by_name: bool = False


def options(tools: list[dict[str, Any]]) -> list[Option]:
    # What deepagents adds has long descriptions, which would match almost anything.
    built_in = upstream.built_in_names([tool["name"] for tool in tools])
    found = []
    for tool in tools:
        name, about, schema = tool["name"], tool.get("description", ""), tool.get("parameters", {})
        found += [
            Option(agent, job, None, agent == upstream.GENERAL_PURPOSE)
            for agent, job in upstream.subagents(tool).items()
        ] or [Option(name, about, schema, name in built_in)]
    return found


def score(request: str, asked: set[str], option: Option) -> float:
    """How well an option fits. Zero means not at all."""
    # A name that is one everyday word may be in the request by chance, so it earns no bonus.
    named = names(request, option.name)
    bonus = 100 if named and (option.schema is None or not option.name.isalpha()) else 0
    if option.only_by_name:
        return bonus + 0.1 if named else 0
    title = words(option.name)
    if is_chinese(option.description):
        # The tool's name is in English, so the words of its Chinese description count as its name.
        title |= {word for word in words(option.description) if is_chinese(word)}
        # A one-character word, such as 住 in 我住哪儿, matches any pair that contains it.
        asked = asked | {pair for pair in title if not asked & title and asked & set(pair)}
    in_name, in_description = asked & title, asked & words(option.description) - title
    # One shared word in a description is a coincidence, unless the request says little else.
    if not (named or in_name or len(in_description) >= min(2, max(1, len(asked) / 3))):
        return 0
    return bonus + 3 * len(in_name) + len(in_description) + 1 / (2 + len(title - asked))


def choose(request: str, offered: list[Option]) -> list[tuple[Option, str]]:
    """The best option for each part of the request, with that part's text."""
    chosen: list[tuple[Option, str]] = []
    preamble = ""
    for clause in clauses(request):
        asked = words(clause)
        fit, best = max(
            ((score(clause, asked, option), option) for option in offered),
            key=lambda pair: pair[0],
            default=(0, None),
        )
        # A clause that asks for nothing new belongs to the clause before it, as in "add 3 and 4".
        goes_on = chosen and best is chosen[-1][0] and (fit < 3 or best.schema is None)
        if best and fit and not goes_on:
            chosen.append((best, preamble + clause))
            preamble = ""
        elif chosen:
            chosen[-1] = (chosen[-1][0], chosen[-1][1] + clause)
        else:
            preamble += clause
    return [(option, re.sub(r"^(\s|and\b|then\b)+|[\s,;]+$", "", part)) for option, part in chosen]
