"""What `isolation()` found, put into words with the secrets masked."""

from dataclasses import dataclass, field

from modelsaw.difference import Excerpt, excerpts
from modelsaw.experiments.isolation.judging import Difference, Findings
from modelsaw.experiments.isolation.trials import Trial
from modelsaw.experiments.survey.attempts import Ending
from modelsaw.experiments.survey.search import Survey
from modelsaw.fields import Field
from modelsaw.language import N_, _
from modelsaw.notes import PART_NAMES
from modelsaw.permission import Permission
from modelsaw.secrets import Secrets

MAX_LINE = 600
WHAT_HAPPENED = {
    Trial.ALONE: N_(
        "A value of {other} reached {user}, in {where}, even with no other user present."
    ),
    Trial.DATA: N_("The data of {other} changed what {user} was sent, in {where}."),
    Trial.EARLIER: N_("An earlier call by {other} changed what {user} was sent, in {where}."),
    Trial.OVERLAP: N_("An overlapping call by {other} changed what {user} was sent, in {where}."),
}
ADVICE = {
    Trial.ALONE: N_("Look for something that outlives build, such as a cache at module level."),
    Trial.DATA: N_("Filter every lookup and count by the user in runtime.context."),
    Trial.EARLIER: N_(
        "Put the user from runtime.context in every write, namespace, thread id and cache key."
    ),
    Trial.OVERLAP: N_(
        "Read the user from runtime.context where it is needed. Do not keep it on a middleware "
        "or on a shared client."
    ),
}


@dataclass(frozen=True)
class Leak:
    """Something that a user's model was sent because of the other user. Secrets are masked."""

    user: int  # The index in `users` of the user who received the leak.
    agent: str
    tool: str | None  # The tool whose reply changed. None if another part of the request did.
    part: str
    trial: str  # The trial that found it. Like `part`, it is in the reader's language.
    caused_by: str | None  # The other user's tool, if one call to it was enough.
    before: str
    after: str
    sentence: str = field(repr=False)
    advice: str = field(repr=False)
    excerpts: tuple[Excerpt, Excerpt] = field(repr=False)


@dataclass(frozen=True)
class Result:
    users: list[str]
    leaks: list[Leak]
    tools: list[str]
    unproven: dict[str, str]  # Each unproven tool, with the reason.
    not_entered: dict[str, str]
    undecided: list[str]  # Reasons for doubt that are not about one particular tool.


def result_of(
    findings: Findings,
    surveys: list[Survey],
    fields: list[list[Field]],
    permission: Permission,
    secrets: Secrets,
) -> Result:
    users = [secrets.mask(name) for name in _names_of(fields)]
    in_order = sorted(findings.leaks.values(), key=lambda each: each.trial is Trial.ALONE)
    leaks = [_leak(each, users, secrets) for each in in_order]
    tools = list(dict.fromkeys(tool for each in surveys for _agent, tool in each.results))
    leaking = {leak.tool for leak in leaks}
    reasons = {tool: _why_unproven(tool, findings, surveys, permission) for tool in tools}
    return Result(
        users,
        leaks,
        tools,
        {t: secrets.mask(why, MAX_LINE) for t, why in reasons.items() if why and t not in leaking},
        {n: secrets.mask(why, MAX_LINE) for each in surveys for n, why in each.closed.items()},
        [secrets.mask(text, MAX_LINE) for text in _undecided(findings, tools)],
    )


def _undecided(findings: Findings, tools: list[str]) -> list[str]:
    """The reasons for doubt that are not about one particular tool."""
    undecided = list(findings.obstacles)
    if findings.had_nothing_to_leak and not tools:
        undecided.append(
            _(
                "Both users' models were sent the same, even without their own data, so a leak "
                "could not have shown. Let build make test data for the users that it is given, "
                "and for no others."
            )
        )
    for each in findings.unsure.values():
        if each.tool not in tools and each.key not in findings.leaks:
            text = _("{where} differs from run to run by itself. Give what is random a seed.")
            undecided.append(text.format(where=_where(each)))
    return list(dict.fromkeys(undecided))


def _names_of(fields: list[list[Field]]) -> list[str]:
    """A label for each user, made from the first fields in which the two differ."""
    names = []
    for number, own in enumerate(fields):
        telling = [each for each in own if each not in fields[1 - number] and not each.secret]
        values = ", ".join(
            f"{each.name}={each.shown}" for each in telling[:2] if len(each.shown) < 40
        )
        names.append(f"users[{number}] ({values})" if values else f"users[{number}]")
    return names


def _part_name(difference: Difference) -> str:
    part = difference.change.before.part
    return _(PART_NAMES[part]) if part else _("final answer")


def _where(difference: Difference) -> str:
    if difference.tool:
        return _("the reply of {tool} ({agent})").format(
            tool=difference.tool, agent=difference.agent
        )
    return _("the {part} ({agent})").format(part=_part_name(difference), agent=difference.agent)


def _leak(difference: Difference, users: list[str], secrets: Secrets) -> Leak:
    user, other = users[difference.user], users[1 - difference.user]
    sentence = _(WHAT_HAPPENED[difference.trial]).format(
        user=user, other=other, where=_where(difference)
    )
    if difference.caused_by:
        sentence += _(" That call was to {tool}.").format(tool=difference.caused_by)
    return Leak(
        user=difference.user,
        agent=difference.agent,
        tool=difference.tool,
        part=_part_name(difference),
        trial=_(difference.trial.value),
        caused_by=difference.caused_by,
        before=secrets.mask(difference.change.before.text),
        after=secrets.mask(difference.change.after.text),
        sentence=secrets.mask(sentence),
        advice=_(ADVICE[difference.trial]),
        excerpts=excerpts(difference.change, secrets),
    )


def _why_unproven(
    tool: str, findings: Findings, surveys: list[Survey], permission: Permission
) -> str:
    results = [(a, r) for each in surveys for (a, t), r in each.results.items() if t == tool]
    needs = [name for _agent, result in results for name in result.needs]
    needs += [tool for each in surveys if tool in each.not_permitted]
    if needs:
        text = _("It was not run. If the agent has only test data, pass {argument}.")
        return text.format(argument=permission.argument_with(needs))
    if any(each.tool == tool for each in findings.unsure.values()):
        return _("Its reply differs from run to run by itself. Give what is random a seed.")
    unproven = [result for agent, result in results if (agent, tool) not in findings.proven]
    if not unproven:
        return ""
    if all(result.ending is Ending.BAD_ARGUMENTS for result in unproven):
        return _(
            'It refused its arguments. Give it others for each user, as in args={"get_order": '
            '[{"id": 1}, {"id": 2}]}.'
        )
    if all(result.ending is Ending.NOT_REACHED or not result.target for result in unproven):
        return _("No call of the scripted model reached it.")
    return _("Its reply stayed the same without the caller's own data.")
