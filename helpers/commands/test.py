"""`test`: unit tests, strict nbval and the browser tests."""

import subprocess
import sys
from pathlib import Path


def run(arguments: list[str], home: Path) -> int:
    return subprocess.call([sys.executable, "-m", "pytest", "--nbval", *arguments], cwd=home)
