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


@pytest.mark.parametrize("settings", [KEY, "DEEPSEEK_API_KEY=your-key", f"API_KEY={KEY}"])
def test_a_key_that_did_not_take_is_a_problem(doctor, settings):
    status, report = doctor(settings)
    assert status == 1 and ".env line 1" in report


@pytest.mark.parametrize("package", ["langgraph", "langchain_core"])
@pytest.mark.thorough
def test_a_package_that_cannot_be_imported_gets_its_cause_and_fix(course, package):
    (course / "broken").mkdir()
    (course / "broken" / f"{package}.py").write_text("raise ImportError('half installed')")
    done = course_py(course, "doctor", PYTHONPATH=str(course / "broken"))
    assert done.returncode == 1 and "Traceback" not in done.stdout + done.stderr
    assert "cannot be imported: half installed. Delete .venv" in done.stdout


def test_it_says_which_address_it_uses(doctor, server):
    status, report = doctor(server.settings + "BASE_URL=another-programs")
    assert status == 0 and f"go to 127.0.0.1:{server.server_port}." in report


def test_it_names_the_key_that_is_sent(doctor, server, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-shell0123456789")
    status, report = doctor(server.settings)
    assert status == 0 and ".env line 1." in report and "outranks" not in report


def test_a_misnamed_address_is_a_problem_and_nothing_is_sent(doctor, server):
    status, report = doctor(server.settings.replace("DEEPSEEK_API_BASE", "BASE_URL"))
    assert status == 1 and ".env line 2: the model does not read BASE_URL" in report
    assert server.requests == []


def test_a_custom_header_that_a_gateway_quotes_is_masked(doctor, server):
    server.always, server.quote = 403, "No entry for {headers[X-Pass]}"
    status, report = doctor(
        f"COURSE_MODEL=openai:local-model\nOPENAI_BASE_URL={server.url}\nOPENAI_API_KEY={KEY}\n"
        "OPENAI_CUSTOM_HEADERS=X-Pass: tulip-77"
    )
    assert status == 1 and "No entry for [key]" in report and "tulip" not in report


def test_a_sign_in_page_is_explained(doctor, server):
    server.always = "web page"
    status, report = doctor(server.settings)
    assert status == 1 and "Wi-Fi login page" in report and "doctor" not in report


def test_it_says_what_is_not_applied_or_not_installed(doctor, monkeypatch):
    monkeypatch.setattr("helpers.commands.doctor.find_spec", lambda name: None)
    status, report = doctor("LANGSMITH_TRACING=true")
    assert status == 0 and "LANGSMITH_TRACING is not applied" in report
    assert "lesson 11 can be read but not run" in report
