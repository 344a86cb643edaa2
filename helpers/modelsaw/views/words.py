"""The words for each code. Nothing decides anything by them."""

from ..findings.notes import Code, Note
from ..findings.search import Place

PLACES = {
    Place.SYSTEM_PROMPT: "system prompt",
    Place.USER_MESSAGE: "user's own message",
    Place.TASK: "task it was given",
    Place.REPLY: "model's earlier reply",
    Place.TOOL_RESULT: "tool result",
}
# Each says what happened and the fix, and has the number of the lesson that teaches it.
NOTES = {
    Code.CONTEXT_IS_LIST: (
        "The context is a list. batch() gives every input the same context, never one each. "
        "Make one call for each user, with asyncio.gather over ainvoke.",
        7,
    ),
    Code.LOST_IN_CHILD: (
        "The tool {tool} had a context, but the agent that it called had none. "
        "Pass context=runtime.context in that call.",
        8,
    ),
    Code.LOST_IN_NAMED_CHILD: (
        "The tool {tool} had a context, but the agent that it called, {agent}, had none. "
        "Pass context=runtime.context in that call.",
        8,
    ),
    Code.MISSING: (
        "{who} failed because runtime.context was None. Pass context= on every call.",
        8,
    ),
    Code.MISSING_ON_RESUME: (
        "{who} failed because runtime.context was None. Pass context= again when you resume.",
        7,
    ),
    Code.CHANGED_IN_TOOL: (
        "The context's {field} changed while the tool {tool} ran. "
        "Make it frozen, with tuples for lists, and keep what changes in state.",
        7,
    ),
    Code.CHANGED_LATER: (
        "The context's {field} had changed by the time of a later step of {agent}. "
        "Pass one context "
        "throughout. Make it frozen, with tuples for lists, and keep what changes in state.",
        7,
    ),
    Code.SECRET_SEEN: (
        "The secret field {field} reached the model of {agent}, in the {place}. "
        "Use it inside a tool, and keep it out of prompts, results and error text.",
        6,
    ),
    Code.NOT_OFFERED: (
        "The tool {tool} ran, although the model of {agent} was not offered it. "
        "Hiding a tool does not stop it: check the role inside the tool.",
        6,
    ),
    Code.FIELD_AS_ARGUMENT: (
        "The model chose the {field} argument of {tool}, and the context has a field of that name. "
        "If it says who is calling or what they may do, remove the argument and read "
        "runtime.context.",
        6,
    ),
}


def sentence(note: Note) -> str:
    code, facts = note
    text, lesson = NOTES[code]
    who = "The tool {tool}" if "tool" in facts else "The function {function}"
    facts = {**facts, "place": PLACES[facts["place"]]} if "place" in facts else facts
    return f"{text.replace('{who}', who).format(**facts)} See lesson {lesson:02}."
