import pytest

from helpers.commands import main
from tests.support.clone import course_py
from tests.support.server import KEY, message


@pytest.fixture
def doctor(env_file, capsys, monkeypatch):
    monkeypatch.setenv("JUPYTER_PATH", "")  # So that doctor's change to it is undone.

    def run(settings):
        env_file.write_text(settings)
        status = main(["doctor"], env_file.parent)
        report = capsys.readouterr().out
        assert KEY[3:] not in report and str(env_file.parent) not in report
        return status, report

    return run


def test_no_key_is_no_problem(doctor):
    status, report = doctor("")
    assert status == 0
    for part in "Python", "langchain 1", "can import helpers", "stand-in. No key is set":
        assert part in report


def test_a_real_model_is_asked_for_one_tool_call(doctor, server):
    status, report = doctor(server.settings)
    assert status == 0 and len(server.requests) == 1
    assert "deepseek-flash. DEEPSEEK_API_KEY is set in" in report and ".env line 1" in report


@pytest.mark.parametrize(
    ("fault", "words"), [(401, "refused the key"), (message("Noon."), "without")]
)
def test_a_model_that_does_not_work_is_a_problem(doctor, server, fault, words):
    server.always = fault
    status, report = doctor(server.settings)
    assert status == 1 and words in report


@pytest.mark.parametrize("settings", [KEY, "DEEPSEEK_API_KEY=your-key"])
def test_a_key_that_did_not_take_is_a_problem(doctor, settings):
    status, report = doctor(settings)
    assert status == 1 and ".env line 1" in report


@pytest.mark.parametrize("package", ["langgraph", "langchain_core"])
def test_a_package_that_cannot_be_imported_gets_its_cause_and_fix(course, package):
    (course / "broken").mkdir()
    (course / "broken" / f"{package}.py").write_text("raise ImportError('half installed')")
    done = course_py(course, "doctor", PYTHONPATH=str(course / "broken"))
    assert done.returncode == 1 and "Traceback" not in done.stdout + done.stderr
    assert "cannot be imported: half installed. Delete .venv" in done.stdout


def test_it_says_which_address_it_uses_and_which_it_does_not(doctor, server):
    _, report = doctor(server.settings + "BASE_URL=mine")
    assert f"go to 127.0.0.1:{server.server_port}. BASE_URL in " in report
