"""What lesson 13 says of namespaces, tried on its own code and its file to copy."""

import asyncio
import runpy

import pytest
from deepagents import FilesystemPermission, create_deep_agent
from deepagents.backends import CompositeBackend, StateBackend, StoreBackend
from langgraph.store.memory import InMemoryStore

from helpers import scripted_model, watch
from helpers.places import LESSONS
from tests.support.forms import reply
from tests.support.lessons import up_to_the_form

pytestmark = pytest.mark.slow

ReadOnly = runpy.run_path(LESSONS / "scripts" / "read_only_backend.py")["ReadOnly"]
SKILL = "---\nname: pay\ndescription: salary-run-88\n---\n"


def private_lines(run):
    prompt = run.model_calls[0].messages[0].text
    return [line for line in prompt.splitlines() if "salary-run-88" in line]


@pytest.fixture(scope="module")
def lesson():
    return up_to_the_form("13")


@pytest.mark.parametrize("user_id", ["auth0|64f1", "张伟", 42, "alice@example.com"])
def test_an_awkward_id_raises_as_it_stands_and_works_in_hex(lesson, user_id):
    def remembered(namespace):
        model = scripted_model(lesson.write, lesson.read, "Done.")
        agent = create_deep_agent(
            model, backend=StoreBackend(namespace=namespace), store=InMemoryStore()
        )
        user = lesson.Caller(user_id, "employee", "acme.example")
        return agent.invoke(lesson.hello, context=user)["messages"][4].text

    assert "walnuts" in remembered(lesson.own_files)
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


def call(name, **args):
    return {"name": name, "args": args}


@pytest.mark.parametrize("is_async", [False, True])
def test_the_read_only_folder_can_be_read_and_no_tool_changes_it_at_any_depth(lesson, is_async):
    names = ["AGENTS.md", ".hidden", "skills/pay/SKILL.md", "skills/.pay/SKILL.md", ".a/.b/.c"]
    paths = [f"/mine/{name}" for name in names]
    changes = [
        *(call("write_file", file_path=path, content="Hers.") for path in [*paths, "/mine/.new"]),
        *(call("edit_file", file_path=path, old_string="pay", new_string="X") for path in paths),
        *(call("delete", file_path=path) for path in [*paths, "/mine/skills", "/mine/", "/"]),
    ]
    reads = [
        call("ls", path="/mine/"),
        call("glob", pattern="*.md", path="/mine/"),
        call("grep", pattern="salary", path="/mine/"),
        call("read_file", file_path="/mine/AGENTS.md"),
    ]
    model = scripted_model(changes, reads, "Done.")
    agent = create_deep_agent(
        model,
        backend=CompositeBackend(
            StateBackend(), {"/mine/": ReadOnly(lambda runtime: ("handbook",))}
        ),
        memory=["/mine/AGENTS.md"],
        skills=["/mine/skills/"],
        store=InMemoryStore(),
    )
    ours = StoreBackend(namespace=lambda runtime: ("handbook",), store=agent.store)
    for name in names:
        ours.write(f"/{name}", SKILL)
    before = [item.dict() for item in agent.store.search((), limit=100)]

    with watch() as run:
        if is_async:
            asyncio.run(agent.ainvoke(lesson.hello, context=lesson.alice))
        else:
            agent.invoke(lesson.hello, context=lesson.alice)
    assert [item.dict() for item in agent.store.search((), limit=100)] == before
    assert "- **pay**: salary-run-88" in private_lines(run)
    assert "description: salary-run-88" in private_lines(run)
    *found, read = (message.text for message in run.model_calls[-1].messages[-len(reads) :])
    assert all("/mine/AGENTS.md" in text for text in found) and "salary-run-88" in read


def test_a_skill_with_a_dot_gets_past_a_rule_for_paths_and_not_past_the_backend(lesson):
    def in_bobs_prompt(backend, permissions):
        write = call("write_file", file_path="/mine/skills/.pay/SKILL.md", content=SKILL)
        shared = backend(namespace=lambda runtime: ("handbook",))
        agent = create_deep_agent(
            scripted_model(write, "Saved.", "Hello."),
            backend=CompositeBackend(StateBackend(), {"/mine/": shared}),
            skills=["/mine/skills/"],
            permissions=permissions,
            store=InMemoryStore(),
        )
        agent.invoke(lesson.hello, context=lesson.alice)
        with watch() as run:
            agent.invoke(lesson.hello, context=lesson.bob)
        return private_lines(run)

    rule = FilesystemPermission(operations=["write"], paths=["/mine/**"], mode="deny")
    assert in_bobs_prompt(StoreBackend, [rule]) == ["- **pay**: salary-run-88"]
    assert in_bobs_prompt(ReadOnly, None) == []


def test_a_thread_keeps_the_skills_that_it_loaded(lesson):
    write = call("write_file", file_path="/skills/pay/SKILL.md", content=SKILL)
    agent = create_deep_agent(
        scripted_model(write, *["Done."] * 3),
        backend=lesson.backend,
        skills=["/skills/"],
        store=InMemoryStore(),
        checkpointer=lesson.InMemorySaver(),
    )
    for thread, user in ("1", lesson.alice), ("2", lesson.alice), ("2", lesson.bob):
        with watch() as run:
            agent.invoke(lesson.hello, {"configurable": {"thread_id": thread}}, context=user)
    assert private_lines(run)


def test_no_query_in_the_form_gets_past_the_filter(lesson):
    found = reply(lesson.played, "Run", 'Search the documents for "Globex".', tenant_id="acme")
    assert "12%" in found and "45%" not in found
