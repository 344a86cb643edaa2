import shutil
import urllib.error
import urllib.request

import nbformat
import pytest
from langchain.agents import create_agent
from playwright.sync_api import expect

from helpers import offline_model
from helpers.places import write_whole
from tests.support.agents import watched
from tests.support.lab import answer, click, jupyterlab
from tests.support.lessons import cells
from tools.jupyterlab import PATIENCE, menu, open_lesson, run_all
from tools.notebooks import stored_form

expect.set_options(timeout=30_000)
NARROWEST = """() => {
    document.querySelectorAll('.form-now details').forEach(fold => fold.open = true);
    const texts = document.querySelectorAll('.form-now .run-input > div > div > div + div');
    return texts.length && Math.min(...[...texts].map(text => text.offsetWidth));
}"""


# The text of everything in these drawings that lies beyond the right edge of its output area.
CUT_OFF = """drawings => drawings.flatMap(drawing => {
    const edge = drawing.closest('.jp-OutputArea-output').getBoundingClientRect().right;
    const texts = document.createTreeWalker(drawing, NodeFilter.SHOW_TEXT), found = [];
    for (const range = new Range(); texts.nextNode(); ) {
        range.selectNode(texts.currentNode);
        if (range.getBoundingClientRect().right > Math.min(edge, innerWidth))
            found.push(texts.currentNode.data);
    }
    return found;
})"""


def write_notebook(course, name, cells):
    notebook = nbformat.v4.new_notebook(cells=list(cells))
    write_whole(course / "my-lessons" / name, stored_form(notebook))


def narrow(page, width):
    page.locator(".jp-SideBar [data-id=filebrowser]").click()  # Folds the file browser away.
    expect(page.locator("#filebrowser")).to_be_hidden()
    page.set_viewport_size({"width": width, "height": 1000})


def test_a_learner_uses_a_form_and_keeps_an_edit(lab, shared_course, course, page):
    hosts = set()
    page.on("request", lambda request: hosts.add(request.url.split("/")[2].split(":")[0]))
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(lab["url"] + "api/contents")
    page.goto(f"{lab['url']}?token={lab['token']}")
    expect(page.get_by_role("heading", name="00 · Start here")).to_be_visible(timeout=PATIENCE)

    open_lesson(page, lab, "03_tool_read.ipynb")
    run_all(page)
    expect(answer(page)).to_contain_text("yellow")
    page.get_by_label("least_favourite_colour", exact=True).fill("紫色 <img src=x> $a$")
    click(page, "Run")
    expect(answer(page)).to_contain_text("紫色 <img src=x> $a$")
    expect(page.locator(".form-changed")).to_have_text("least_favourite_colour")
    expect(page.locator(".form-before .run-answer")).to_contain_text("yellow")
    expect(page.locator(".course-run img, .course-run mjx-container")).to_have_count(0)

    page.locator(".jp-CodeCell .cm-content").first.click()
    page.keyboard.press("ControlOrMeta+End")
    page.keyboard.type("  # my own note")
    with page.expect_response(lambda r: r.request.method == "PUT" and "03_tool" in r.url):
        menu(page, "File", "Save Notebook")
    page.goto("about:blank")

    # The shared JupyterLab keeps running, so the next start is in a copy of the course.
    shutil.copytree(shared_course / "my-lessons", course / "my-lessons")
    with jupyterlab(course) as server:
        open_lesson(page, server, "03_tool_read.ipynb")
        expect(page.locator(".jp-CodeCell .cm-content").first).to_contain_text("# my own note")
        page.evaluate("document.querySelector('.jp-WindowedPanel-outer').scrollTop = 1e6")
        expect(page.locator(".course-form")).to_contain_text("To make it work, choose Run")
        expect(page.get_by_text("Error displaying widget")).to_have_count(0)
    assert "my own note" not in (shared_course / "notebooks" / "03_tool_read.ipynb").read_text(
        "utf-8"
    )
    assert hosts == {"127.0.0.1"}


