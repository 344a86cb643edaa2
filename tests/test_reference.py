"""The reference pages. tests/lessons/test_library_claims.py provokes the errors that they list."""

import re

import pytest
from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.vectorstores import InMemoryVectorStore
from langgraph.store.memory import InMemoryStore

from helpers import offline_model, scripted_model, watch
from helpers.places import CommandError
from tools.reference import PAGES, brought_up_to_date, page_of, reference_pages


def test_what_the_pages_take_from_the_lessons_is_up_to_date():
    stale = [page for page, data in reference_pages().items() if page.read_bytes() != data]
    assert stale == [], "Run `python3 course.py translate`."


def test_a_mark_is_filled_from_the_lesson_or_else_named(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("<!-- from 05 thread_of -->\n```python\nimport json\n\nold\n```\n")
    assert b"import json\n\ndef thread_of(user, name):\n" in brought_up_to_date(page, "en")
    page.write_text("<!-- from 05 gone -->\n| old |\n")
    with pytest.raises(CommandError, match="lesson 05 has no gone"):
        brought_up_to_date(page, "en")


@pytest.mark.parametrize("name", PAGES)
def test_both_editions_have_the_same_shape(name):
    shape = r"(?m)^#+ |^\||^```|^<!--.*|\d\d_\w+\.ipynb"
    english, chinese = (page_of(name, code).read_text("utf-8") for code in ("en", "zh"))
    assert re.findall(shape, english) == re.findall(shape, chinese)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_each_answer_in_how_do_i_does_what_it_says(language):
    index = InMemoryVectorStore(DeterministicFakeEmbedding(size=4))
    index.add_documents([Document(f"of {t}", metadata={"tenant_id": t}) for t in ("acme", "other")])
    names = {"model": offline_model(), "large": scripted_model("Large."), "index": index}
    text = page_of("how-to", language).read_text("utf-8")
    for block in re.findall(r"```python\n(.*?)```", text, re.S):
        exec(block, names)
    alice, question, store = names["alice"], names["question"], InMemoryStore()
    boss = names["Caller"]("bob", "acme", "manager", "pro")

    def use(tool, context, **args):
        model = scripted_model({"name": names[tool].name, "args": args}, "Done.")
        agent = create_agent(model, [names[tool]], store=store)
        return agent.invoke(question, context=context)["messages"][-2].text

    assert use("get_role", boss) == "manager"
    refunds = [use("guarded_refund", user, order_id=7) for user in (alice, boss)]
    assert ["7" in reply for reply in refunds] == [False, True]
    assert use("search_documents", alice, query="of") == "of acme"
    use("remember", alice, fact="Likes tea.")
    assert store.list_namespaces() == [("notes", "acme", "alice")]
    namesake = names["Caller"]("alice", "other")
    assert len({str(names["thread_of"](user, "a")) for user in (alice, boss, namesake)}) == 3
    assert names["resumed"]["messages"][-2].text == "employee"
    assert names["graph"].invoke(question, context=boss)["messages"][-1].text == "Hello, bob."

    chooser = create_agent(scripted_model("Small."), middleware=[names["choose_model"]])
    replies = [
        chooser.invoke(question, context=user)["messages"][-1].text for user in (alice, boss)
    ]
    assert replies == ["Small.", "Large."]
    with watch() as run:
        names["team"].invoke({"messages": "Ask the clerk for my role."}, context=boss)
    assert run.model_saw("Plan: pro", agent="clerk") and run.model_saw("manager", agent="clerk")
