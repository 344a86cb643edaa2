"""`record`: run lessons on the model that the settings choose, and keep its replies."""

import argparse
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nbclient.exceptions import DeadKernelError

from helpers.commands.lesson_files import chosen, is_added
from helpers.models.errors import ModelError, SettingsError
from helpers.models.factory import real_model
from helpers.models.journal import replies_in
from helpers.models.replay import RECORDINGS, Recording, Reply, read
from helpers.models.settings import choose
from helpers.places import LANGUAGES, LESSONS, CommandError
from tools.notebooks import NO_TRACING, execute, failures, store

# These write parts of a request, such as a tool's schema or a deep agent's prompt.
PACKAGES = ("langchain", "langchain-core", "langgraph", "deepagents")


def recording_of(lesson: Path) -> Path:
    edition = "" if lesson.parent == LESSONS else f".{lesson.parent.name}"
    return RECORDINGS / f"{lesson.stem}{edition}.json"


def record(lesson: Path, private: list[str]) -> list[str]:
    """Run a lesson, store the replies that it used, and return its failures."""
    file = recording_of(lesson)
    # Keep the earlier replies unless the lesson runs to its end, which shows that they are unused.
    earlier = read(file).replies if file.exists() else []
    with tempfile.TemporaryDirectory() as folder:
        journal = Path(folder, "journal")
        journal.touch()
        settings = {**NO_TRACING, "COURSE_LANG": "en", "COURSE_JOURNAL": str(journal)}
        try:
            failed = failures(execute(lesson, settings))
            earlier = earlier if failed else []
        except DeadKernelError:
            failed = ["Its kernel died."]
        finally:  # After Ctrl+C too, since each reply may have been paid for.
            save(file, [*earlier, *filter(None, replies_in(journal))], private)
    return failed


def save(file: Path, replies: list[Reply], private: list[str]) -> None:
    kept = {}
    for reply in replies:
        texts = [reply.after, reply.text, *(str(call.args) for call in reply.tool_calls)]
        if any(secret in text for secret in private for text in texts):
            print("  A reply is left out, because it holds your key or a path of yours.")
        else:
            kept[reply.request] = reply
    if not kept:
        file.unlink(missing_ok=True)
        return
    packages = {name: version(name) for name in PACKAGES}
    recording = Recording(packages=packages, replies=list(kept.values()))
    store(file, recording.model_dump_json(indent=2).encode() + b"\n")


def private_texts(model: Any) -> list[str]:
    keys = [secret.get_secret_value() for secret in model.service.secrets]
    folders = [LESSONS.parent, Path.home(), Path(tempfile.gettempdir())]
    # A local server's key is often a word such as "local", which any reply may use.
    return [key for key in keys if len(key) >= 8] + [str(f) for f in folders if f != f.parent]


def run(arguments: list[str], home: Path) -> int:
    parser = argparse.ArgumentParser(prog="record", description=__doc__)
    parser.add_argument("lesson", nargs="*", help="a lesson's number, such as 03 (default: all)")
    parser.add_argument("--lang", choices=LANGUAGES, help="only this edition (default: both)")
    options = parser.parse_args(arguments)
    english = chosen(options.lesson)
    try:
        choice = choose(LESSONS)
        private = private_texts(real_model(choice))
        print(f"Recording {choice.model}. {choice.why}")
        failed = []
        for language in [options.lang] if options.lang else LANGUAGES:
            for path in english:
                if language == "en" or not is_added(path):
                    print(f"Running {path.name} ({language})")
                    problems = record(LANGUAGES[language] / path.name, private)
                    failed += [f"{path.name} ({language}), {problem}" for problem in problems]
    except (SettingsError, ModelError) as error:
        raise CommandError(str(error)) from None
    for problem in failed:
        print(problem, file=sys.stderr)
    print("Read the new replies in helpers/recordings. Then run `python3 course.py refresh`.")
    return 1 if failed else 0