def test_enter_runs_a_form_and_a_subagents_input_is_readable_on_a_phone(lab, page):
    open_lesson(page, lab, "04_subagent_propagation.ipynb")
    run_all(page)
    page.get_by_label("user_id", exact=True).fill("user-777")
    page.keyboard.press("Enter")
    expect(answer(page)).to_contain_text("user-777@session-xyz")
    narrow(page, 420)
    page.wait_for_function(f"({NARROWEST})() > 150")


def test_the_role_is_chosen_with_the_keyboard_and_the_form_fits_a_narrow_window(lab, page):
    open_lesson(page, lab, "06_permissions.ipynb")
    run_all(page)
    page.get_by_label("user_id", exact=True).click()
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="employee", exact=True)).to_be_focused()
    page.keyboard.press("Space")
    for key in "Tab", "Tab", "Enter":  # Past "manager", to the question.
        page.keyboard.press(key)
    lead = page.locator(".widget-html .form-lead")
    expect(lead).to_contain_text("changed role ('manager' → 'employee')")
    narrow(page, 640)
    assert page.locator(".widget-vbox").evaluate_all(CUT_OFF) == []


def test_a_narrow_window_hides_no_part_of_a_drawing(lab, shared_course, page):
    wanted = {"06": ["by-argument"], "09": ["roads"], "14": ["trace"], "15": ["isolation"]}
    drawn = [cell for number, ids in wanted.items() for cell in cells(number) if cell.id in ids]
    context = {"least_favourite_conference_room": "https://example.com/" + "0123456789" * 8}
    html = watched(create_agent(offline_model()), context=context)._repr_html_()
    output = nbformat.v4.new_output("display_data", {"text/html": html})
    write_notebook(
        shared_course, "drawn.ipynb", [*drawn, nbformat.v4.new_code_cell(outputs=[output])]
    )
    open_lesson(page, lab, "drawn.ipynb")
    narrow(page, 640)
    drawings = page.locator(".course-roads, .course-trace, .course-isolation, .course-run")
    expect(drawings).to_have_count(5)
    for drawing in drawings.all():
        drawing.scroll_into_view_if_needed()
        assert drawing.evaluate_all(CUT_OFF) == []
    expect(page.locator(".course-roads").get_by_text("● ran").first).to_be_visible()


def test_approve_and_reject_resume_a_paused_run(lab, page):
    open_lesson(page, lab, "07_one_call_long.ipynb")
    run_all(page)
    for button, outcome in ("Approve", "Closed the account of alice"), ("Reject", "rejected"):
        expect(answer(page)).to_contain_text("waiting for approval of close_account()")
        double_click(page, button)
        expect(answer(page)).to_contain_text(outcome)
        click(page, "Run")
    expect(answer(page)).to_contain_text("waiting for approval")
    page.get_by_label("Question", exact=True).fill("Hello.")
    page.keyboard.press("Enter")
    expect(page.get_by_text("A decision is waiting")).to_be_visible()
    page.get_by_label("user_id", exact=True).fill("bob")
    click(page, "Approve")
    expect(answer(page)).to_contain_text("Refused: somebody else asked")
    expect(page.locator(".form-changed")).to_have_text("user_id")
    expect(page.locator(".widget-button:visible")).to_have_text(["Run", "New thread"])
    expect(page.get_by_text("A decision is waiting")).to_have_count(0)

    run = page.locator(".jp-OutputArea").get_by_role("button", name="Run", exact=True)
    for user, tabs, outcome in ("ana", 2, "Closed the account of ana"), ("bo", 3, "rejected"):
        page.get_by_label("user_id", exact=True).fill(user)
        page.get_by_label("Question", exact=True).fill("Close my account.")
        for key in "Tab", "Space":
            page.keyboard.press(key)
        expect(page.locator(".widget-button:visible")).to_have_count(4)
        expect(run).to_be_focused()
        for key in *["Tab"] * tabs, "Space":
            page.keyboard.press(key)
        expect(answer(page)).to_contain_text(outcome)
        expect(page.locator(".widget-button:visible")).to_have_count(2)
        expect(run).to_be_focused()


