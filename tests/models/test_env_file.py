import io
import itertools
import os
import traceback

import pytest
from dotenv import dotenv_values
from dotenv.parser import parse_stream
from dotenv.variables import parse_variables
from hypothesis import given
from hypothesis import strategies as st

from helpers import deepseek_model, get_model, get_real_model
from helpers.models.errors import SettingsError
from helpers.models.settings import Settings, choose
from tests.support.server import KEY

NAME = "DEEPSEEK_API_KEY"
LINE = f"{NAME}={KEY}"
WIDE = f"# 我的密钥\r\n{NAME}＝“{KEY}”\r\n"


def save(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.mark.parametrize(
    "content",
    [
        *(WIDE.encode(c) for c in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "gbk")),
        f"\ufeff{WIDE}".encode("utf-16-be"),
        *(f"# mine\r\n{LINE}\r\n".encode(c) for c in ("utf-16-le", "utf-16-be")),
        b"# Windows PowerShell added the next line.\r\n" + f"{LINE}\r\n".encode("utf-16-le"),
        *(f"{LINE}{unseen}\n" for unseen in "\u200b\u200e\u2060\ufeff\u00ad"),
        f"# café\n{NAME}=“{KEY}”".encode("cp1252"),
        f"# old Mac\r{LINE}\r\x1a",
        f"export {NAME} = '{KEY}'  # mine",
        f"set {LINE}",
        f'set "{LINE}"',
        f'$env:{NAME} = "{KEY}";',
        f"{NAME}: {KEY}",
        f"{NAME}：{KEY}",
        f"deepseek-api-key={KEY}",
        f"{NAME}=‘{KEY}’",
        f"\u3000{NAME}=\u200b{KEY}\u00a0",
        f"{NAME}={KEY.replace('-', '–')}",
        f"{LINE}\n{NAME}=\n{NAME}=sk-your-key-here",
        f"{NAME}=sk-older1234567\n{LINE}",
        f"MINE={KEY}\n{NAME}=${{MINE}}",
        f"mine={KEY}\n{NAME}=${{mine}}",
    ],
    ids=lambda content: ascii(content).replace(KEY, "KEY")[:60],
)
@pytest.mark.thorough
def test_a_key_is_found_however_the_file_was_saved(env_file, content):
    save(env_file, content)
    before = env_file.read_bytes()
    assert get_model().api_key.get_secret_value() == KEY
    assert env_file.read_bytes() == before


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"# mine\n{NAME}=<{KEY}>", "line 2: DEEPSEEK_API_KEY is not a whole key"),
        *(
            (f"{NAME}={value}", "line 1: DEEPSEEK_API_KEY is not a whole key. Paste it again")
            for value in (f"{KEY}#mine", f"{KEY} mine", f"{KEY}。", LINE, KEY[3:])
        ),
        (f"{NAME}=sk-01234*****cdef", "If the web page hides a part of it, create a new key"),
        (f"DEEPSEK_API_KEY={KEY}", "line 1: the name .* Write DEEPSEEK_API_KEY"),
        (f"DEEPSEEK_KEY={KEY}", "Write DEEPSEEK_API_KEY"),
        ("COURSE_MODLE=ollama:qwen3", "Write COURSE_MODEL"),
        *(
            (f"{LINE}\nDEEPSEEK_{name}=mine", "line 2: .* Rename it to DEEPSEEK_API_BASE")
            for name in ("URL", "ENDPOINT", "HOST")
        ),
        (f"{LINE}\nDEEPSEEK_API_URL=mine", "line 2: the name .* Write DEEPSEEK_BASE_URL"),
        (f"{LINE}\nDEEPSEEK_MODEL={KEY}", "line 2: DEEPSEEK_MODEL holds a key"),
        (f"{LINE}\nDEEPSEEK_API_BASE=localhost:9", "line 2: the address must look like"),
        (f"{LINE}\nCOURSE_TIMEOUT=soon", "line 2: COURSE_TIMEOUT must be a whole number"),
        *(
            (f"{LINE}\n\n\nCOURSE_MAX_REQUESTS={n}", "line 4: COURSE_MAX_REQUESTS must be a whole")
            for n in ("0", "-1", "2.5", "many")
        ),
        (f"{LINE}\nCOURSE_MAX_REQUEST=9", "line 2: the name .* Write COURSE_MAX_REQUESTS"),
        (f"{LINE}\nCOURSE_MODEL=${{UNSET}}", "line 2: COURSE_MODEL uses a .* not set"),
        (f"{LINE}\nOTHER={'x' * 40_000}", "line 2 is over 32,767 characters long"),
        ("A=xx\n" + "A=${A}${A}\n" * 60, "line 15 is over 32,767 characters long"),
        ("COURSE_MODEL=qwen3", "line 1: COURSE_MODEL must be recorded, offline, deepseek, or"),
    ],
    ids=lambda text: ascii(text).replace(KEY, "KEY")[:40],
)
def test_a_near_miss_gets_a_message_with_its_file_and_line(env_file, content, message):
    save(env_file, content)
    with pytest.raises(SettingsError, match=message) as raised:
        get_model()
    assert str(env_file) in str(raised.value) and KEY[3:15] not in str(raised.value)


