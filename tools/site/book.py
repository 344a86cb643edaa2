"""The book: each lesson with its stored outputs, and the reference pages, built with Sphinx."""

import re
import shutil
import sys
from html import escape
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

from helpers.commands.answers import Part, has_tag, parts
from helpers.commands.handouts.cells import outputs_html
from helpers.commands.handouts.pages import COURSE, PARTS, part_of
from helpers.commands.lesson_files import chosen, number_of, read
from helpers.language import N_, _, speaking
from helpers.places import LANGUAGES, LESSONS
from tools.reference import PAGES, page_of
from tools.site.downloads import run
from tools.site.lessons import NEEDS_INSTALL, runs_in_a_browser
from tools.site.packages import HERE

FOLDERS = {"en": "", "zh": "zh/"}  # Of each edition, in the site.
OTHER_EDITION = {"en": ("zh/", "简体中文"), "zh": ("../", "English")}
FENCE = "`" * 8  # Longer than any in a lesson.

WELCOME = N_(
    "**Runtime context** is how an application tells a LangChain agent who is calling. Your code "
    "can read it, and the model sees only what your code shows it.\n\n"
    "This course teaches three ways to use it, and then what you need in production. You can read "
    "every lesson here, with the outputs of a real run. To change the code or do the exercises, "
    "use the button at the top of a lesson. It loads Python into your browser, which takes about "
    "40 MB. You need no API key.\n\n"
    "Begin with [lesson 00](00_start_here.md). If you came with one question, try "
    "[How do I…](how-to.md)"
)


def build(site: Path, work: Path) -> None:
    for language, folder in FOLDERS.items():
        source = work / language
        with speaking(language):
            write_pages(source, language)
            title = _(COURSE)
        settings = {"project": title, "html_title": title, "language": language}
        if language == "zh":
            settings["language"] = "zh_CN"
        command = [sys.executable, "-m", "sphinx", str(source), str(site / folder), "--quiet"]
        command += ["--conf-dir", str(HERE / "sphinx"), "--doctree-dir", str(work / f".{language}")]
        command += [f"--define={name}={value}" for name, value in settings.items()]
        run(command, "Please report it.")


def write_pages(source: Path, language: str) -> None:
    """Write an edition as Markdown, beside the figures and scripts that it links to."""
    not_pages = shutil.ignore_patterns("*.ipynb", "*.md", "zh", ".*")
    for folder in LESSONS, LANGUAGES[language]:
        shutil.copytree(folder, source, ignore=not_pages, dirs_exist_ok=True)
    shutil.copytree(HERE / "sphinx" / "locales", source / "locales")
    lessons = chosen([], language)
    pages = {"index": front_page(lessons, language)}
    for path in lessons:
        pages[path.stem] = lesson_page(path, language)
    for name in PAGES:
        pages[name] = links(name, language) + prose(page_of(name, language).read_text("utf-8"))
    for name, text in pages.items():
        (source / f"{name}.md").write_text(text, "utf-8")


def front_page(lessons: list[Path], language: str) -> str:
    text = links("index", language) + f"# {_(COURSE)}\n\n{_(WELCOME)}\n\n"
    for part, paths in groupby(lessons, lambda path: part_of(number_of(path))):
        text += contents(_(PARTS[part]), [path.stem for path in paths])
    text += contents(_("Reference"), PAGES)
    if language == "en":
        text += html((HERE / "assets" / "front.html").read_text("utf-8"))
    return text


def contents(caption: str, names: list[str]) -> str:
    return block("{toctree}", "\n".join([f':caption: "{caption}"', ":maxdepth: 1", "", *names]))


def lesson_page(path: Path, language: str) -> str:
    notebook = read(path)
    if runs_in_a_browser(notebook):
        root = "../" * FOLDERS[language].count("/")
        address = f"{root}lab/index.html?path={quote(FOLDERS[language] + path.name)}"
        label = _("Run this lesson in your browser")
        text = links(path.stem, language, f'<a class="run" href="{address}">{label}</a>')
    else:
        text = links(path.stem, language) + _(NEEDS_INSTALL) + "\n\n"
    for is_answer, grouped in groupby(parts(notebook.cells), lambda part: part.is_answer):
        group = list(grouped)
        shown = "".join(map(markdown_of, group))
        if is_answer:
            opening = f"<details><summary>{name_of_answer(group[0])}</summary>"
            shown = html(opening) + shown + html("</details>")
        text += shown
    return text


def name_of_answer(first: Part) -> str:
    if has_tag(first.cell, "playground"):
        return _("A picture of the form")
    return _("The proof") if first.kind == "code" else _("Answer")


def markdown_of(part: Part) -> str:
    match part.kind:
        case "prose":
            return prose(part.cell.source)
        case "code" | "exercise":
            return block("python", part.cell.source)
        case "outputs":
            return html(outputs_html(part.cell, without=".form-wake"))
        case "unsolved":
            return ""


def prose(text: str) -> str:
    """Markdown with its links pointed into the book, whose pages are all in one folder."""
    text = re.sub(r"(?m)^\[(简体中文|English)\]\(.*\)$", "", text)  # `links` gives this one.
    text = re.sub(r"\]\((\.\./|notebooks/|zh/)+", "](", text)
    return re.sub(r"(\]\([\w-]+)\.ipynb", r"\1.md", text) + "\n\n"


def links(name: str, language: str, button: str = "") -> str:
    folder, label = OTHER_EDITION[language]
    other = f'<a href="{escape(folder + quote(name))}.html">{label}</a>'
    return html(f'<p class="course-links">{button} {other}</p>')


def html(text: str) -> str:
    return block("{raw} html", text)


def block(kind: str, text: str) -> str:
    return f"{FENCE}{kind}\n{text}\n{FENCE}\n\n"
