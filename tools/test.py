"""`test`: the quick tests, or with --all every test. With --live, the lessons on a real model."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

from helpers.commands.lesson_files import chosen
from helpers.models.errors import SettingsError
from helpers.models.factory import real_model
from helpers.models.settings import choose
from helpers.places import LESSONS, CommandError
from tools.notebooks import execute, failures


def run(arguments: list[str], home: Path) -> int:
    if "--live" not in arguments:
        # conftest.py puts each test in a group, and a free worker takes the next group.
        parallel = ["-n", "auto", "--maxprocesses", "4", "--dist", "loadgroup"]
        parallel.append("--no-loadscope-reorder")  # So the long browser tests start first.
        command = [sys.executable, "-m", "pytest", "--nbval", *parallel, *arguments]
        return subprocess.call(command, cwd=home)
    parser = argparse.ArgumentParser(prog="test", description="Run the lessons on a real model.")
    parser.add_argument("--live", action="store_true")
    parser.add_argument("lesson", nargs="*", help="a lesson's number, such as 03 (default: all)")
    return live(chosen(parser.parse_intermixed_args(arguments).lesson))


def live(lessons: list[Path]) -> int:
    """Only the assertions count, since a real model never words an answer the same way twice."""
    try:
        choice = choose(LESSONS)
        real_model(choice)
    except SettingsError as error:
        raise CommandError(str(error)) from None
    print(f"Running the lessons on {choice.model}. {choice.why}")
    failed = 0
    for path in lessons:
        print(f"{path.name} ... ", end="", flush=True)
        start = time.monotonic()
        problems = failures(execute(path, {}))
        print(f"{'FAILED' if problems else 'ok'} ({time.monotonic() - start:.0f} s)")
        print("".join(f"  {problem}\n" for problem in problems), end="")
        failed += bool(problems)
    print(f"Lessons that passed: {len(lessons) - failed} of {len(lessons)}")
    return 1 if failed else 0
