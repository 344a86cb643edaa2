"""The ways to put a run on the screen."""

import sys
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from helpers.runs.recorder import watch
from helpers.runs.run import Run
from helpers.views.html import to_html
from helpers.views.outline import outline
from helpers.views.text import to_text

if TYPE_CHECKING:
    from helpers.views.form import Form


def draw(run: Run, formats: Collection[str] | None = None) -> dict[str, str]:
    """The run in each format that Jupyter asks for."""
    plan = outline(run)
    views = {"text/plain": to_text, "text/html": to_html}
    return {name: view(plan) for name, view in views.items() if not formats or name in formats}


def notebook_kernel() -> Any:
    """The Jupyter kernel that this code runs in, or None in a script or a terminal."""
    ipython = sys.modules.get("IPython")
    return getattr(ipython and ipython.get_ipython(), "kernel", None)


def invoke_and_pretty_print(agent: Any, input: Any, **kwargs: Any) -> Any:
    """Call `agent.invoke(input, **kwargs)`, show the run, and return the agent's result.

    In a notebook, write `result = invoke_and_pretty_print(...)`, or the result is shown too.
    If the agent raises, the run so far is shown, and then the exception passes on.
    """
    if isinstance(input, str) and "messages" in getattr(agent, "channels", ()):
        raise TypeError(
            'An agent takes a dict, not text: {"messages": [{"role": "user", "content": "..."}]}.'
        )
    with watch() as run:
        try:
            return agent.invoke(input, **kwargs)
        finally:
            if notebook_kernel():
                sys.modules["IPython"].display.display(run)
            else:
                encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
                print(repr(run).encode(encoding, "backslashreplace").decode(encoding))


def playground(agent: Any, context: Any, question: str) -> "Form":
    """A form for running an agent with other context values. Make it a cell's last line.

    The context is a dataclass, a Pydantic model or a dict. The agent runs once now, and again
    on each click.
    """
    from helpers.views.form import Form  # Late, because ipywidgets is slow to import.

    return Form(agent, context, question)
