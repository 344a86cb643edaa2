"""What the course adds to JupyterLite's pages: the way in, and the bar above each lesson."""

import json
import shutil
from pathlib import Path

from helpers.language import N_, _, get_language, set_language
from helpers.places import LANGUAGES, LESSONS, lessons
from tools.site.packages import HERE

# For course.js.
WORDS = {
    "loading": N_("Python is loading. You can start to read, and any cell that you run will wait."),
    "ready": N_("Only the stand-in answers here. Your edits are saved in this browser only."),
    "failed": N_(
        "The course could not be loaded, so its cells cannot run. Check your connection and reload "
        "the page, or try a current Chrome, Edge or Firefox. Your edits are safe."
    ),
    "newer": N_(
        "The course has a newer version of this lesson than the one that you edited. Reset opens "
        "it, and keeps yours as a copy."
    ),
    "atRisk": N_("This browser may delete your edits. Download them to keep them."),
    "download": N_("Download"),
    "reset": N_("Reset"),
    "kept": N_("This is the course's version again. Yours is kept as {name}."),
    "unchanged": N_("You have not edited this lesson, so it is the course's version already."),
}


def add_to(out: Path) -> None:
    words, before = {}, get_language()
    for language in LANGUAGES:
        set_language(language)
        words[language] = {key: _(text) for key, text in WORDS.items()}
    set_language(before)
    first = {code: lessons(f)[0].relative_to(LESSONS).as_posix() for code, f in LANGUAGES.items()}
    data = json.dumps({"words": words, "firstLesson": first})
    (out / "course-data.js").write_text(f"const COURSE = {data};\n", "utf-8")
    for name in "index.html", "course.js":
        shutil.copy(HERE / "assets" / name, out)

    lab = out / "lab" / "index.html"
    # course.js must run before JupyterLite's own script.
    before_it, own, rest = lab.read_text("utf-8").partition("<script>")
    ours = '<script src="../course-data.js"></script><script src="../course.js"></script>'
    lab.write_text(before_it + ours + own + rest, "utf-8")
