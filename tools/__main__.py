"""Where `helpers.commands` hands over, as `python -m tools NAME`."""

import sys
from pathlib import Path

from helpers.commands import run_module

sys.exit(run_module(f"tools.{sys.argv[1]}", sys.argv[2:], Path.cwd()))
