"""`doctor`: check the install and the model settings."""

import platform
from importlib.metadata import version
from pathlib import Path

from helpers import get_model


def run(arguments: list[str], home: Path) -> int:
    print(f"Python {platform.python_version()} on {platform.system()}")
    print(
        ", ".join(f"{name} {version(name)}" for name in ("langchain", "deepagents", "jupyterlab"))
    )
    print(f"Model: {type(get_model()).__name__}")
    return 0
