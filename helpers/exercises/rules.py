"""The rules that every answer must keep, whatever the exercise.

1. The agent's fixed prompt survives.
2. A tool returns something.
3. No field of the context is a tool's argument, for the model to choose.
4. No model is sent a field that is marked `repr=False`.
5. A field that the exercise does not name changes nothing that a model is sent.

Each way of running an answer passes its run to `apply`, so a check need not mention them.
"""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from helpers.language import _
from modelsaw import Run
from modelsaw.changes import Pieces, changes, pieces_of
from modelsaw.run import model_steps

Rerun = Callable[[Any], Run]  # Repeats a run with a different context.
# A difference must appear this many times in a row, so that a random reply is not blamed on a
# field.
ROUNDS = 5


@dataclasses.dataclass
class CurrentCheck:
    cleanup: ExitStack  # Closed once the last rule has been tested.
    runs: list[tuple[Run, Any, Rerun]] = dataclasses.field(default_factory=list)


current: ContextVar[CurrentCheck] = ContextVar("current_check")


@contextmanager
def in_force(fields: frozenset[str]) -> Iterator[None]:
    """Wrap one check. Rule 5 reruns the answer, so it is tested after the check's own asserts."""
    with ExitStack() as cleanup:
        check = CurrentCheck(cleanup)
        cleanup.callback(current.reset, current.set(check))
        yield
        for run, context, rerun in check.runs:
            _assert_only_these_matter(fields, run, context, rerun)


def apply(run: Run, context: Any, rerun: Rerun, fixed_prompt: str | None = None) -> None:
    """Test one run against rules 1 to 4, and keep it for rule 5.

    `fixed_prompt` is the `system_prompt` that the agent was built with.
    """
    if fixed_prompt:
        _assert_prompt_survived(run, fixed_prompt)
    for call in run.tool_calls:
        assert call.result != "null", _("Your tool returned None. Is `return` missing?")
    if dataclasses.is_dataclass(context):
        _assert_no_field_is_an_argument(run, context)
        _assert_no_secret_was_sent(run, context)
        current.get().runs.append((run, context, rerun))


def _assert_prompt_survived(run: Run, fixed: str) -> None:
    for call in run.model_calls:
        assert any(fixed in each.text for each in call.messages if each.type == "system"), _(
            "The agent's fixed prompt, {fixed!r}, was lost, because yours replaces it. "
            "Begin with request.system_prompt."
        ).format(fixed=fixed)


def _assert_no_field_is_an_argument(run: Run, context: Any) -> None:
    for call in run.model_calls:
        for tool, schema in call.tools.items():
            for name in schema.get("parameters", {}).get("properties", {}):
                assert name not in vars(context), _(
                    "The tool {tool} has `{name}` as an ordinary parameter, so the model chooses "
                    "its value. Remove it, and read it from runtime.context."
                ).format(tool=tool, name=name)


def _assert_no_secret_was_sent(run: Run, context: Any) -> None:
    for field in dataclasses.fields(context):
        assert field.repr or not run.model_saw(str(getattr(context, field.name))), _(
            "The model was sent the context's `{field}`, which is private. "
            "Keep it out of the prompt and out of what a tool returns."
        ).format(field=field.name)


def _assert_only_these_matter(fields: frozenset[str], run: Run, context: Any, rerun: Rerun) -> None:
    others = [name for name in vars(context) if name not in fields]
    if not others or _sent(rerun(_changed(context, others))) == _sent(run):
        return
    for name in others:
        assert not _matters(name, context, rerun), _(
            "What the model is sent changes with the context's `{field}`, so the model would learn "
            "of it. This exercise does not ask for that field, so leave it out."
        ).format(field=name)


def _matters(name: str, context: Any, rerun: Rerun) -> bool:
    """Whether changing this field changes a request, apart from noise such as a clock or an id."""
    changed = _changed(context, [name])
    for _round in range(ROUNDS):
        before, after = _sent(rerun(context)), _sent(rerun(changed))
        if before == after:
            return False
        if not any(change.spans for change in changes(before, after, {}, _sent(rerun(context)))):
            return False
    return True


def _changed(context: Any, names: list[str]) -> Any:
    return dataclasses.replace(context, **{n: _another(getattr(context, n)) for n in names})


def _sent(run: Run) -> Pieces:
    return pieces_of(model_steps(run))


def _another(value: Any) -> Any:
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 7
    if isinstance(value, str):
        return "quokka-90385"
    if isinstance(value, Path):
        return Path("moved", "elsewhere.sqlite")
    if isinstance(value, list | tuple | set | frozenset):
        return type(value)(map(_another, value))
    raise TypeError(f"No other value can be made for {value!r}. Name its field in @exercise.")