@pytest.mark.parametrize(
    "text",
    [
        f'{{\n  "{NAME}": "{KEY}",\n}}',
        f'os.environ["{NAME}"] = "{KEY}"',
        f'setx {NAME} "{KEY}"',
        f'$ echo "{LINE}" >> .env',
        f"```\n{LINE}\n```",
        f'"{LINE}"',
        f"{NAME}\t{KEY}",
        f"{NAME}{KEY}",
        f"DEEPSEEK API KEY={KEY}",
        KEY,
        KEY[-9:],  # The rest of the key above it.
        "http://gateway.invalid/v1",
        "我的模型：offline",
        "// mine",
        "{\\rtf1 " + LINE,
        'COURSE_MODEL="offline',
        'OTHER="never closed\nCOURSE_MODEL=offline\nMORE="x"',
        'OTHER="closed by a curly quote”\nCOURSE_MODEL=offline\nMORE="x"',
        "OTHER=“never closed\nCOURSE_MODEL=offline\nMORE=x”",
    ],
    ids=lambda text: ascii(text).replace(KEY, "KEY")[:40],
)
def test_a_line_that_is_no_setting_is_named_and_never_skipped(env_file, text):
    save(env_file, f"{LINE}\n\n{text}")
    with pytest.raises(SettingsError, match="cannot be read. Write it as NAME=value") as raised:
        get_model()
    assert f"{env_file} line 3 " in str(raised.value) and KEY[3:15] not in str(raised.value)


def test_ascii_appended_to_utf_16_is_an_error_and_does_not_leave_the_paid_model_on(env_file):
    save(env_file, f"{LINE}\r\n".encode("utf-16") + b"COURSE_MODEL=offline\r\n")
    with pytest.raises(SettingsError, match="line 2 cannot be read.* text in UTF-8") as error:
        get_model()
    assert str(env_file) in str(error.value)


CODECS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gbk"]


@pytest.mark.parametrize("first", CODECS)
def test_a_line_appended_in_any_encoding_takes_effect_or_the_file_is_named(env_file, first):
    starts = f"{LINE}\n", f"# 我的密钥，不上传\r\nCOURSE_MODEL=deepseek\r\n{LINE}\r\n"
    lines = ["COURSE_MODEL=offline" + end for end in ("", "\n", "\r\n")]
    lines += ["# 不花钱\r\nCOURSE_MODEL＝offline\r\n"]
    for start, line, second, last in itertools.product(starts, lines, CODECS, ["", "\nA=1\n"]):
        added_later = last.encode(first).removeprefix("".encode(first))  # With no byte order mark.
        save(env_file, start.encode(first) + line.encode(second) + added_later)
        try:
            assert choose().model == "offline", env_file.read_bytes()
        except SettingsError as error:
            assert str(env_file) in str(error)


