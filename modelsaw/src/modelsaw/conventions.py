"""The names, metadata and messages that LangChain, LangGraph and deepagents use."""

import re
import sys
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from types import ModuleType
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables.config import var_child_runnable_config

Schema = dict[str, Any]

LIBRARIES = frozenset(
    {"langchain", "langchain_core", "langgraph", "deepagents", "langsmith", "pydantic"}
    | {"concurrent", "asyncio", "contextlib"}
)
# What deepagents gives every agent: a way to delegate, a subagent, and tools for files and a shell.
TASK, GENERAL_PURPOSE = "task", "general-purpose"
OWN_TOOLS = frozenset(
    {"ls", "read_file", "write_file", "edit_file", "delete", "glob", "grep", "execute"}
    | {"write_todos"}
)
TODO = "langchain.agents.middleware.todo"


def is_library(module: str) -> bool:
    """Whether a module is part of what runs an agent, and not the application's own code."""
    return module.partition(".")[0] in LIBRARIES


def built_in_names(tools: Collection[str]) -> set[str]:
    """Which of an agent's tool names belong to deepagents' built-in tools."""
    deep = "ls" in tools and "read_file" in tools
    return {name for name in tools if deep and (name in OWN_TOOLS or name == TASK)}


def subagents(tool: Schema) -> dict[str, str]:
    """The subagents that a tool can delegate to, with their descriptions."""
    arguments = tool.get("parameters", {}).get("properties", {})
    if tool["name"] != TASK or "subagent_type" not in arguments:
        return {}
    listing = tool.get("description", "").partition("\n\nSpecify subagent_type")[0]
    return dict(re.findall(r"^- ([^:\n]+): (.*)", listing, re.M))


def delegate(subagent: str, description: str = "Do your job.") -> dict[str, Any]:
    """The tool call that hands work to a subagent."""
    return {"name": TASK, "args": {"description": description, "subagent_type": subagent}}


def delegated_to(tool: str, args: Mapping[str, Any]) -> str | None:
    return str(args["subagent_type"]) if tool == TASK and "subagent_type" in args else None


def approvals(asked: Any) -> list[dict[str, Any]]:
    """The tool calls that an interrupt asks to have approved. Empty for other interrupts."""
    actions = asked.get("action_requests") if isinstance(asked, dict) else None
    sound = isinstance(actions, list) and all(isinstance(a, dict) and "name" in a for a in actions)
    return list(actions or []) if sound else []


def decision(asked: Any, approve: bool) -> Any:
    """The resume value that approves or rejects an interrupt."""
    each = {"type": "approve" if approve else "reject"}
    return {"decisions": [each] * len(actions)} if (actions := approvals(asked)) else approve


def takes_messages(agent: Any) -> bool:
    return "messages" in getattr(agent, "channels", ())


def position(metadata: Mapping[str, Any]) -> tuple[int, str]:
    """A step's position in its graph, which does not depend on how parallel steps are timed."""
    return metadata.get("langgraph_step", 0), str(metadata.get("langgraph_path", ()))


def begins_agent(name: str, metadata: Mapping[str, Any]) -> bool:
    """Whether a chain is the start of a named agent inside another agent.

    The chain's own name is compared too, because an unnamed agent inherits `lc_agent_name` from the
    agent around it.
    """
    return name == metadata.get("lc_agent_name") and "langgraph_node" in metadata


def node_path(metadata: Mapping[str, Any]) -> Any:
    """Identifies the node that a step is in. Nodes that run in parallel get different values."""
    return metadata.get("langgraph_path")


def node_run(metadata: Mapping[str, Any]) -> Any:
    """Identifies one run of a node. A node that runs twice gets a different value each time."""
    return metadata.get("langgraph_checkpoint_ns")


def node_name(metadata: Mapping[str, Any]) -> str | None:
    return metadata.get("langgraph_node")


def begins_node(tags: Iterable[str] | None) -> bool:
    """Whether a chain is one run of a graph's node."""
    return any(tag.startswith("graph:step:") for tag in tags or ())


def enclosing_run() -> Any:
    """The id of the node or tool that the running code is in, if any."""
    config = var_child_runnable_config.get() or {}
    return getattr(config.get("callbacks"), "parent_run_id", None)


def says_no_such_tool(text: str) -> bool:
    """Whether a tool result is the error for calling a tool or subagent that does not exist."""
    return bool(re.match(r"Error: .* is not a valid tool, try|We cannot invoke subagent ", text))


def calling_middleware(metadata: Mapping[str, Any]) -> str | None:
    """The name of the middleware that made this model call, as for a summary. None if none did."""
    name, _, hook = str(metadata.get("langgraph_node")).rpartition(".")
    if hook in ("before_agent", "before_model", "after_model", "after_agent"):
        return name if name.lower().endswith("middleware") else f"{name} middleware"
    return f"{metadata['lc_source']} middleware" if metadata.get("lc_source") else None


def written_by_middleware(message: BaseMessage) -> bool:
    return "lc_source" in message.additional_kwargs


def swallowed(text: str) -> tuple[str, str] | None:
    """If retry middleware turned an exception into this text, the exception's class and message."""
    said = re.match(r"Model call failed after \d+ attempts? with (\w+): (.*)", text, re.S)
    return (said[1], said[2]) if said else None


def built_in_text() -> str:
    """All the text that describes the built-in tools, so that a search can leave it out."""
    names = "deepagents.middleware.filesystem", "deepagents.middleware.subagents", TODO
    return _text_in(*(sys.modules[name] for name in names if name in sys.modules))


@cache
def _text_in(*modules: ModuleType) -> str:
    texts: list[Any] = [*OWN_TOOLS]
    for module in modules:
        for value in vars(module).values():
            if isinstance(value, type) and value.__module__ == module.__name__:
                texts.append(value.__doc__)
                for name, field in getattr(value, "model_fields", {}).items():
                    texts += [name, field.description, str(field.default), str(field.annotation)]
            texts += value.values() if type(value) is dict else [value]
    return "\n".join(text for text in texts if type(text) is str)


def asks_for_a_form(details: Mapping[str, Any]) -> bool:
    """Whether a model call comes from `with_structured_output`. Its schema is called a "form"."""
    return "ls_structured_output_format" in (details.get("options") or {})


def holds_a_response(update: Mapping[str, Any]) -> bool:
    """Whether a node's result has the answer that `response_format` asks for."""
    return update.get("structured_response") is not None


def model_name(metadata: Mapping[str, Any]) -> str | None:
    return metadata.get("ls_model_name")


def tools_offered(parameters: Mapping[str, Any]) -> list[tuple[str, Schema]]:
    """A request's tool schemas, each with its name. Providers differ in how they wrap one."""
    return [
        (str(schema.get("name") or schema.get("type")), schema)
        for tool in parameters.get("tools") or []
        if isinstance(tool, dict)
        for schema in tool.get("function_declarations") or [tool.get("function", tool)]
    ]


def runtime_of(local: Any) -> Any:
    """The runtime inside a middleware's request. Any other value is returned unchanged."""
    is_request = type(local).__name__ in ("ModelRequest", "ToolCallRequest")
    return getattr(local, "runtime", None) if is_request else local
