"""Every lesson through the real ChatDeepSeek, against the loopback server. `-s` shows the size."""

import itertools
import subprocess
import sys

import pytest

from helpers.places import CommandError
from helpers.servers.server import stop_all
from tests.support.clone import ROOT, course_py, environment
from tests.support.lessons import LESSONS, cells, fresh_names, run_cell
from tests.support.server import message
from tools.test import live

# Dollars for a million tokens of deepseek-flash at peak, and the guesses that docs/models.md gives.
INPUT_PRICE, OUTPUT_PRICE, BYTES_IN_A_TOKEN, TOKENS_IN_A_REPLY = 0.30, 1.20, 3, 300


@pytest.mark.thorough
def test_the_whole_course_passes_behind_a_proxy_and_its_size_is_as_documented(
    env_file, server, shell
):
    env_file.write_text(server.settings)
    shell({"all_proxy": "socks://{proxy}/", "no_proxy": "localhost,[::1]"})
    for number in LESSONS:
        names = fresh_names(f"over_http{number}")
        for cell in cells(number):
            if cell.cell_type == "code":
                run_cell(cell.source, names)
        stop_all()

    count, size = len(server.requests), sum(len(request["raw"]) for request in server.requests)
    cost = (size / BYTES_IN_A_TOKEN * INPUT_PRICE + count * TOKENS_IN_A_REPLY * OUTPUT_PRICE) / 1e6
    print(f"\n{count} requests, {size:,} bytes, an estimated ${cost:.3f}")
    assert cost < 0.10
    assert f"| {count} | {round(size, -4) // 1000} kB | ${cost:.2f} |" in (
        ROOT / "docs/models.md"
    ).read_text("utf-8")


@pytest.mark.thorough
def test_a_model_that_skips_a_tool_or_a_delegation_is_named_as_the_cause(course, server):
    (course / ".env").write_text(server.settings)
    server.always = message("It is probably blue.")
    done = course_py(course, "test", "--live", "01", "03", "04", COURSE_MODEL="")
    assert done.returncode == 1 and "passed: 1 of 3" in done.stdout  # Lesson 01 has no tool.
    assert "The model skipped the tool. Run" in done.stdout
    assert "The model did not delegate. Run it again" in done.stdout
    assert all("AssertionError: The model" in x for x in done.stdout.splitlines() if "  cell" in x)


@pytest.mark.parametrize("number", ["00", "01", "02", "03", "04", "05"])
def test_after_a_refused_key_every_cell_that_fails_gives_the_cause(env_file, server, number):
    env_file.write_text(server.settings)
    server.always, names, errors = 401, fresh_names(f"refused{number}"), []
    for cell in itertools.takewhile(lambda cell: cell.id != "play", cells(number)):
        if cell.cell_type == "code":
            try:
                run_cell(cell.source, names)
            except Exception as error:
                errors.append(str(error))
        if (number, cell.id) == ("05", "first-claim"):  # No later assert of it blames the model.
            break
    assert errors and [error for error in errors if "refused the key" not in error] == []


def test_live_needs_a_real_model():
    with pytest.raises(CommandError, match="choose no live model"):
        live([])


@pytest.mark.thorough
def test_the_script_tells_a_configured_model_from_the_stand_in(course, server):
    (course / ".env").write_text(server.settings)
    command = [sys.executable, "notebooks/scripts/context_propagation.py"]
    output = subprocess.check_output(command, cwd=course, env=environment(course, COURSE_MODEL=""))
    assert output.splitlines()[-1] == b"subagent context propagation real agent ok"
