"""`progress`: which exercises have passed, for one learner or for a whole class."""

import argparse
import sys
from pathlib import Path

from helpers.commands import COMMANDS
from helpers.commands.lab import lessons_folder
from helpers.commands.progress.saved import Learner, Status, notebooks_in, read_course, read_learner
from helpers.commands.progress.tables import as_csv, class_report, own_report, printable
from helpers.language import N_, _
from helpers.places import LANGUAGES, CommandError, write_whole

NO_EXAM = N_(
    "This is a learner's own report, and no exam. It shows what was saved in the notebooks,\n"
    "which hold the solutions too."
)
ABOUT_UNKNOWN = N_(
    '"unknown" means that no verdict could be read. Run the exercise again, and save the notebook.'
)
NO_NOTEBOOKS = N_(
    "{folder} is left out, since it is not a folder with notebooks in it. Unpack any archive, "
    "and name each learner's own folder, as in handed-in/*"
)


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="progress", description=_(COMMANDS["progress"]), epilog=_(NO_EXAM)
    )
    about_folders = _("one learner's notebooks (default: your own my-lessons)")
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER", help=about_folders)
    parser.add_argument("--csv", type=Path, metavar="FILE", help=_("write the table to this file"))
    parser.add_argument("--lang", choices=LANGUAGES, help=_("the language to write in"))
    return parser.parse_args(arguments)


def named(folders: list[Path]) -> dict[str, Path]:
    """Each folder under its name. If two have the same name, all are listed by path instead."""
    by_name = {folder.resolve().name: folder for folder in folders}
    if len(by_name) == len({folder.resolve() for folder in folders}):
        return by_name
    return {str(folder): folder for folder in folders}


def run(arguments: list[str], home: Path) -> int:
    options = parse(arguments)
    folders = [folder.expanduser() for folder in options.folders] or [lessons_folder(home)]
    if not options.folders and not notebooks_in(folders[0]):
        text = _("There are no lessons in {folder} yet. Start the course, and save a lesson.")
        raise CommandError(text.format(folder=folders[0]))
    course = read_course()
    learners: list[Learner] = []
    problems: list[str] = []
    for name, folder in named(folders).items():
        if notebooks := notebooks_in(folder):
            learners.append(read_learner(name, notebooks, course))
            problems += learners[-1].problems
        else:
            problems.append(_(NO_NOTEBOOKS).format(folder=folder))
    for problem in problems:
        print(printable(problem), file=sys.stderr)
    if not learners:
        return 1

    found = [exercise for learner in learners for exercise in learner.statuses]
    exercises = list(dict.fromkeys([*course.exercises.values(), *found]))
    exercises.sort(key=lambda exercise: exercise.lesson)
    if options.folders:
        print(*class_report(learners, exercises), "", sep="\n")
    else:
        print(*own_report(learners[0], exercises), "", sep="\n")
    if any(Status.UNKNOWN in learner.statuses.values() for learner in learners):
        print(_(ABOUT_UNKNOWN))
    print(_(NO_EXAM))
    if options.csv:
        write_csv(options.csv.expanduser(), as_csv(learners, exercises))
    return 1 if problems else 0


def write_csv(path: Path, data: bytes) -> None:
    if path.suffix.lower() != ".csv":
        # Otherwise `--csv handed-in/*` would overwrite a learner's file.
        raise CommandError(_("After --csv, give a file's name that ends in .csv."))
    try:
        write_whole(path, data)
    except OSError as error:
        text = _("Could not write {path}: {error}\nClose it if it is open, or choose another file.")
        raise CommandError(text.format(path=path, error=error)) from None
    print(_("The table is in {path}").format(path=path))