@pytest.mark.parametrize(
    ("name", "content"),
    [(".env.txt", LINE), (".env.txt", f"我的密钥\n{LINE}"), ("env", LINE), (".env.example", LINE)],
)
def test_a_misnamed_file_is_named(env_file, name, content):
    env_file.unlink()
    save(env_file.with_name(name), content)
    with pytest.raises(SettingsError, match=f"{name} holds model settings.* rename the file"):
        get_model()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (f"{NAME}=", "line 1: DEEPSEEK_API_KEY is empty"),
        *((f"{NAME}={v}", "placeholder") for v in ("sk-xxxx", "<your key>", "sk-...", "你的密钥")),
        (f"{NAME}=你的密钥".encode("gbk"), "placeholder"),
        ("OTHER_NAME=1", ".env chooses no model"),
        (f"# {LINE}", "on a line that does not begin with #"),
        (f"{LINE}\nCOURSE_MODEL=offline", "COURSE_MODEL chooses it, in"),
        (f"API_KEY={KEY}", "line 1: API_KEY holds a key, but no model is chosen"),
        (f"OPENAI_API_KEY={KEY}", "line 1: OPENAI_API_KEY holds a key, but no model is chosen"),
        ("GROQ_API_KEY=gsk_1", "or COURSE_MODEL=provider:model"),
        ("OPENAI_BASE_URL=http://host.invalid\nOPENAI_API_KEY=local", "COURSE_MODEL=provider:"),
        (f"{NAME}=\nOLLAMA_HOST=host.invalid", "another model with COURSE_MODEL=provider:model"),
        (f"{NAME}=\nOPENAI_API_KEY={KEY}", "line 1: DEEPSEEK_API_KEY is empty"),
    ],
)
def test_a_learner_who_tried_is_told_why_the_stand_in_answers(env_file, capsys, content, reason):
    save(env_file, content)
    assert get_model().model_name == "stand-in"
    told = capsys.readouterr().err
    assert reason in told and KEY not in told


def test_with_no_settings_the_stand_in_answers_quietly_and_the_others_say_how(env_file, capsys):
    env_file.unlink()
    env_file.mkdir()  # A virtual environment often has this name.
    assert get_model().model_name == "stand-in" and capsys.readouterr().err == ""
    for factory in get_real_model, deepseek_model:
        with pytest.raises(SettingsError, match="DEEPSEEK_API_KEY=your-key in a file named .env"):
            factory()


def test_the_environment_comes_first_then_the_nearest_file_read_afresh(
    env_file, monkeypatch, capsys
):
    inner = env_file.parent / "my-lessons"
    inner.mkdir()
    monkeypatch.chdir(inner)
    for key in KEY, "sk-second":
        save(env_file, f"{NAME}={key}")
        assert get_model().api_key.get_secret_value() == key
    save(inner / ".env", "OTHER=1")
    assert get_model().model_name == "stand-in"
    assert f"{env_file} holds model settings, but only the nearest" in capsys.readouterr().err
    monkeypatch.setenv(NAME, '"sk-third" \n')
    assert get_model().api_key.get_secret_value() == "sk-third"


def test_offline_in_the_environment_wins_over_a_broken_file(env_file, monkeypatch):
    save(env_file, KEY)
    monkeypatch.setenv("COURSE_MODEL", "offline")
    assert get_model().model_name == "stand-in"


COMMENTS = {
    **{"gbk": "我的密钥", "cp950": "我的金鑰", "cp932": "私のキー", "cp949": "내 키"},
    **{"cp874": "กุญแจ", "cp1250": "klíč", "cp1251": "мой ключ", "cp1252": "café über"},
    **{"cp1253": "κλειδί", "cp1255": "המפתח", "cp1256": "مفتاحي", "utf-8": "我的密钥"},
}


@pytest.mark.parametrize("page", COMMENTS)
def test_a_code_page_is_read_with_a_comment_in_its_language_or_without(env_file, page):
    curly = [] if page in ("cp932", "cp950") else [f"{NAME}=“{KEY}”", f"{NAME}=‘{KEY}’"]
    for line in LINE, *curly:
        for comment in "", f"# {COMMENTS[page]}\r\n":
            save(env_file, f"{comment}{line}\r\n".encode(page))
            assert Settings().file[NAME].value == KEY


def test_a_quoted_value_keeps_its_lines_and_the_next_line_its_number(env_file):
    save(env_file, f'CERT="one\r\nDEEPSEEK_MODEL=x\r\n\r\nthree" # mine\r\n{LINE}')
    settings = Settings().file
    assert list(settings) == ["CERT", NAME] and settings[NAME].origin.endswith("line 5")
    assert settings["CERT"].value == "one\nDEEPSEEK_MODEL=x\n\nthree"


