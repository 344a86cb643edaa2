"""What only a handout's PDF can show. tests/commands/test_handouts.py has their content."""

import functools

import pytest
from bs4 import BeautifulSoup
from pypdfium2 import PdfDocument

from helpers.commands import main
from helpers.commands.handouts.pages import PARTS, part_of
from helpers.commands.handouts.pdf import where_lessons_begin
from tests.support.clone import course_py
from tests.support.handouts import folded, squeeze
from tests.support.lessons import LESSONS, cells, exercises, tagged


def print_in(tab, html, pdf):
    tab.goto(html.as_uri())
    tab.pdf(path=pdf, prefer_css_page_size=True, print_background=True)


@pytest.fixture(scope="module")
def handouts(tmp_path_factory, browser):
    """The handouts, printed in the tests' Chromium. The command would start one for each print.

    Both editions have one layout, so of the Chinese booklets only part one is printed.
    """
    home = tmp_path_factory.mktemp("print")
    with browser.new_page() as tab, pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "helpers.commands.handouts.print_pdf", lambda _, html, pdf: print_in(tab, html, pdf)
        )
        assert main(["handouts", "--lang", "en"], home) == 0
        patch.setattr("helpers.commands.handouts.PARTS", {1: PARTS[1]})
        assert main(["handouts", "--lang", "zh"], home) == 0
    return home / "handouts"


@functools.cache
def pages(path):
    return [squeeze(page.get_textpage().get_text_range()) for page in PdfDocument(path)]


def copies(handouts, number):
    """The printed text of the learner's copy and of the key that hold a lesson."""
    files = [handouts / f"part-{part_of(number)}-{copy}.pdf" for copy in ("learner", "answers")]
    return ["".join(pages(file)) for file in files]


def test_the_command_prints_the_same_pages_as_the_tests_chromium(course, page, tmp_path):
    done = course_py(course, "handouts", "03", "--lang", "zh")
    assert done.returncode == 0 and "[1/" in done.stdout, done.stderr
    for name in "learner", "answers", "timetable":
        html = course / "handouts" / f"lessons-03-{name}-zh.html"
        theirs, ours = html.with_suffix(".pdf"), tmp_path / f"{name}.pdf"
        print_in(page, html, ours)
        assert pages(theirs) == pages(ours)
        assert PdfDocument(theirs)[0].get_size() == PdfDocument(ours)[0].get_size()
        assert where_lessons_begin(theirs) == where_lessons_begin(ours)


@pytest.mark.parametrize("number", LESSONS)
def test_what_a_lesson_folds_away_is_printed_in_the_key(handouts, number):
    _, key = copies(handouts, number)
    assert [text for text in folded(number) if text not in key] == []


def test_the_chinese_solutions_are_printed_in_the_key(handouts):
    key = "".join(page for path in handouts.glob("*-answers-zh.pdf") for page in pages(path))
    for number, _, solution in exercises("zh").values():
        assert squeeze(solution) in key or part_of(number) > 1


@pytest.mark.parametrize("number", LESSONS)
def test_every_line_of_code_is_whole_the_longest_included(handouts, number):
    code = [cell for cell in cells(number) if cell.cell_type == "code"]
    learners = [cell for cell in code if cell not in tagged(number, "answer")]
    for shown, printed in zip((learners, code), copies(handouts, number), strict=True):
        lines = [line for cell in shown for line in cell.source.splitlines()]
        assert [line for line in lines if line.isascii() and squeeze(line) not in printed] == []


def test_the_timetable_is_one_page(handouts):
    assert [len(pages(path)) for path in handouts.glob("timetable*.pdf")] == [1, 1]


def test_the_pages_are_a4_numbered_and_few_enough(handouts):
    booklet = pages(handouts / "part-1-learner.pdf")
    assert len(booklet) <= 25 and len(pages(handouts / "cheat-sheet.pdf")) == 1
    assert all(f"{n}/{len(booklet)}" in page for n, page in enumerate(booklet, 1))
    width, height = PdfDocument(handouts / "part-1-learner.pdf")[0].get_size()
    assert (round(width), round(height)) == (595, 842)


def test_the_contents_give_the_page_where_each_lesson_begins(handouts):
    for path in handouts.glob("part-*.html"):
        entries = BeautifulSoup(path.read_bytes(), "html.parser").select("header li")
        assert entries
        for entry in entries:
            page = pages(path.with_suffix(".pdf"))[int(entry.select_one(".page").text) - 1]
            assert squeeze(entry.b.text) in page


def test_no_page_break_parts_a_result_from_its_code_or_a_list_from_its_introduction(handouts):
    for path in [*handouts.glob("part-*-learner.html"), *handouts.glob("part-*-answers.html")]:
        html = BeautifulSoup(path.read_bytes(), "html.parser")
        blocks = html.select("section :is(.output, .drawn, .left-out, ol)")
        assert blocks
        for block in blocks:
            before = block.find_previous(["pre", "p"])
            end, start = squeeze(before.text)[-30:], squeeze(block.text)[:6]
            printed = pages(path.with_suffix(".pdf"))
            assert any(end in page and start in page.partition(end)[2] for page in printed), end


def test_a_link_to_the_official_docs_is_printed_with_its_address(handouts):
    for printed in copies(handouts, "03"):
        assert "Tools(https://docs.langchain.com/oss/python/langchain/tools)" in printed


def test_the_html_asks_for_nothing_else_and_shows_its_figures(handouts, page):
    asked, files = [], sorted(handouts.glob("*.html"))
    page.on("request", lambda request: asked.append(request.url))
    for path in files:
        page.goto(path.as_uri())
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert all(widths) and (widths or "answers" not in path.name)
    assert len([url for url in asked if not url.startswith("data:")]) == len(files)


def test_the_cheat_sheet_has_its_three_parts_on_one_page(handouts):
    for name in "cheat-sheet.pdf", "cheat-sheet-zh.pdf":
        (sheet,) = pages(handouts / name)
        assert all(part in sheet for part in ("runtime.store", "@dynamic_prompt", "'NoneType'"))


def test_the_checklist_is_one_page_and_no_page_is_nearly_empty(handouts):
    assert [len(pages(path)) for path in handouts.glob("checklist*.pdf")] == [1, 1]
    for path in handouts.glob("part-*.pdf"):
        assert min(map(len, pages(path)[1:])) > 150, path.name
