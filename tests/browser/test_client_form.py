"""Part three's forms and files, in the real JupyterLab."""

import pytest
from playwright.sync_api import expect

from tests.support.lab import answer, click
from tools.jupyterlab import PATIENCE, open_lesson, run_all


def test_a_forgery_works_on_the_open_server_only(lab, page):
    open_lesson(page, lab, "10_web_server.ipynb")
    run_all(page)
    expect(answer(page)).to_contain_text("Refunded order 5.", timeout=PATIENCE)
    click(page, "fixed")
    click(page, "Run")
    expect(answer(page)).to_contain_text("Only a manager", timeout=PATIENCE, ignore_case=True)


@pytest.mark.agent_server
def test_a_servers_file_is_highlighted_as_python(lab, page):
    open_lesson(page, lab, "11_agent_server.ipynb")
    cell = page.locator(".jp-CodeCell", has_text="%%server_file agent.py")
    cell.scroll_into_view_if_needed()
    expect(cell.locator(".cm-line span").get_by_text("class", exact=True)).to_be_visible()
