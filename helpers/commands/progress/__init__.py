"""`progress`: which exercises have passed, for one learner or for a whole class."""

import argparse
import glob
import os
import sys
from pathlib import Path

from helpers.commands import COMMANDS
from helpers.commands.lab import lessons_folder
from helpers.commands.progress.hand_in import files_in
from helpers.commands.progress.saved import Learner, Status, read_course, read_learner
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
    "{path} is left out, since no notebook was found there. Name a folder, a zip file or a "
    "notebook for each learner, as in handed-in/*"
)
ONE_LEARNER = N_(
    "All of {name} was read as one learner's work. If it holds a class's, name each learner's "
    "part of it, as in handed-in/*"
)


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="progress", description=_(COMMANDS["progress"]), epilog=_(NO_EXAM)
    )
    about = _("one learner's folder, zip file or notebook (default: your own my-lessons)")
    parser.add_argument("hand_ins", nargs="*", metavar="PATH", help=about)
    parser.add_argument("--csv", metavar="FILE", help=_("write the table to this file"))
    parser.add_argument("--lang", choices=LANGUAGES, help=_("the language to write in"))
    return parser.parse_args(arguments)


def expanded(argument: str) -> list[Path]:
    """Expand `~` and `*`, which a shell on Windows leaves as they are."""
    path = os.path.expanduser(argument)
    matches = [] if os.path.exists(path) else sorted(glob.glob(path))
    return [Path(each) for each in matches or [path]]


def named(hand_ins: list[Path]) -> dict[str, Path]:
    """Each under its learner's name. If two have the same name, all are listed by path instead."""
    by_name = {p.stem if os.path.isfile(p) else p.resolve().name: p for p in hand_ins}
    if len(by_name) == len({path.resolve() for path in hand_ins}):
        return by_name
    return {str(path): path for path in hand_ins}


def run(arguments: list[str], home: Path) -> int:
    options = parse(arguments)
    hand_ins = [path for argument in options.hand_ins for path in expanded(argument)]
    course = read_course()
    learners: list[Learner] = []
    problems: list[str] = []
    for name, path in named(hand_ins or [lessons_folder(home)]).items():
        files = dict(files_in(path, problems))
        if any(file.suffix == ".ipynb" for file in files):
            learners.append(read_learner(name, files, course, problems))
        elif hand_ins:
            problems.append(_(NO_NOTEBOOKS).format(path=path))
        else:
            text = _("There are no lessons in {folder} yet. Start the course, and save a lesson.")
            problems.append(text.format(folder=path))
    for problem in problems:
        print(printable(problem), file=sys.stderr)
    if not learners:
        return 1

    found = [exercise for learner in learners for exercise in learner.statuses]
    exercises = list(dict.fromkeys([*course.exercises.values(), *found]))
    exercises.sort(key=lambda exercise: exercise.lesson)
    if hand_ins:
        print(*class_report(learners, exercises), "", sep="\n")
        if len(learners) == 1:
            print(_(ONE_LEARNER).format(name=printable(learners[0].name)))
    else:
        print(*own_report(learners[0], exercises), "", sep="\n")
    if any(Status.UNKNOWN in learner.statuses.values() for learner in learners):
        print(_(ABOUT_UNKNOWN))
    print(_(NO_EXAM))
    if options.csv:
        write_csv(Path(os.path.expanduser(options.csv)), as_csv(learners, exercises))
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
