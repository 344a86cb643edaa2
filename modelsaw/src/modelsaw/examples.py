"""Made-up arguments for a tool, and a made-up input for a graph, from their schemas."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.utils.json_schema import dereference_refs

from modelsaw import graphs, upstream
from modelsaw.language import _
from modelsaw.upstream import Schema

Call = dict[str, Any]  # A tool's name and its arguments.
Arguments = Mapping[str, Sequence[Mapping[str, Any]]]  # For each tool, the sets to try.

TEXT, QUESTION = "test", "Go on."
FORMATS = {
    "date": "2030-01-02",
    "date-time": "2030-01-02T03:04:05Z",
    "time": "03:04:05",
    "email": "test@example.invalid",
    "uri": "https://example.invalid",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def example(schema: Schema, text: str = TEXT) -> Any:
    """A value that fits a JSON schema. An object gets only its required properties."""
    for key in "const", "default":
        if schema.get(key) not in (None, ""):
            return schema[key]
    if listed := schema.get("enum") or schema.get("examples"):
        return listed[0]
    if either := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return example(either[0], text)
    kind = schema.get("type", "object" if "properties" in schema else "string")
    kind = kind[0] if isinstance(kind, list) else kind
    if kind == "object":
        parts = schema.get("properties", {})
        return {name: example(parts.get(name, {}), text) for name in schema.get("required", ())}
    if kind == "array":
        return [example(schema.get("items", {}), text)] * max(1, schema.get("minItems", 1))
    if kind in ("integer", "number"):
        least = max(1, schema.get("minimum", schema.get("exclusiveMinimum", 0) + 1))
        return min(least, schema.get("maximum", least))
    if kind == "string":
        text = FORMATS.get(schema.get("format", ""), text)
        return text.ljust(schema.get("minLength", 0), "x")[: schema.get("maxLength")]
    return True if kind == "boolean" else None


def few_values(schema: Schema) -> list[Any]:
    """Every value of a bool or an enum, optional or not. Any other type gives none."""
    if "anyOf" in schema:
        return [value for each in schema["anyOf"] for value in few_values(each)]
    if schema.get("type") == "boolean":
        return [True, False]
    return list(schema.get("enum", ()))


def example_arguments(tool: Schema, text: str = TEXT) -> dict[str, Any]:
    return dict(example({**tool.get("parameters", {}), "type": "object"}, text))


def parameters_of(tool: Schema) -> dict[str, Schema]:
    return dict(tool.get("parameters", {}).get("properties", {}))


def checked_arguments(args: Mapping[str, Any] | None) -> Arguments:
    """The `args` of an experiment, with a list for each tool."""
    found = {}
    for tool, given in (args or {}).items():
        found[tool] = list(given) if isinstance(given, list | tuple) else [given]
        if not found[tool] or not all(isinstance(each, Mapping) for each in found[tool]):
            message = _("args gives each tool a dict, or a list of dicts, as in {shape}.")
            raise TypeError(message.format(shape='{"refund": {"order_id": 2}}'))
    return found


def require_known_arguments(tool: Schema, args: Arguments) -> None:
    """Raise on a misspelt argument. Otherwise the real argument would get a made-up value."""
    known = parameters_of(tool)
    if tool.get("parameters", {}).get("additionalProperties"):
        return
    for given in args.get(tool.get("name", ""), ()):
        if unknown := [name for name in given if name not in known]:
            message = _("args gives {tool} the argument {name!r}, and it takes only {names}.")
            raise ValueError(message.format(tool=tool["name"], name=unknown[0], names=list(known)))


def example_input(agent: Any) -> Any:
    """A question, with whatever else the graph cannot start without."""
    messages = [{"role": "user", "content": QUESTION}]
    if not any(graphs.own_code_in(agent)):
        return {"messages": messages}
    try:
        schema = dereference_refs(agent.get_input_jsonschema())
    except Exception:  # State may hold a type that has no JSON schema.
        schema = {}
    if schema.get("type") == "array":
        return messages
    if schema.get("type") == "string":
        return QUESTION
    if "properties" not in schema:
        return {"messages": messages}
    if not upstream.takes_messages(agent):
        return example(schema)
    # The JSON schema marks every key of a TypedDict as required, but a graph starts without them.
    others = {} if graphs.input_is_a_dict(agent) else example(schema)
    return {**others, "messages": messages}
