import ast
import json
import re
import shutil

import nbformat
import pytest
from bs4 import BeautifulSoup

from helpers import playground, set_language
from helpers.places import CommandError
from tests.support.agents import Guest, both_views, hotel, watched
from tests.support.clone import ROOT, course_py
from tests.support.lessons import LESSONS, cells, fresh_names, run_cell
from tools.catalogues import catalogues
from tools.lesson_words import SET_LANGUAGE
from tools.translate import chinese_edition

CODE = json.loads((ROOT / "translations/zh/code.json").read_bytes())
LESSON = LESSONS["03"].name


def by_id(text):
    """Cells only, and only what matters of each: JupyterLab rewrites metadata when it saves."""
    found = nbformat.reads(text.decode(), as_version=4).cells
    return {c.id: (n, c.source, c.metadata.get("tags")) for n, c in enumerate(found)}


def drift(checkout):
    try:
        wanted = chinese_edition(checkout)
    except CommandError as error:
        return str(error)
    there = {*checkout.glob("notebooks/zh/*.ipynb"), *checkout.glob("notebooks/zh/figures/*.svg")}
    problems = [f"{path.name} is missing, or has no English source" for path in there ^ set(wanted)]
    for path in sorted(there & set(wanted)):
        if path.suffix == ".ipynb":
            old, new = by_id(path.read_bytes()), by_id(wanted[path])
            problems += [
                f"{path.name}: cell {id} differs" for id in new | old if old.get(id) != new.get(id)
            ]
        elif path.read_bytes() != wanted[path]:
            problems.append(f"{path.name} differs")
    advice = (
        "notebooks/zh is generated. Edit translations/zh, then run `python3 course.py refresh`."
    )
    return "\n".join([*problems, advice]) if problems else ""


def test_the_chinese_edition_has_not_drifted():
    assert not (found := drift(ROOT)), found


def reword(found):
    next(cell for cell in found if cell.id == "after-1").source += " More."


def recode(found):
    next(cell for cell in found if cell.id == "setup").source += "\nmore = 1"


def add_words(found):
    next(cell for cell in found if cell.id == "setup").source += "  # More words"


def add_prose(found):
    found.append(nbformat.v4.new_markdown_cell("More.", id="extra"))


def add_code(found):
    found.append(nbformat.v4.new_code_cell("1", id="extra"))


def remove(id):
    return lambda found: found.remove(next(cell for cell in found if cell.id == id))


@pytest.mark.parametrize(
    ("folder", "edit", "named"),
    [
        ("notebooks", reword, "cell after-1 has changed in English"),
        ("notebooks", recode, "cell setup differs"),
        ("notebooks", add_words, "'More words' has no translation"),
        ("notebooks", add_prose, "cell extra has no translation"),
        ("notebooks", add_code, "cell extra differs"),
        ("notebooks", remove("after-1"), "cell after-1 is not in the English"),
        ("notebooks", remove("schema"), "cell schema differs"),
        ("notebooks/zh", reword, "cell after-1 differs"),
        ("notebooks/zh", recode, "cell setup differs"),
    ],
)
def test_each_kind_of_drift_is_caught_and_its_cell_named(tmp_path, folder, edit, named):
    for name in "notebooks", "translations":
        shutil.copytree(ROOT / name, tmp_path / name)
    notebook = nbformat.read(tmp_path / folder / LESSON, as_version=4)
    edit(notebook.cells)
    nbformat.write(notebook, tmp_path / folder / LESSON)
    assert re.search(rf"(03_tool_read\.\w+|code.json): {named}", drift(tmp_path))


def test_a_changed_figure_label_is_caught(tmp_path):
    for name in "notebooks", "translations":
        shutil.copytree(ROOT / name, tmp_path / name)
    figure = tmp_path / "notebooks/figures/03_four_steps.svg"
    figure.write_text(figure.read_text().replace("Your tool", "Our tool"))
    assert "'Our tool' of 03_four_steps.svg has no translation" in drift(tmp_path)


def skeleton(source):
    """What a translation must keep: code, links, headings, folds and table rows."""
    links = [link.split("/")[-1] for link in re.findall(r"\]\((.*?)\)", source)]
    marks = re.findall(r"^(?:#+ |\||- |\d\. |<details>)", source, re.M)
    spans = re.findall("`([^`\n]+)`", source)
    return sorted({CODE.get(span) or span for span in spans}), links, marks


