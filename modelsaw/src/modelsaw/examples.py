"""Made-up arguments for a tool, and a made-up input for a graph, from their schemas."""

from typing import Any

from langchain_core.utils.json_schema import dereference_refs

from modelsaw import graphs, upstream
from modelsaw.upstream import Schema

Call = dict[str, Any]  # A tool's name and its arguments.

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
