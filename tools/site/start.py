"""What Python runs in the browser before a lesson's first cell."""

import os
from importlib import import_module

os.environ["COURSE_MODEL"] = "offline"
import_module("no_threads").install()

# These take seconds to import. The learner spends them on reading, and not on waiting.
import_module("langchain.agents")
import_module("helpers.models.factory")

# Last, because the kernel takes over stderr, and the reason for a failure above would be lost.
import_module("pyodide_kernel").ipython_shell.Completer.use_jedi = False  # The site has no Jedi.
