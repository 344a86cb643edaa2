"""Every guess about the insides of LangChain, LangGraph and deepagents.

None of this is promised by them, so each name has a test in `test_upstream.py`. After an
upgrade, a failure there names the guess that no longer holds.
"""

import re
from collections.abc import Collection, Mapping
from functools import reduce
from typing import Any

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


def is_library(module: str) -> bool:
    """Whether a module is part of what runs an agent, and not the application's own code."""
    return module.partition(".")[0] in LIBRARIES


def built_in(tools: Collection[str]) -> set[str]:
    """Which of an agent's tools are a deep agent's own, and not the application's."""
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
    """The tool calls that a pause wants approved. Empty for any other kind of pause."""
    actions = asked.get("action_requests") if isinstance(asked, dict) else None
    sound = isinstance(actions, list) and all(isinstance(a, dict) and "name" in a for a in actions)
    return list(actions or []) if sound else []


def decision(asked: Any, approve: bool) -> Any:
    """The value that answers a pause with yes or no."""
    each = {"type": "approve" if approve else "reject"}
    return {"decisions": [each] * len(actions)} if (actions := approvals(asked)) else approve


def takes_messages(agent: Any) -> bool:
    return "messages" in getattr(agent, "channels", ())


def position(metadata: Mapping[str, Any]) -> tuple[int, str]:
    """Where a step stands in its graph, whichever thread reached it first."""
    return metadata.get("langgraph_step", 0), str(metadata.get("langgraph_path", ()))


def begins_agent(name: str, metadata: Mapping[str, Any]) -> bool:
    """Whether a chain is a named agent inside another. An unnamed one inherits the metadata."""
    return name == metadata.get("lc_agent_name") and "langgraph_node" in metadata


def has_thread(metadata: Mapping[str, Any]) -> bool:
    return metadata.get("thread_id") is not None


def model_name(metadata: Mapping[str, Any]) -> str | None:
    return metadata.get("ls_model_name")


def tools_offered(parameters: Mapping[str, Any]) -> dict[str, Schema]:
    """A request's tool schemas by name. Providers differ in how they wrap one."""
    return {
        str(schema.get("name") or schema.get("type")): schema
        for tool in parameters.get("tools") or []
        if isinstance(tool, dict)
        for schema in tool.get("function_declarations") or [tool.get("function", tool)]
    }


def runtime_of(local: Any) -> Any:
    """The runtime inside a middleware's request. Anything else comes back as it is."""
    is_request = type(local).__name__ in ("ModelRequest", "ToolCallRequest")
    return getattr(local, "runtime", None) if is_request else local


def _along(model: Any, *paths: str) -> list[Any]:
    return [
        reduce(lambda outer, name: getattr(outer, name, None), path.split("."), model)
        for path in paths
    ]


def http_client(model: Any) -> Any:
    """The httpx client under a provider's model, or None if it is kept somewhere else."""
    found = _along(model, "root_client._client", "_client._client")
    return next((client for client in found if hasattr(client, "event_hooks")), None)


def address(model: Any) -> str | None:
    """Where a provider's model will send its requests."""
    paths = "root_client.base_url", "anthropic_api_url", "_client._client.base_url", "base_url"
    return next((str(found) for found in _along(model, *paths) if found), None)