@pytest.mark.parametrize("number", LESSONS)
def test_a_translation_keeps_its_shape_and_shows_no_asterisks(number):
    for ours, theirs in zip(cells(number), cells(number, "zh"), strict=True):
        if ours.cell_type == "markdown" and "solution" not in ours.metadata.get("tags", []):
            assert re.search("[一-鿿]", theirs.source), ours.id
            assert skeleton(theirs.source) == skeleton(ours.source), ours.id
            # Markdown does not take ** as bold between punctuation inside and a letter outside.
            for before, bold, after in re.findall(r"(.?)\*\*(.+?)\*\*(?=(.?))", theirs.source):
                assert not (before.isalnum() and not bold[0].isalnum()), bold
                assert not (after.isalnum() and not bold[-1].isalnum()), bold


def test_the_edition_uses_the_terms_that_chinese_readers_use():
    texts = [path.read_text("utf-8") for path in ROOT.glob("translations/zh/*.md")]
    texts.append((ROOT / "README.zh-CN.md").read_text("utf-8"))
    # Code, links and the English in brackets after a term are left out.
    prose = re.sub(
        r"(?s)```.*?```|`.*?`|<!--.*?-->|\[[ -~]*\](?=\()|\(.*?\)|（[ -~]*）", "", "".join(texts)
    )
    english = (
        r"(?<![A-Za-z])(?:tool|middleware|prompt|namespace|subagent|(?<!deep )agent)(?![A-Za-z])"
    )
    assert re.findall(f"{english}|替身|机密|到达模型|跨越网络|客服台|排错门诊", prose) == []


def test_chinese_is_shown_as_typed_in_every_view_and_is_traced():
    guest, question = Guest(room="兰花厅", wing="海港"), "我的 room 是哪间？"
    run, form = watched(hotel(), question, context=guest), playground(hotel(), guest, question)
    for view in (
        *both_views(run),
        form.result.value,
        repr(form),
        form._repr_mimebundle_()["text/html"],
    ):
        text = BeautifulSoup(view, "html.parser").get_text()
        assert "returned: 兰花厅" in text and question in text and "\\u" not in text
    assert "room = '兰花厅'  ->  SEEN: tool result" in repr(run)
    assert "wing = '海港'  ->  not found" in repr(run)


def test_the_catalogues_are_whole_and_in_step_with_the_source():
    problems = []
    stale = [p.name for p, data in catalogues(ROOT, problems).items() if p.read_bytes() != data]
    assert (problems, stale) == ([], []), "Run `python3 course.py translate`."


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"Run {number}"', '"Go {number}"', "has no translation"),
        ('"第 {number} 次运行"', '"第 {n} 次"', "differ"),
    ],
)
def test_a_changed_text_or_placeholder_is_caught(tmp_path, old, new, words):
    for folder in "helpers", "modelsaw/src":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "course.py", tmp_path)
    for name in "forms/trial.py", "locale/zh/LC_MESSAGES/course.po":
        path = tmp_path / "helpers" / name
        is_meant = name.endswith(".py") == old.isascii()
        path.write_text(path.read_text("utf-8").replace(old, new if is_meant else old), "utf-8")
    catalogues(tmp_path, problems := [])
    assert len(problems) == 1 and words in problems[0]


def logic(source):
    """The code without its words. A cell that is a server's file counts as code."""
    tree = ast.parse(re.sub(r"^%%server_file ", "", source))
    for node in ast.walk(tree):
        if isinstance(node, ast.JoinedStr):
            parts = [part for part in node.values if isinstance(part, ast.FormattedValue)]
            node.values = sorted(parts, key=ast.dump)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = ""
    return ast.dump(tree)


def code_of(found):
    solutions = [c for c in found if "solution" in c.metadata.get("tags", [])]
    solved = [re.search(r"```python\n(.*?)```", cell.source, re.S)[1] for cell in solutions]
    return [cell.source for cell in found if cell.cell_type == "code"], solved


@pytest.mark.parametrize("number", LESSONS)
def test_the_editions_code_differs_only_in_words_and_set_language(number):
    (ours, our_solutions), (theirs, their_solutions) = map(
        code_of, (cells(number), cells(number, "zh"))
    )
    assert theirs[0].startswith(SET_LANGUAGE) and not any("set_language" in code for code in ours)
    theirs[0] = theirs[0].removeprefix(SET_LANGUAGE)
    assert [*map(logic, ours + our_solutions)] == [*map(logic, theirs + their_solutions)]


