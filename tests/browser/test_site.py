"""The built site in Chromium, from a sub-folder, over plain HTTP, under a name of its own."""

import json
import re
import shutil
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
import pytest
from playwright.sync_api import expect

from helpers.commands import main
from helpers.places import LESSONS, lessons, write_whole
from tests.support.lab import answer, click
from tests.support.lessons import exercises
from tools import site
from tools.site.visit import NOTEBOOK, PATIENCE, command, notebook, serving, wait_for_kernel

HOST = "laptop.test"
RUN_THERE = [p.name for p in lessons() if site.lessons.runs_in_a_browser(nbformat.read(p, 4))]


@pytest.fixture(scope="module")
def built(tmp_path_factory, browser_path):
    out = tmp_path_factory.mktemp("www") / "our course"
    assert site.run(["--out", str(out)], out.parent) == 0
    return out


@contextmanager
def first_visit(built, browser):
    """Opens an address of the site, as a learner who has not been there before."""
    context, asked = browser.new_context(viewport={"width": 1200, "height": 1000}), []
    context.set_default_timeout(PATIENCE)
    context.on("request", lambda request: asked.append(request.url))
    page = context.new_page()
    with serving(built.parent) as served:
        origin = f"http://{HOST}:{served.port}"

        def open_it(address="", folder=built.name):
            page.goto(f"{origin}/{folder}/{address}")
            return page

        open_it.page = page
        yield open_it
        context.close()
    assert [url for url in asked if origin not in url and not url.startswith("data:")] == []


@pytest.fixture
def visit(built, browser):
    with first_visit(built, browser) as open_it:
        yield open_it


def lesson(name):
    return f"lab/index.html?path={name}"


def bar(page):
    return page.locator(".course-bar:visible")


def shown(cell):
    """A cell's outputs as nbval compares them: streams joined, and no live widget."""
    outputs = []
    for output in cell["outputs"]:
        if output["output_type"] != "stream":
            data = output.get("data", {"text/plain": output.get("traceback")})
            outputs += [[kind, "".join(data[kind])] for kind in sorted(data) if "text/" in kind]
        elif outputs and outputs[-1][0] == output["name"]:
            outputs[-1][1] += "".join(output["text"])
        else:
            outputs.append([output["name"], "".join(output["text"])])
    return outputs


def outputs_by_cell(whole):
    return {cell["id"]: shown(cell) for cell in whole["cells"] if cell["cell_type"] == "code"}


RESULT_OF = f"""async code => {{
    const running = {NOTEBOOK}.sessionContext.session.kernel.requestExecute({{ code }});
    let last;
    running.onIOPub = ({{ content }}) => {{
        last = content.data?.["text/plain"] ?? content.evalue ?? last;
    }};
    await running.done;
    return last;
}}"""


OPEN_IN_THIS_KERNEL = f"""async path => {{
    const {{ id }} = {NOTEBOOK}.sessionContext.session.kernel;
    const options = {{ path, kernel: {{ id }} }};
    const panel = await jupyterapp.commands.execute("docmanager:open", options);
    await panel.context.ready;
    await panel.sessionContext.ready;
    return panel.sessionContext.session.kernel.id === id;
}}"""


def assert_it_gives_its_stored_outputs_and_its_solutions_pass(page, name):
    is_chinese = name.startswith("zh/")
    assert page.evaluate(f"{NOTEBOOK}.context.path") == name
    command(page, "notebook:run-all-cells")
    stored = json.loads((LESSONS / name).read_bytes())
    assert outputs_by_cell(notebook(page)) == outputs_by_cell(stored)
    for number, _starter, solution in exercises("zh" if is_chinese else ".").values():
        if Path(name).name.startswith(number):
            assert page.evaluate(RESULT_OF, solution).startswith(
                "通过" if is_chinese else "Passed."
            )


SCROLL_TO = f"""id => {{
    const cells = {NOTEBOOK}.content;
    cells.activeCellIndex = cells.widgets.findIndex(cell => cell.model.id === id);
    return cells.scrollToItem(cells.activeCellIndex);
}}"""


