"""What lesson 13 says of namespaces, tried on its own code."""

import pytest
from deepagents import create_deep_agent
from deepagents.backends import StoreBackend
from langgraph.store.memory import InMemoryStore

from helpers import scripted_model, watch
from tests.support.forms import reply
from tests.support.lessons import up_to_the_form

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def lesson():
    return up_to_the_form("13")


@pytest.mark.parametrize("user_id", ["auth0|64f1", "张伟", 42, "alice@example.com"])
def test_an_awkward_id_raises_as_it_stands_and_works_in_hex(lesson, user_id):
    def remembered(namespace):
        user = lesson.Member("acme.example", user_id)
        agent = lesson.build_agent(scripted_model(lesson.save, "Saved.", "Hello."), namespace)
        agent.invoke(lesson.hello, lesson.thread("1"), context=user)
        with watch() as run:
            agent.invoke(lesson.hello, lesson.thread("2"), context=user)
        return lesson.private_lines(run)

    assert len(remembered(lesson.own_files)) == 2
    with pytest.raises((ValueError, TypeError), match="(?i)namespace"):
        remembered(lambda runtime: (runtime.context.user_id,))


def test_a_namespace_reads_the_files_of_a_longer_one():
    write = {"name": "write_file", "args": {"file_path": "/a.md", "content": "Hers: walnuts."}}
    search = {"name": "grep", "args": {"pattern": "Hers", "output_mode": "content"}}
    agent = create_deep_agent(
        scripted_model(write, "Saved.", search, "Done."),
        backend=StoreBackend(namespace=lambda runtime: runtime.context["namespace"]),
        store=InMemoryStore(),
    )
    agent.invoke({"messages": ["Go."]}, context={"namespace": ("acme", "alice")})
    with watch() as run:
        agent.invoke({"messages": ["Go."]}, context={"namespace": ("acme",)})
    run.assert_seen("walnuts")


def test_the_form_shows_the_other_tenants_document_in_the_open_search_only(lesson):
    assert "45%" in reply(lesson.played, "Run", search=0)
    fixed = reply(lesson.played, "Run", search=1)
    assert "12%" in fixed and "45%" not in fixed
