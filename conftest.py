"""Chooses the tests to run, and keeps them off any live model and on this environment's kernel."""

import importlib.util
import os
from collections.abc import Generator

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--all", action="store_true", help="also run the tests marked `thorough`")


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers(config: pytest.Config) -> Generator[None, int, int]:
    """Many of the thorough tests wait for a server or a browser, which leaves a core free."""
    cores = yield
    return cores + 1 if config.option.all else cores


def pytest_configure(config: pytest.Config) -> None:
    # Whoever chooses tests, by a path, -k, -m or --lf, gets the thorough ones among them too.
    has_chosen = any(map(config.getoption, ["file_or_dir", "keyword", "markexpr"]))
    if not (config.option.all or has_chosen or config.getoption("lf", False)):
        config.option.markexpr = "not thorough"
    # The tests start Python hundreds of times, and each start would compile `helpers` again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # The environment outranks any .env, and the kernels that nbval starts inherit it.
    os.environ["COURSE_MODEL"] = "recorded"
    for name in "LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2":
        os.environ[name] = "false"
    for name in [
        name
        for name in os.environ
        if name.startswith(("DEEPSEEK_", "OPENAI_", "COURSE_LANG", "COURSE_JOURNAL"))
    ]:
        del os.environ[name]
    # A `python3` kernel that another project registered would lack the course's packages.
    if not config.getoption("nbval_kernel_name", None):
        config.option.nbval_current_env = True


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        fixtures = set(getattr(item, "fixturenames", ()))
        if "browser_path" in fixtures:
            item.add_marker("browser")
        # Learners copy the tests in notebooks/scripts, so those carry none of our markers.
        is_long = item.name == "test_two_tenants_share_nothing"
        if is_long or fixtures & {"browser_path", "database_address"}:
            item.add_marker("thorough")
        needs_it = item.get_closest_marker("agent_server") or "11_agent" in item.path.name
        if needs_it and not importlib.util.find_spec("langgraph_api"):
            item.add_marker(pytest.mark.skip(reason="The Agent Server is not installed."))
        if item.path.suffix == ".ipynb" or fixtures & {"browser_path", "course", "kernel"}:
            item.add_marker("slow")
        # A file's tests stay in one worker and in order, since they share a kernel or a server.
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.nodeid.partition("::")[0]))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """nbval compares nothing for a cell that was never run, and would call that a pass."""
    yield
    cell = getattr(item, "cell", None)
    if cell and cell.source.strip() and cell.execution_count is None:
        number = item.path.name.partition("_")[0]
        pytest.fail(f"This cell has no stored output. Run `python3 course.py refresh {number}`.")
