"""Putting a run on the screen, in a notebook or in a terminal."""

import sys
from typing import Any

from .language import _
from .run import watch
from .upstream import conventions


def notebook_kernel() -> Any:
    """The Jupyter kernel that this code runs in, or None in a script or a terminal."""
    ipython = sys.modules.get("IPython")
    return getattr(ipython and ipython.get_ipython(), "kernel", None)


def invoke_and_pretty_print(agent: Any, input: Any, **kwargs: Any) -> Any:
    """Call `agent.invoke(input, **kwargs)`, show the run, and return the agent's result.

    In a notebook, write `result = invoke_and_pretty_print(...)`, or the result is shown too.
    If the agent raises, the run so far is shown, and then the exception passes on.
    """
    if isinstance(input, str) and conventions.takes_messages(agent):
        raise TypeError(
            _(
                'An agent takes a dict, not text: {"messages": [{"role": "user", "content": '
                '"..."}]}.'
            )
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