# The browser times the second click, which lands on whatever is then where the button was.
CLICK_AGAIN = """button => {
    const form = button.closest('.widget-vbox');
    window.clickedAgain = new Promise(done => button.addEventListener('click', event => {
        const down = event.clientY - form.getBoundingClientRect().top;
        setTimeout(() => {
            const y = form.getBoundingClientRect().top + down;
            document.elementFromPoint(event.clientX, y)?.click();
            setTimeout(done, 500);
        }, 200);
    }, {once: true}));
}"""
STALL = "setTimeout(() => { for (const end = Date.now() + 1500; Date.now() < end; ); })"


def double_click(page, name):
    button = page.locator(".jp-OutputArea").get_by_role("button", name=name, exact=True)
    button.evaluate(CLICK_AGAIN)
    button.click()
    page.evaluate("window.clickedAgain")


WAITS_FOR_A_FILE = """import os, time
from langchain.agents import create_agent
from helpers import offline_model, playground

def wait() -> str:
    "Wait."
    while not os.path.exists("go"):
        time.sleep(0.02)
    return "Waited."

playground(create_agent(offline_model(), tools=[wait]), {}, "Hello.")"""


def test_a_slow_run_a_double_click_and_typing_while_a_cell_runs(lab, shared_course, page):
    sources = WAITS_FOR_A_FILE, 'if os.path.exists("go"):\n    os.remove("go")\n    wait()'
    write_notebook(shared_course, "slow.ipynb", map(nbformat.v4.new_code_cell, sources))
    open_lesson(page, lab, "slow.ipynb")
    run_all(page)
    page.get_by_label("Question", exact=True).fill("Wait.")
    click(page, "Run")
    expect(page.get_by_role("button", name="Running ...")).to_be_focused()
    (shared_course / "my-lessons" / "go").touch()
    expect(answer(page)).to_contain_text("Waited.")
    expect(page.locator(".widget-button")).to_have_text("Run")
    expect(page.locator(".widget-button")).to_be_focused()

    question, lead = (
        page.get_by_label("Question", exact=True),
        page.locator(".widget-html .form-lead"),
    )
    question.fill("Twice.")
    double_click(page, "Run")
    expect(lead).to_contain_text("Run 3: changed Question")

    page.locator(".jp-CodeCell .cm-content").last.click()
    page.keyboard.press("ControlOrMeta+Enter")
    expect(page.get_by_text("| Busy")).to_be_visible()
    for text in "Older.", "Newer.":
        question.fill(text)
        question.blur()
    click(page, "Run")
    page.evaluate(STALL)  # The kernel is free again long before the browser can send "Newer."
    (shared_course / "my-lessons" / "go").touch()
    expect(lead).to_contain_text("Run 4: changed Question ('Twice.' → 'Newer.')")


def test_lang_zh_opens_the_chinese_lessons_and_each_keeps_its_language(course, page):
    with jupyterlab(course, "--lang", "zh") as server:
        page.goto(f"{server['url']}?token={server['token']}")
        expect(page.get_by_role("heading", name="00 · 从这里开始")).to_be_visible(timeout=PATIENCE)
        page.get_by_role("link", name="English").click()
        expect(page.get_by_role("heading", name="00 · Start here")).to_be_visible()
        chinese, english = page.get_by_role("tab", name="00_start_here.ipynb").all()
        for tab, words in (chinese, "你住在Oslo"), (english, "city is Oslo"):
            tab.click()
            # The status bar may still speak of the other tab. A notebook's toolbar is its own.
            idle = page.locator(".jp-Notebook-ExecutionIndicator[data-status=idle]")
            expect(idle.filter(visible=True)).to_have_count(1, timeout=PATIENCE)
            menu(page, "运行", "运行所有单元格")
            expect(answer(page).filter(visible=True)).to_contain_text(words, timeout=PATIENCE)
