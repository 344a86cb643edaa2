"""Small agents for the tests, on a subject that no lesson uses."""

from dataclasses import dataclass, field

from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool

from helpers import offline_model, watch

THREAD = {"configurable": {"thread_id": "1"}}


@dataclass
class Guest:
    room: str = "Orchid"
    wing: str = "Harbour"
    door_code: str = field(default="open-sesame-91", repr=False)


@tool
def get_room(runtime: ToolRuntime[Guest]) -> str:
    """Get the guest's room."""
    return runtime.context.room


@tool
def get_wing(runtime: ToolRuntime[Guest]) -> str:
    """Get the wing of the hotel."""
    return runtime.context.wing


@tool
def get_door_code(runtime: ToolRuntime[Guest]) -> str:
    """Get the door code."""
    return runtime.context.door_code


def ask(text):
    return {"messages": [{"role": "user", "content": text}]}


def call(name, /, **args):
    return {"name": name, "args": args}


def delegate(name, description="Go on."):
    return call("task", description=description, subagent_type=name)


def subagent(name, *tools, description="Helps.", **more):
    return {
        "name": name,
        "description": description,
        "system_prompt": "Help.",
        "tools": tools,
    } | more


def hotel(model=None, tools=(get_room, get_wing, get_door_code), **options):
    return create_agent(model or offline_model(), tools=tools, context_schema=Guest, **options)


def deep_hotel(model=None, **options):
    staff = [subagent("porter", get_room, get_wing), subagent("locksmith", get_door_code)]
    return create_deep_agent(
        model or offline_model(), subagents=staff, context_schema=Guest, **options
    )


def watched(agent, question="Which room?", *config, **kwargs):
    with watch() as run:
        agent.invoke(ask(question) if isinstance(question, str) else question, *config, **kwargs)
    return run


async def drain(stream):
    return [piece async for piece in stream]


def both_views(run):
    return repr(run), run._repr_html_()
