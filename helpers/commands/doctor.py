"""`doctor`: check the install and the model settings. Its output holds no key and no user name."""

import argparse
import os
import platform
import subprocess
import sys
import warnings
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from helpers.commands import COMMANDS
from helpers.commands.lab import lessons_folder
from helpers.language import N_, _, get_language, set_language
from helpers.places import LANGUAGES, CommandError, jupyter_environment

PACKAGES = (
    *("langchain", "langgraph", "deepagents", "langchain-deepseek"),
    *("jupyterlab", "ipywidgets", "python-dotenv"),
)
IMPORTS = (
    "langchain.agents",
    "deepagents",
    "langchain_deepseek",
    "ipywidgets",
    "helpers.models.factory",
)
# Advise deleting the environment only if course.py made it.
if Path(sys.prefix, "course-created").exists():
    REINSTALL = N_("Delete .venv and run the course again.")
else:
    REINSTALL = N_("Install the course again, with pip's --force-reinstall.")


PROBE = "What time is it? Use the get_time tool."


def python(folder: Path) -> str:
    return f"{platform.python_version()}, {platform.system()} {platform.machine()}"


def packages(folder: Path) -> str:
    try:
        found = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    except PackageNotFoundError as error:
        raise CommandError(
            _("{name} is not installed. {reinstall}").format(
                name=error.name, reinstall=_(REINSTALL)
            )
        ) from None
    for name in IMPORTS:
        try:
            import_module(name)
        except Exception as error:  # A damaged package can raise anything.
            raise CommandError(
                _("{name} cannot be imported: {error}. {reinstall}").format(
                    name=name, error=error, reinstall=_(REINSTALL)
                )
            ) from None
    if find_spec("langgraph_api") is None:
        found += _("\nThe Agent Server is not installed, so lesson 11 can be read but not run.")
    return found


def kernel(folder: Path) -> str:
    """Check that Jupyter's `python3` kernel uses this environment, and can import helpers."""
    from jupyter_client.manager import KernelManager

    os.environ.update(jupyter_environment())
    program = KernelManager(kernel_name="python3").format_kernel_cmd()[0]
    code = "import sys, ipykernel, helpers; print(ascii(sys.prefix))"
    done = subprocess.run([program, "-c", code], cwd=folder, capture_output=True, errors="replace")
    if done.stdout.strip() != ascii(sys.prefix):
        reason = "".join(done.stderr.strip().splitlines()[-1:]) or _(
            "it runs in another environment"
        )
        raise CommandError(
            _("The python3 kernel cannot run the lessons: {reason}. {reinstall}").format(
                reason=reason, reinstall=_(REINSTALL)
            )
        )
    return _("the python3 kernel runs in this environment, and can import helpers")


def env_file(folder: Path) -> str:
    from helpers.models.settings import Settings

    settings = Settings(folder)
    if settings.path is None:
        return _("none in {folder} or a folder above it").format(folder=folder)
    return f"{settings.path}\n{settings.tracing_notice()}".strip()


def recorded(why: str) -> str:
    from helpers.models.replay import recordings

    found = recordings()
    models = sorted({reply.model for each in found for reply in each.replies})
    about = _("recorded replies of {models}, or else the stand-in. {why}")
    about = about.format(models=", ".join(models), why=why)
    made_with = {package for each in found for package in each.packages.items()}
    if others := sorted(f"{name} {was}" for name, was in made_with if version(name) != was):
        about += _(
            "\nThey were recorded with {packages}, and you have another version. That can change a "
            "request, and the stand-in then answers it."
        ).format(packages=", ".join(others))
    return about


def model(folder: Path) -> str:
    from helpers.models.errors import RetiredModel
    from helpers.models.factory import real_model
    from helpers.models.settings import choose

    choice = choose(folder)
    if choice.failed_attempt:
        raise CommandError(_("No live model is used. {why}").format(why=choice.why))
    if choice.model == "offline":
        return _("the offline stand-in. {why}").format(why=choice.why)
    if choice.model == "recorded":
        return recorded(choice.why)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RetiredModel)
        chosen: Any = real_model(choice)
    name = getattr(chosen, "model_name", None) or choice.model
    retired = "".join(f" {w.message}" for w in caught if w.category is RetiredModel)
    about = f"{name}. {choice.why}{retired}"
    if host := chosen.service.host:
        about += _("\nIts requests go to {host}.").format(host=host)

    def get_time() -> str:
        """Get the time of day."""
        return "noon"

    try:
        reply = chosen.bind_tools([get_time]).invoke(PROBE)
    except Exception as error:
        raise CommandError(f"{about}\n{error}") from None
    if not reply.tool_calls:
        raise CommandError(
            _(
                "{about}\nIt answered without calling a tool. Choose a model that can call tools."
            ).format(about=about)
        )
    return _("{about}\nIt made a small tool call correctly.").format(about=about)


CHECKS: dict[str, Callable[[Path], str]] = {
    "Python": python,
    N_("Packages"): packages,
    "Kernel": kernel,
    ".env": env_file,
    N_("Model"): model,
}


def padded(text: str, width: int) -> str:
    """Pad a text to `width` terminal columns. A Chinese character takes two."""
    return text.ljust(width - sum(not character.isascii() for character in text))


def run(arguments: list[str], home: Path) -> int:
    parser = argparse.ArgumentParser(prog="doctor", description=_(COMMANDS["doctor"]))
    parser.add_argument(
        "--lang", choices=LANGUAGES, default=get_language(), help=_("the language to write in")
    )
    set_language(parser.parse_args(arguments).lang)
    # Look for .env from the folder that the lessons run in, as a lesson would.
    folder = lessons_folder(home) if lessons_folder(home).is_dir() else home
    problems = 0
    for title, look in CHECKS.items():
        try:
            # The checks import Jupyter and the model's client themselves, so that a broken package
            # is reported here and does not crash the command.
            is_well, finding = True, look(folder)
        except ImportError as error:
            is_well, finding = False, f"{error}. {_(REINSTALL)}"
        except Exception as error:
            is_well, finding = False, str(error)
        problems += not is_well
        status = _("ok") if is_well else _("PROBLEM")
        for path, short in (home, "."), (Path.home(), "~"):
            finding = finding.replace(str(path), short) if path.parent != path else finding
        print(f"{padded(status, 8)}{padded(_(title), 10)}" + finding.replace("\n", "\n" + " " * 18))
    print(_("Fix what is marked PROBLEM, then run this again.") if problems else _("All is well."))
    return 1 if problems else 0