def bring_into_view(page, id):
    page.evaluate(SCROLL_TO, id)
    return page.locator(".jp-Cell.jp-mod-active:visible")


@pytest.fixture(scope="class")
def started(built, browser):
    """A page with Python running, which takes longer to start than most lessons take to run.

    The book leads to it, and its lesson can be read while Python loads.
    """
    with first_visit(built, browser) as visit:
        waiting = []
        visit.page.context.route("**/pyodide.asm.wasm", lambda route: waiting.append(route))
        page = visit()
        page.get_by_role("link", name="lesson 00").click()
        page.get_by_role("link", name="Run this lesson in your browser").click()
        expect(bar(page)).to_contain_text("Python is loading", timeout=PATIENCE)
        expect(page.get_by_role("heading", name="00 · Start here")).to_be_visible(timeout=PATIENCE)
        while not waiting:
            page.wait_for_timeout(100)
        waiting[0].continue_()
        wait_for_kernel(page)
        expect(bar(page)).to_contain_text("saved in this browser")
        yield page


def open_afresh(page, name):
    assert page.evaluate(OPEN_IN_THIS_KERNEL, name)
    page.evaluate(RESULT_OF, "import helpers; helpers.set_language('en')\n%reset -f")


class TestInOnePython:
    # Both editions of lesson 03 are open at once.
    # Lesson 13 is last, because it fetches numpy, and the others must work without that.
    @pytest.mark.parametrize(
        "name",
        ["zh/03_tool_read.ipynb", *sorted(RUN_THERE, key=lambda name: name.startswith("13"))],
    )
    def test_a_lesson_runs(self, started, name):
        open_afresh(started, name)
        assert_it_gives_its_stored_outputs_and_its_solutions_pass(started, name)

    def test_a_form_and_an_exercise_work_and_are_saved(self, started, tmp_path):
        """This is last, because its reload ends Python."""
        open_afresh(page := started, RUN_THERE[0])
        command(page, "notebook:run-all-cells")
        bring_into_view(page, "play").get_by_label("city").fill("Nairobi")
        click(page, "Run")
        expect(answer(page)).to_contain_text("Nairobi", timeout=PATIENCE)

        [solution] = [solution for number, _, solution in exercises().values() if number == "00"]
        cell = bring_into_view(page, "exercise-1-code")
        cell.locator(".cm-content").fill(solution)
        page.keyboard.press("Control+Enter")
        expect(cell.locator(".course-check")).to_contain_text("Passed.", timeout=PATIENCE)

        wait_until_saved(page)
        page.context.route("**/loader.mjs", lambda route: None)
        page.reload()
        expect(bar(page)).to_be_visible(timeout=PATIENCE)
        page.evaluate(f"{NOTEBOOK}.context.ready")
        expect(bring_into_view(page, "exercise-1-code")).to_contain_text("Passed.")
        expect(bring_into_view(page, "play").locator(".course-form")).to_be_visible()
        expect(page.get_by_role("alert")).to_have_count(0)

        with page.expect_download() as download:
            bar(page).get_by_role("button", name="Download").click()
        download.value.save_as(tmp_path / "mei" / download.value.suggested_filename)
        assert main(["progress", "--csv", str(tmp_path / "class.csv"), str(tmp_path / "mei")]) == 0
        assert "mei,passed," in (tmp_path / "class.csv").read_text("utf-8")


def wait_until_saved(page):
    """By the autosave alone."""
    page.wait_for_function(f"!{NOTEBOOK}.context.model.dirty")


def reading(visit, name, folder):
    """Open a lesson without loading Python, which takes long and is not needed."""
    page = visit(lesson(name), folder)
    page.wait_for_function(
        f"name => {NOTEBOOK}?.context?.isReady && {NOTEBOOK}.context.path === name", arg=name
    )
    return page


STORED = "path => jupyterapp.serviceManager.contents.get(path, { content: true })"


