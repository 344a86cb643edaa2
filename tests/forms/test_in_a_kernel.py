"""A form's life in a real kernel: many clicks, many runs of its cell, and an interrupt."""

import ast

import pytest
from jupyter_client.manager import start_new_kernel

from helpers.places import jupyter_environment
from tests.support.clone import ROOT

pytestmark = pytest.mark.thorough

SETUP = """
import gc, sys, time
from ipywidgets.widgets.widget import _instances
from langchain.tools import tool
from helpers import playground, watch
from tests.support.agents import Guest, ask, hotel

agent = hotel()

def size():
    gc.collect()
    return len(_instances), sys.getallocatedblocks()
"""


@pytest.fixture
def kernel(monkeypatch):
    for name, value in jupyter_environment().items():
        monkeypatch.setenv(name, value)
    manager, client = start_new_kernel(cwd=str(ROOT))

    def run(code, cell=None):
        """What the code printed, or its error's name. Printing `waiting` gets it interrupted."""
        request = client.session.msg("execute_request", {"code": code, "silent": False})
        request["metadata"] = {"cellId": cell} if cell else {}
        request["content"]["stop_on_error"] = False
        client.shell_channel.send(request)
        printed = ""
        while True:
            message = client.get_iopub_msg(timeout=300)
            content = message["content"]
            if message["parent_header"].get("msg_id") != request["header"]["msg_id"]:
                continue
            if content.get("execution_state") == "idle":
                return printed.strip()
            if "waiting" in content.get("text", ""):
                manager.interrupt_kernel()
            else:
                printed += content.get("text") or content.get("ename") or ""

    assert run(SETUP) == ""
    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def grown(kernel, work):
    """How many more widgets and blocks of memory there are after the work."""
    before = ast.literal_eval(kernel("print(size())"))
    work()
    after = ast.literal_eval(kernel("print(size())"))
    return after[0] - before[0], after[1] - before[1]


def test_300_clicks_leave_memory_and_widgets_flat(kernel):
    clicks = "for n in range({}): box.value = f'Room {{n}}'; form.button.click()"
    kernel("form = playground(agent, Guest(), 'Which room?'); box = form.controls[0].widgets[0]")
    assert kernel(clicks.format(100)) == ""
    widgets, blocks = grown(kernel, lambda: kernel(clicks.format(300)))
    assert kernel("print(form.latest.number, form.run.tool_calls[0].result)") == "401 Room 299"
    assert widgets == 0 and blocks < 1_500  # One run that was kept would be some 400 blocks.


def test_40_runs_of_its_cell_leave_memory_and_widgets_flat(kernel):
    def rerun(times):
        for n in range(times):
            assert kernel(f"playground(agent, Guest('Room {n}'), 'Which room?')", "cell") == ""

    kernel("other = playground(agent, Guest(), 'Hello')", "another cell")
    rerun(10)
    widgets, blocks = grown(kernel, lambda: rerun(40))
    assert widgets == 0 and blocks < 4_000  # IPython's own history takes some 50 for each run.
    assert kernel("other.button.click(); print(other.latest.number)") == "2"


def test_an_interrupt_leaves_watch_and_the_form_usable(kernel):
    slow_agent = """
from langchain.agents.middleware import dynamic_prompt
@dynamic_prompt
def stall(request):
    if request.runtime.context.room == "Slow":
        print("waiting", flush=True)
        for _ in range(600): time.sleep(0.1)
    return "Hello."
slow = hotel(middleware=[stall])
form = playground(slow, Guest(), "Which room?"); box = form.controls[0].widgets[0]
"""
    assert kernel(slow_agent) == ""
    watching = "with watch() as run: slow.invoke(ask('Room?'), context=Guest({!r}))"
    assert kernel(watching.format("Slow")) == "KeyboardInterrupt"
    assert (
        kernel(watching.format("Iris") + "\nprint(len(run.invocations), run.answer[-4:])")
        == "1 Iris"
    )

    assert kernel("box.value = 'Slow'; form.button.click()") == ""
    assert (
        kernel("print('KeyboardInterrupt' in form.result.value, form.button.disabled)")
        == "True False"
    )
    assert kernel("box.value = 'Iris'; form.button.click(); print(form.run.answer[-4:])") == "Iris"


def test_a_models_failure_is_a_few_lines_and_the_learners_keeps_its_traceback(kernel):
    measure = """
from helpers import scripted_model
try:
    hotel({}).invoke(ask("Which room?"))
except Exception as error:
    shell, lines = get_ipython(), []
    shell._showtraceback = lambda kind, value, parts: lines.extend("".join(parts).splitlines())
    shell.showtraceback()
print(len(lines))
"""
    assert (
        kernel(measure.format("scripted_model()")) == "1" and int(kernel(measure.format(""))) > 20
    )
