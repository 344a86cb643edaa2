"""`lab`: give the learner a copy of the lessons, and open it in JupyterLab."""

import argparse
import os
from pathlib import Path

from helpers.language import _, get_language, set_language
from helpers.places import (
    ASSETS,
    CHECKOUT,
    LANGUAGES,
    LESSONS,
    CommandError,
    jupyter_environment,
    lessons,
)


def lessons_folder(home: Path) -> Path:
    """The learner's `my-lessons` folder. If `home` is already inside one, that one is used."""
    inside = (folder for folder in (home, *home.parents) if folder.name == "my-lessons")
    return next((f for f in inside if lessons(f) and home != CHECKOUT), home / "my-lessons")


def run(arguments: list[str], home: Path) -> int:
    others = _(
        "Any other option is passed to JupyterLab. For example, --port=9000 chooses the port, and "
        "--no-browser prints the address without opening a browser."
    )
    parser = argparse.ArgumentParser(prog="lab", allow_abbrev=False, epilog=others)
    parser.add_argument(
        "--lang", choices=LANGUAGES, default=get_language(), help=_("which edition to open")
    )
    options, for_jupyter = parser.parse_known_args(arguments)
    set_language(options.lang)
    folder = lessons_folder(home)

    # These are imported late, because --help must work with no package installed.
    from jupyterlab.labapp import LabApp

    from helpers.commands.lab_server import ServerApp
    from helpers.commands.my_lessons import copy_lessons

    try:
        news = copy_lessons(LESSONS, folder)
    except OSError as error:
        news = [_("{name} could not be updated: {error}").format(name=folder.name, error=error)]
    if not lessons(folder):
        message = _(
            "Could not copy the lessons to {folder}: {error}\n"
            "Check that it is a folder you can write to. Nothing of yours was changed."
        )
        raise CommandError(message.format(folder=folder, error=news[0]))
    print(*news, _("Your lessons are in {folder}").format(folder=folder), sep="\n")
    print(_("If no browser opens, use the address below. To stop, press Ctrl+C twice."))
    os.chdir(folder)
    os.environ.update(jupyter_environment())
    os.environ.pop("COURSE_LANG", None)  # Each lesson sets its own language.

    first = lessons(LANGUAGES[options.lang])[0].relative_to(LESSONS)
    defaults = {
        "--ServerApp.root_dir": str(folder),  # The learner's own Jupyter settings may name another.
        "--LabApp.default_url": f"/lab/tree/{first.as_posix()}",
        # The overrides.json there wraps long lines, and turns off JupyterLab's news, which would
        # use the network.
        "--LabApp.app_settings_dir": str(ASSETS / "zh" if options.lang == "zh" else ASSETS),
        "--ServerApp.contents_manager_class": "helpers.commands.stored_forms.StoredForms",
        "--ServerApp.allow_root": "True",  # In a container, root may be the only user.
    }
    given = {option.partition("=")[0] for option in for_jupyter}
    if "--notebook-dir" in given:  # Another name for the same option.
        given.add("--ServerApp.root_dir")
    ours = [f"{name}={value}" for name, value in defaults.items() if name not in given]
    LabApp.serverapp_class = ServerApp
    LabApp.launch_instance(argv=[*ours, *for_jupyter])
    return 0
