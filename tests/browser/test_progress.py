import re
import shutil

from playwright.sync_api import expect

from tests.support.clone import ROOT, course_py
from tests.support.lab import jupyterlab
from tools.jupyterlab import PATIENCE, menu, open_lesson, run_all


def test_a_learner_solves_an_added_lesson_and_progress_reads_what_jupyterlab_saved(course, page):
    shutil.copytree(ROOT / "template", course / "notebooks", dirs_exist_ok=True)
    with jupyterlab(course) as server:
        open_lesson(page, server, "09b_expenses.ipynb")
        run_all(page)
        verdict = page.locator(".course-check")
        expect(verdict).to_contain_text("still as it was given", timeout=PATIENCE)
        page.locator(".jp-CodeCell .cm-content", has_text="expense_checks").click()
        page.keyboard.press("ControlOrMeta+A")
        page.keyboard.insert_text(page.locator(".jp-MarkdownOutput details pre").text_content())
        page.keyboard.press("ControlOrMeta+Enter")
        expect(verdict).to_contain_text("Passed.", timeout=PATIENCE)
        menu(page, "Edit", "Clear Outputs of All Cells")
        expect(verdict).to_have_count(0)
        with page.expect_response(lambda r: r.request.method == "PUT" and "09b_" in r.url):
            menu(page, "File", "Save Notebook")
        page.goto("about:blank")
    shown = course_py(course, "progress").stdout
    assert re.search(r"09b money_left +passed", shown) and "Next: lesson 10." in shown
