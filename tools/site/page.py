"""What the course adds to JupyterLite's pages: the bar above each lesson."""

import json
import shutil
from pathlib import Path

from helpers.language import N_, _, speaking
from helpers.places import LANGUAGES
from tools.site.packages import HERE

# For course.js.
WORDS = {
    "loading": N_("Python is loading. You can start to read, and any cell that you run will wait."),
    "ready": N_("Python is ready. Your edits are saved in this browser only."),
    "failed": N_(
        "The course could not be loaded, so its cells cannot run. Check your connection and reload "
        "the page, or try a current Chrome, Edge or Firefox. Your edits are safe."
    ),
    "newer": N_(
        "The course has a newer version of this lesson than the one that you edited. Reset opens "
        "it, and keeps yours as a copy."
    ),
    "atRisk": N_("This browser may delete your edits. Download them to keep them."),
    "book": N_("Book"),
    "download": N_("Download"),
    "reset": N_("Reset"),
    "kept": N_("This is the course's version again. Yours is kept as {name}."),
    "unchanged": N_("You have not edited this lesson, so it is the course's version already."),
}


def add_to(out: Path) -> None:
    words = {}
    for language in LANGUAGES:
        with speaking(language):
            words[language] = {key: _(text) for key, text in WORDS.items()}
    (out / "course-data.js").write_text(
        f"const COURSE = {json.dumps({'words': words})};\n", "utf-8"
    )
    shutil.copy(HERE / "assets" / "course.js", out)

    lab = out / "lab" / "index.html"
    # course.js must run before JupyterLite's own script.
    before_it, own, rest = lab.read_text("utf-8").partition("<script>")
    ours = '<script src="../course-data.js"></script><script src="../course.js"></script>'
    lab.write_text(before_it + ours + own + rest, "utf-8")