def sources(page):
    return "\n".join("".join(cell["source"]) for cell in notebook(page)["cells"])


def test_edits_outlive_a_new_site_and_an_unedited_lesson_is_updated(visit, built, tmp_path):
    visit.page.context.route("**/loader.mjs", lambda route: None)
    copy = shutil.copytree(built, built.parent / "rebuilt")
    edited, only_cleared = "01_what_context_is.ipynb", "10_web_server.ipynb"
    page = reading(visit, edited, copy.name)
    bring_into_view(page, "exercise-1-code").locator(".cm-content").fill("mine = '我的'")
    wait_until_saved(page)

    page = reading(visit, only_cleared, copy.name)  # It stays open during the rebuild.
    for name in edited, only_cleared:
        newer = nbformat.read(LESSONS / name, 4)
        newer.cells[0].source += "\n\nA correction."
        nbformat.write(newer, tmp_path / name)
        write_whole(copy / "files" / name, site.lessons.for_the_site(tmp_path / name))
    command(page, "notebook:clear-all-cell-outputs")
    wait_until_saved(page)
    assert "A correction." in sources(reading(visit, only_cleared, copy.name))
    page = reading(visit, edited, copy.name)
    assert "mine = '我的'" in sources(page) and "A correction." not in sources(page)
    expect(bar(page)).to_contain_text("has a newer version")

    with page.expect_download() as download:
        bar(page).get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == edited
    assert "mine = '我的'" in [
        cell.source for cell in nbformat.read(download.value.path(), 4).cells
    ]

    bar(page).get_by_role("button", name="Reset").click()
    expect(bar(page)).to_contain_text("kept as 01_what_context_is (copy).ipynb")
    assert "A correction." in sources(page) and "我的" not in sources(page)
    assert "mine = '我的'" in str(page.evaluate(STORED, "01_what_context_is (copy).ipynb"))


@pytest.fixture
def answering(monkeypatch):
    """While this event is cleared, the server accepts requests and answers none."""
    event, answer_request = threading.Event(), SimpleHTTPRequestHandler.do_GET
    monkeypatch.setattr(
        SimpleHTTPRequestHandler, "do_GET", lambda self: event.wait() and answer_request(self)
    )
    event.set()
    yield event
    event.set()


def test_refused_storage_gets_a_warning_and_saving_does_not_wait_for_the_server(
    visit, built, answering
):
    visit.page.context.route("**/loader.mjs", lambda route: None)
    visit.page.add_init_script("navigator.storage = { persist: async () => false }")
    name = "zh/01_what_context_is.ipynb"
    page = reading(visit, name, built.name)
    expect(bar(page)).to_contain_text(page.evaluate("COURSE.words.zh.atRisk"))
    editor = bring_into_view(page, "exercise-1-code").locator(".cm-content")
    expect(editor).to_be_visible()
    answering.clear()
    editor.fill("first = 1")
    page.keyboard.press("Control+s")
    wait_until_saved(page)
    bar(page).get_by_role("button", name="重置").click()
    expect(bar(page)).to_contain_text("(copy).ipynb")
    bring_into_view(page, "exercise-1-code").locator(".cm-content").fill("second = 2")
    page.keyboard.press("Control+s")
    wait_until_saved(page)
    answering.set()
    assert "second = 2" in str(page.evaluate(STORED, name))
    assert "first = 1" in str(page.evaluate(STORED, name.replace(".", " (copy).")))


def test_a_chinese_lesson_has_a_chinese_interface_and_its_figure(visit, built):
    visit.page.context.route("**/loader.mjs", lambda route: None)
    page = reading(visit, "zh/04_subagent_propagation.ipynb", built.name)
    expect(page.get_by_role("menuitem", name="运行")).to_be_visible()
    expect(bar(page)).to_contain_text("正在加载")
    # Over plain HTTP, a page cannot ask for persistent storage.
    expect(bar(page)).to_contain_text(page.evaluate("COURSE.words.zh.atRisk") + "下载")
    [id] = [c["id"] for c in notebook(page)["cells"] if "figures/" in "".join(c["source"])]
    expect(bring_into_view(page, id).locator("img")).not_to_have_js_property("naturalWidth", 0)
    page.reload()
    expect(page.get_by_role("menuitem", name="运行")).to_be_visible(timeout=PATIENCE)


