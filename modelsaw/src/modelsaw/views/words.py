"""The text of each note. Code that needs to tell notes apart uses their `Code`, not this text."""

from ..findings.codes import Code, Note
from ..findings.request import RequestPart
from ..language import N_, _

PART_NAMES = {
    RequestPart.SYSTEM_PROMPT: N_("system prompt"),
    RequestPart.USER_MESSAGE: N_("user's own message"),
    RequestPart.TASK: N_("task it was given"),
    RequestPart.FROM_MIDDLEWARE: N_("message that middleware wrote"),
    RequestPart.REPLY: N_("model's earlier reply"),
    RequestPart.TOOL_RESULT: N_("tool result"),
    RequestPart.TOOL_SCHEMA: N_("tool schemas"),
    RequestPart.RESPONSE_FORMAT: N_("response format"),
    RequestPart.SETTINGS: N_("model's settings"),
}
# Each says what happened, and how to fix it.
NOTES = {
    Code.NOTHING_RECORDED: N_(
        "Nothing was recorded. Call an agent or a model inside the `with watch()` block."
    ),
    Code.CALL_IN_OTHER_THREAD: N_(
        "This record is incomplete: while the block was open, a model was called in a Python "
        "thread or an async task that the block does not cover. If your code starts a thread, use "
        "ContextThreadPoolExecutor from langchain_core.runnables.config. If that call was "
        "unrelated, let it end before the block begins."
    ),
    Code.TOO_DEEP: N_(
        "This record is incomplete: agents called each other more than 60 deep, and the deeper "
        "calls were left out. Check for agents that keep handing the work to each other."
    ),
    Code.CONTEXT_TOO_LARGE: N_(
        "The context holds more than {limit:,} values. The deepest were not read, so they are not "
        "in the table, and a secret among them is not masked. Use a smaller context in this test."
    ),
    Code.NOTES_FAILED: N_(
        "Some notes may be missing, because the search for mistakes failed with {error}. "
        "The record itself is not affected."
    ),
    Code.CONTEXT_IS_LIST: N_(
        "The context is a list. batch() gives every input the same context, never one each. "
        "Make one call for each user, with asyncio.gather over ainvoke."
    ),
    Code.LOST_IN_CHILD: N_(
        "The tool {tool} had a context, but the agent that it called had none. "
        "Pass context=runtime.context in that call."
    ),
    Code.LOST_IN_NAMED_CHILD: N_(
        "The tool {tool} had a context, but the agent that it called, {agent}, had none. "
        "Pass context=runtime.context in that call."
    ),
    Code.LOST_IN_NODE: N_(
        "The node {node} had a context, but the agent that it called had none. "
        "Pass context=runtime.context in that call."
    ),
    Code.LOST_IN_THREAD: N_(
        "The tool {tool} had a context, but something that it called had none, and that call was "
        "not recorded. A plain Python thread loses the context: use ContextThreadPoolExecutor from "
        "langchain_core.runnables.config, or pass context=runtime.context."
    ),
    Code.MISSING: N_("{who} failed because runtime.context was None. Pass context= on every call."),
    Code.MISSING_ON_RESUME: N_(
        "{who} failed because runtime.context was None. Pass context= again when you resume."
    ),
    Code.PASSED_IN_CONFIGURABLE: N_(
        'The call passed {field} in config["configurable"], which does not reach '
        "runtime.context. Pass it with context=."
    ),
    Code.READ_FROM_CONFIGURABLE: N_(
        '{who} looks for {field} in config["configurable"], but it is in the context. '
        "Read it from runtime.context."
    ),
    Code.THREAD_ID_READ_FROM_CONTEXT: N_(
        "{who} looks for thread_id in the context, which has none. "
        "It is runtime.execution_info.thread_id."
    ),
    Code.THREAD_ID_PASSED_IN_CONTEXT: N_(
        "The call passed thread_id in the context, where a checkpointer does not look. "
        'Pass it in config["configurable"].'
    ),
    Code.OBJECT_READ_AS_DICT: N_(
        "{who} read the context as a dict, but it is a {kind}. Write runtime.context.{field}."
    ),
    Code.DICT_READ_AS_OBJECT: N_(
        "{who} read the context as an object, but it is a dict. Write "
        'runtime.context["{field}"], or give the agent a dataclass as its context_schema.'
    ),
    Code.NO_SUCH_FIELD: N_("{who} read {field}, and the context has only {names}."),
    Code.UNKNOWN_KEY: N_(
        "The dict passed as the context has the key {field}, and {kind} has only {names}. "
        "Correct the key."
    ),
    Code.MISSING_KEY: N_("The dict passed as the context lacks {field}, which {kind} requires."),
    Code.RUNTIME_TYPE: N_(
        "The tool {tool} offers its parameter {parameter} to the model. Type it exactly "
        "ToolRuntime[YourContext]: not Runtime, not optional, and not left out."
    ),
    Code.RESERVED_NAME: N_(
        "The tool {tool} has an argument named {parameter}, a name that LangChain fills in "
        "itself. Rename it."
    ),
    Code.NEVER_INJECTED: N_(
        "The tool {tool} marks its parameter {parameter} as an InjectedToolArg, which hides it "
        "from the model, and nothing filled it in. Take a ToolRuntime[YourContext] instead, and "
        "read the value from runtime.context."
    ),
    Code.ARGS_SCHEMA: N_(
        "The tool {tool} cannot receive its parameter {parameter}, because its args_schema forbids "
        "extra fields or has no fields. Remove args_schema."
    ),
    Code.CHANGED_IN_TOOL: N_(
        "The context's {names} changed while the tool {tool} ran. "
        "Make it frozen, with tuples for lists, and keep what changes in state."
    ),
    Code.CHANGED_LATER: N_(
        "The context's {names} had changed by the time of a later step of {agent}. "
        "Pass one context throughout. Make it frozen, with tuples for lists, and keep what "
        "changes in state."
    ),
    Code.SECRET_SEEN: N_(
        "The secret field {field} reached the model of {agent}, in the {part}. "
        "Use it inside a tool, and keep it out of prompts, results and error text."
    ),
    Code.NO_SUCH_SECRET: N_(
        "watch() was told that {field} is secret, and no context had a field of that name. "
        "Check its spelling."
    ),
    Code.CROSSED: N_(
        "One call's {field} reached the model of {agent} in another caller's call, in the "
        "{part}. Unless that caller may see it, find what the two calls share, such as a cache, "
        "an object or stored data, and keep it apart for each user. This note covers only secrets "
        "and fields named like an identity. isolation() tests a user's other data."
    ),
    Code.SHARED_THREAD: N_(
        "Two calls with a different {field} shared one thread, so the second one's model was "
        "sent the first one's conversation. Prefix the thread id with the user's id."
    ),
    Code.NOT_OFFERED: N_(
        "The tool {tool} ran, although the model of {agent} was not offered it. "
        "Hiding a tool does not stop it: check the role inside the tool."
    ),
    Code.FIELD_AS_ARGUMENT: N_(
        "The model chose the {field} argument of {tool}, and the context has a field of that name. "
        "If it says who is calling or what they may do, remove the argument and read "
        "runtime.context."
    ),
}
ABOUT_THE_RECORD = (
    Code.NOTHING_RECORDED,
    Code.CALL_IN_OTHER_THREAD,
    Code.TOO_DEEP,
    Code.CONTEXT_TOO_LARGE,
    Code.NOTES_FAILED,
)
# The lesson that explains each note. Any other note points to lesson 08, the debugging clinic.
LESSONS = {
    1: (Code.UNKNOWN_KEY, Code.MISSING_KEY),
    5: (Code.PASSED_IN_CONFIGURABLE, Code.READ_FROM_CONFIGURABLE, Code.SHARED_THREAD),
    6: (Code.NOT_OFFERED, Code.FIELD_AS_ARGUMENT),
    7: (Code.MISSING_ON_RESUME,),
    14: (Code.SECRET_SEEN, Code.NO_SUCH_SECRET),
    15: (Code.CROSSED, Code.CONTEXT_IS_LIST, Code.CHANGED_IN_TOOL, Code.CHANGED_LATER),
}


def advice(note: Note) -> str:
    code, facts = note
    if "function" in facts:
        who = _("The function {function}").format(**facts)
    else:
        who = _("The tool {tool}").format(**facts) if "tool" in facts else _("Some middleware")
    part = _(PART_NAMES[facts["part"]]) if "part" in facts else ""
    names = ", ".join(facts.get("names", ())[:12])
    return _(NOTES[code]).format(**{**facts, "who": who, "part": part, "names": names})


def sentence(note: Note) -> str:
    if note[0] in ABOUT_THE_RECORD:
        return advice(note)
    lesson = next((number for number, codes in LESSONS.items() if note[0] in codes), 8)
    return _("{advice} See lesson {lesson:02}.").format(advice=advice(note), lesson=lesson)