@pytest.mark.parametrize(
    "value",
    [
        *("ab`c–d;", "'ａ“b”,'", '"a\\"b" # mine', "a>.env", "a\t# mine", "x" * 20_000),
        *(
            r'"X-A: 1\nX-B: 2\n"',
            r'"a\tb"',
            '"X-A: 1\nx-b: “2”;\n// c"',
            "${PATH}:${UNSET:-b}${UNSET}",
        ),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_another_providers_value_is_what_dotenv_reads(env_file, value):
    save(env_file, f"export OTHER_KEY={value}\nMORE_KEY=“plain”\nmy_url＝http：//mine")
    values = {name: setting.value for name, setting in Settings().file.items()}
    tidied = {"MORE_KEY": "plain", "MY_URL": "http://mine"}
    assert values == {"OTHER_KEY": dotenv_values(env_file)["OTHER_KEY"], **tidied}


@given(st.lists(st.text("ab \t\n#=:;$\\{}–“", max_size=8), min_size=1, max_size=3))
def test_any_quoted_values_are_what_dotenv_reads(env_file, values):
    quoted = [value.replace("\\", "\\\\") for value in values]
    save(env_file, "".join(f'V{n}="x{value}${{V0}}"\n' for n, value in enumerate(quoted)))
    found = {name: setting.value for name, setting in Settings().file.items()}
    assert found == dotenv_values(env_file) and len(found) == len(values)


def test_what_is_used_of_dotenvs_insides_still_holds():
    whole, broken = parse_stream(io.StringIO('A="x\ny"\nB="z'))
    assert (whole.key, whole.value, whole.error) == ("A", "x\ny", False)
    assert whole.original.string == 'A="x\ny"\n' and broken.error and broken.key is None
    assert [part.resolve({"A": "1"}) for part in parse_variables("${A}b")] == ["1", "b"]


@pytest.mark.parametrize("name", ["example.env", ".env.local"])
def test_a_key_in_another_file_is_named_in_the_notice(env_file, capsys, name):
    save(env_file.with_name(name), LINE)
    assert get_model().model_name == "stand-in"
    assert f"{name} holds model settings" in capsys.readouterr().err


def test_a_misnamed_address_in_the_environment_stops_the_key(env_file, monkeypatch):
    save(env_file, LINE)
    monkeypatch.setenv("DEEPSEEK_URL", "mine")
    with pytest.raises(SettingsError, match="read DEEPSEEK_URL.* Rename it to DEEPSEEK_API_BASE"):
        get_model()


PIECES = [NAME, KEY, "DEEPSEEK_MODEL", "DEEPSEEK_API_BASE", "COURSE_MODEL", "COURSE_TIMEOUT"]
PIECES += [f"\n{LINE}\n", "http://", "deepseek:", "set ", "${", *"=\n\"'#: \\}[@\0＝"]


@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join),
    st.sampled_from(["utf-8", "utf-16", "gb18030"]),
    st.binary(max_size=3),
)
def test_no_content_gives_a_stray_error_or_shows_a_key(env_file, capsys, text, codec, noise):
    save(env_file, text.encode(codec) + noise)
    try:
        shown = repr(get_model())
    except SettingsError as error:
        shown = "".join(traceback.format_exception(error))
    assert KEY[3:] not in shown + capsys.readouterr().err


@pytest.mark.parametrize("name", ["LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2"])
@pytest.mark.parametrize("factory", [get_model, get_real_model, deepseek_model])
def test_tracing_in_the_file_gets_one_notice_and_is_not_applied(env_file, capsys, name, factory):
    save(env_file, f"{LINE}\n{name}=true")
    factory()
    factory()
    told = capsys.readouterr().err
    assert told.count(f"line 2: {name} is not applied") == 1 and "in your terminal" in told
    assert os.environ[name] == "false"


def test_tracing_that_is_off_or_already_applied_gets_no_notice(env_file, monkeypatch):
    save(env_file, "LANGSMITH_TRACING=false")
    assert Settings().tracing_notice() == ""
    save(env_file, "LANGSMITH_TRACING=true")
    monkeypatch.setenv("LANGSMITH_TRACING", "true")  # Nothing is run, so nothing is traced.
    assert Settings().tracing_notice() == ""