@pytest.mark.parametrize(
    "lost", ["lab/bundle", "comlink.worker", "pyodide.asm.wasm", "/ipywidgets-"]
)
def test_a_file_that_cannot_be_fetched_gives_a_message(visit, lost):
    visit.page.context.route(re.compile(re.escape(lost)), lambda route: route.abort())
    page = visit(lesson(RUN_THERE[0]))
    expect(page.get_by_role("alert")).to_contain_text("could not be loaded", timeout=PATIENCE)


PHONE = {"width": 390, "height": 800}


def test_on_a_phone_the_lesson_fills_the_screen_and_leads_back_to_the_book(visit, built):
    visit.page.context.route("**/loader.mjs", lambda route: None)
    visit.page.set_viewport_size(PHONE)
    visit.page.add_init_script("navigator.storage = { persist: async () => true }")
    page = reading(visit, "02_prompt_only.ipynb", built.name)
    expect(bar(page)).to_contain_text("Python is loading")
    expect(bar(page)).not_to_contain_text("may delete your edits")
    page.wait_for_function(f"{NOTEBOOK}.node.offsetWidth > 300")
    bar(page).get_by_role("link", name="Book").click()
    expect(page.locator("article h1")).to_contain_text("02 · Prompt-only")


def test_every_page_of_the_book_fits_a_phone_and_its_links_lead_somewhere(visit, built):
    visit.page.set_viewport_size(PHONE)
    pages = [*built.glob("*.html"), *built.glob("zh/*.html")]
    assert len(pages) == 2 * (len(lessons()) + 5)
    for path in pages:
        page = visit(path.relative_to(built).as_posix())
        assert page.evaluate("document.documentElement.scrollWidth") == 390, path
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)"), path
        # Sphinx marks a link that it could not follow.
        assert not page.locator(".myst.xref:not(.download)").count(), path
        links = page.evaluate("[...document.links].map(link => link.getAttribute('href'))")
        for link in map(urlsplit, links):
            assert link.scheme or (path.parent / link.path).exists(), (path, link)


def test_the_keyboard_alone_opens_a_folded_answer(visit):
    page = visit("02_prompt_only.html")
    answer = page.locator("details:has(> summary:text-is('Answer'))").first
    hidden = [answer.locator(".course-run"), answer.get_by_text("It does not, and it gets no")]
    assert [part.count() for part in hidden] == [1, 1]
    assert not any(part.is_visible() for part in hidden)
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == "Answer":
            break
    page.keyboard.press("Enter")
    assert all(part.is_visible() for part in hidden)


@pytest.mark.parametrize(
    ("folder", "words", "title"),
    [("", "rejections", "07"), ("zh/", "提示词注入", "02"), ("zh/", "用 ainvoke 报错", "08")],
)
def test_the_search_finds_a_lesson(visit, folder, words, title):
    page = visit(f"{folder}index.html")
    page.get_by_role("textbox").fill(words)
    page.keyboard.press("Enter")
    expect(page.locator("ul.search a", has_text=f"{title} ·")).to_be_visible()


def test_a_chinese_browser_gets_the_chinese_book_and_can_leave_it(visit):
    visit.page.add_init_script("Object.defineProperty(navigator, 'language', { value: 'zh-CN' })")
    page = visit()
    page.get_by_role("link", name="English").click()
    page.get_by_role("link", name="lesson 00").click()
    page.get_by_role("link", name="简体中文").click()
    button = page.get_by_role("link", name="在浏览器里运行本课")
    expect(button).to_have_attribute("href", "../lab/index.html?path=zh/00_start_here.ipynb")