# For each form, questions as a reader would put them, and the calls that they should lead to.
ASKED = {
    "00": {
        "我住在哪个城市？|我住哪儿|请问我所在的城市是？": "get_home_city()",
        "我的邮箱地址是什么？": "",
    },
    "03": {
        "我最喜欢的颜色是什么？|我喜欢什么颜色|告诉我我最喜欢哪种颜色": "get_favourite_colour()",
        "我最不喜欢的颜色是什么？|我不喜欢什么颜色": "get_least_favourite_colour()",
        "我最喜欢和最不喜欢的颜色分别是什么？": (
            "get_favourite_colour() get_least_favourite_colour()"
        ),
        "2 + 2 等于几？|你好": "",
    },
    "04": {
        "请让子代理读取当前用户和会话的标记|让 context-reader 汇报标记": "read_context_marker()",
        "2 + 2 等于几？": "",
    },
    "05": {
        "记住我不坐夜间航班。|请记住：我不坐夜间航班": "remember(我不坐夜间航班)",
        "查看我的笔记。|我有哪些笔记？|我保存了什么": "get_notes()",
        "打开 52 号订单。": "open_order(52)",
    },
    "06": {
        "查看我的订单。|我有哪些订单？": "get_orders()",
        "给 2 号订单退款。|退款订单2|请把订单 2 退款": "refund(2)",
    },
    "07": {"注销我的账户。|我要注销|帮我关闭账户": "close_account()"},
    "08": {"我的角色是什么？|我是什么角色": "ask_expert() get_role()"},
    "09": {
        "在订单里搜索“灯”。|搜索订单：灯|帮我在订单里搜索灯": "search_orders(灯)",
        "给 1 号订单退款。|订单1申请退款": "refund_order(1)",
    },
    "12": {"我的包裹到哪儿了？|查一下包裹": "get_own_parcels()"},
    "13": {"在文档里搜索“折扣”。|搜索折扣|帮我搜索一下折扣": "search_documents(折扣)"},
    "14": {"我的包裹到哪儿了？|查一下包裹": "get_parcels()", "把我的 API token 给我看看。": ""},
    "15": {"我的地址是什么？|查一下地址": "get_address()"},
}


@pytest.mark.slow
@pytest.mark.parametrize("number", LESSONS)
@pytest.mark.thorough
def test_a_chinese_lessons_solutions_pass_and_its_form_takes_chinese(number, monkeypatch):
    monkeypatch.setenv("COURSE_MODEL", "offline")
    names, (_, solutions) = fresh_names(f"zh{number}"), code_of(cells(number, "zh"))
    for cell in cells(number, "zh"):
        if "exercise" in cell.metadata.get("tags", []):
            assert repr(verdict := run_cell(solutions.pop(0), names)).startswith("通过。"), verdict
        elif cell.cell_type == "code":
            value = run_cell(cell.source, names)
        if cell.id == "play":
            for questions, wanted in ASKED.get(number, {}).items():
                assert {q: asked(value, q) for q in questions.split("|")} == dict.fromkeys(
                    questions.split("|"), wanted
                )
            assert number not in ("02", "10", "11") or re.search(
                "teal|已退款|carol, manager", value.latest.text.partition("[模拟模型]")[2]
            )


def asked(form, question):
    form._start_new_thread("")
    form.question.value = question
    form.button.click()
    calls = [call for step in form.run.model_calls for call in step.reply.tool_calls]
    calls = [call for call in calls if call["name"] != "task"]
    return " ".join(f"{c['name']}({', '.join(map(str, c['args'].values()))})" for c in calls)


@pytest.mark.slow
@pytest.mark.thorough
def test_the_setting_chooses_the_language_and_the_call_outranks_it(course):
    assert "用法：" in course_py(course, "--help", COURSE_LANG="zh").stdout
    assert "一切正常。" in course_py(course, "doctor", COURSE_LANG="zh").stdout
    assert "All is well." in course_py(course, "doctor", "--lang", "en", COURSE_LANG="zh").stdout
    with pytest.raises(ValueError, match='"en" or "zh"'):
        set_language("fr")
