"""The real JupyterLab, started by course.py and used through its own controls."""

import sys

from tests.support.clone import environment
from tools.jupyterlab import serving


def jupyterlab(course, *options, command=(sys.executable, "course.py")):
    return serving([*command, "lab", *options], course, environment(course))


def click(page, button):
    page.locator(".jp-OutputArea").get_by_role("button", name=button, exact=True).click()


def answer(page):
    return page.locator(".widget-html .form-now .run-answer")
