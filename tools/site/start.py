"""What Python runs in the browser before a lesson's first cell."""

import os
from importlib import import_module, reload
from importlib.util import find_spec

os.environ["COURSE_MODEL"] = "recorded"
import_module("no_threads").install()

# These take seconds to import. The learner spends them on reading, and not on waiting.
import_module("langchain.agents")
import_module("helpers.models.factory")

# Last, because the kernel takes over stderr, and the reason for a failure above would be lost.
shell = import_module("pyodide_kernel").ipython_shell
shell.Completer.use_jedi = False  # The site has no Jedi.


def notice_numpy(cell: object) -> None:
    """numpy is fetched when a cell needs it. By then LangChain has looked for it, and given up."""
    if find_spec("numpy"):
        for name in "embeddings.fake", "vectorstores.utils", "vectorstores.in_memory":
            reload(import_module(f"langchain_core.{name}"))
        shell.events.unregister("pre_run_cell", notice_numpy)


shell.events.register("pre_run_cell", notice_numpy)
