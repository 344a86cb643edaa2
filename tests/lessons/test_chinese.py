import re
import shutil

import nbformat
import pytest
from bs4 import BeautifulSoup

from helpers import playground
from helpers.places import CommandError
from tests.support.agents import Guest, both_views, hotel, watched
from tests.support.clone import ROOT
from tests.support.lessons import LESSONS, cells
from tools.translate import chinese_edition

LESSON = LESSONS["03"].name


def by_id(text):
    """Cells only, and only what matters of each: JupyterLab rewrites metadata when it saves."""
    found = nbformat.reads(text.decode(), as_version=4).cells
    return {
        c.id: (n, c.source, c.get("outputs"), c.metadata.get("tags")) for n, c in enumerate(found)
    }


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
    next(cell for cell in found if cell.id == "setup").source += "  # More."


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
    assert re.search(rf"03_tool_read\.\w+: {named}", drift(tmp_path))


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
    return sorted(set(re.findall("`[^`\n]+`", source))), links, marks


@pytest.mark.parametrize("number", LESSONS)
def test_a_translation_keeps_its_shape_and_shows_no_asterisks(number):
    chinese = nbformat.read(ROOT / "notebooks/zh" / LESSONS[number].name, as_version=4).cells
    for ours, theirs in zip(cells(number), chinese, strict=True):
        if ours.cell_type == "markdown":
            assert re.search("[一-鿿]", theirs.source), ours.id
            assert skeleton(theirs.source) == skeleton(ours.source), ours.id
            # Markdown does not take ** as bold between punctuation inside and a letter outside.
            for before, bold, after in re.findall(r"(.?)\*\*(.+?)\*\*(?=(.?))", theirs.source):
                assert not (before.isalnum() and not bold[0].isalnum()), bold
                assert not (after.isalnum() and not bold[-1].isalnum()), bold


def test_one_term_stands_for_one_thing():
    prose = "".join(path.read_text("utf-8") for path in ROOT.glob("translations/zh/*"))
    prose = prose.replace("（运行时上下文）", "")  # The one gloss, where the term is introduced.
    assert (
        re.findall("上下文|状态|工具|代理|智能体|中间件|提示词|协调器|检查点|命名空间", prose) == []
    )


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
