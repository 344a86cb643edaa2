"""JupyterLite itself: building it around the lessons, and telling it where Python is."""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from helpers.places import ASSETS
from tools.site.downloads import run

KERNEL = "@jupyterlite/pyodide-kernel-extension:kernel"
# The service worker lets Python see the lessons' folder. No lesson needs that, it slows every
# import, and browsers refuse it over plain HTTP. Without it, the site is the same everywhere.
SWITCHED_OFF = ["@jupyterlite/application-extension:service-worker-manager"]


def build(contents: Path, out: Path) -> None:
    command = [sys.executable, "-m", "jupyterlite_core", "build", "--apps", "lab"]
    command += ["--contents", str(contents), "--output-dir", str(out)]
    command += ["--no-sourcemaps", "--no-unused-shared-packages"]
    with tempfile.TemporaryDirectory() as empty:  # It reads settings there, and leaves files.
        run(command, "Please report it.", cwd=empty)


def configure(out: Path, pyodide: Path, packages: list[str], loader: str) -> None:
    """Move Pyodide into the site. It starts through the file `loader`, with these packages."""
    shutil.move(pyodide, out / "pyodide")
    file = out / "jupyter-lite.json"
    whole = json.loads(file.read_bytes())
    config: dict[str, Any] = whole["jupyter-config-data"]
    config["litePluginSettings"] = {
        KERNEL: {
            "pyodideUrl": f"./pyodide/{loader}",
            "disablePyPIFallback": True,
            "loadPyodideOptions": {"packages": packages},
        }
    }
    config["settingsOverrides"] = json.loads((ASSETS / "overrides.json").read_bytes())
    config["settingsOverrides"]["@jupyterlab/docmanager-extension:plugin"] = {"autosaveInterval": 1}
    config["disabledExtensions"] = SWITCHED_OFF
    config["exposeAppInBrowser"] = True  # For course.js.
    file.write_text(json.dumps(whole, indent=1), "utf-8")
