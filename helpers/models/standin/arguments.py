"""Rule 2: simple arguments, copied out of the request."""

import re
from typing import Any

from helpers.models.standin.choices import Option, choose
from helpers.models.standin.words import FILLER, HAN_FILLER, QUOTED, is_chinese, names, words

NUMBER = r"(?<![A-Za-z0-9_.-])-?\d+(?:,\d{3})*(?:\.\d+)?(?![A-Za-z0-9_]|-\w)"
TOKEN = r"[A-Za-z0-9/](?:[A-Za-z0-9_@./:-]*[A-Za-z0-9])?"
CODE = rf"(?<![A-Za-z0-9])(?=[A-Za-z0-9_.-]*[0-9@/]){TOKEN}"  # B-12, x@y.org, /a/b.txt
PROPER_NAME = r"(?<=[^.?!\s] )(?!I\b)[A-ZÀ-Þ][\w-]*(?: [A-ZÀ-Þ][\w-]+)*"
STOP = r"\s,;，；。？！、"
SUM = r"[-(]*\d[\d.() ]*(?:[-+*/^%×÷]+[-( ]*\d[\d.() ]*)+(?<=[\d)])"  # 12 * 7
# An argument with such a name takes a whole phrase, and not the name or the number inside it.
PHRASE_NAMES = {"query", "text", "task", "fact", "question", "topic", "note", "message", "content"}
# Words that come before or after a value in Chinese, as in 请把…添加到 and 设为….
LEADING = (
    "请问|请你?|麻烦|帮我|帮忙|给我|告诉我|我想知道|我想|查询|查一?下|看一?下|一下|关于|有关"
    "|[设改换][为成]|[把将到是]|里(?=\\0|$)"
)
TRAILING = "怎么样|怎样|如何|是什么|是多少|多少|一下|谢谢|[加放写记]到|[的吗呢吧啊]"
DAYS = "今天|明天|后天|现在"
CODE_NAMES = {"id", "number", "code", "key", "path", "date", "email", "ref", "sku"}


def kind(schema: dict[str, Any]) -> dict[str, Any]:
    """An argument's schema without "or null". Any allowed values are gathered under "enum"."""
    kinds = [each for each in schema.get("anyOf", []) if each.get("type") != "null"] or [schema]
    if all("enum" in each or "const" in each for each in kinds):
        allowed = [value for each in kinds for value in each.get("enum") or [each.get("const")]]
        return {**kinds[0], "enum": allowed}
    return kinds[0]


def allowed_items(schema: dict[str, Any]) -> list[Option]:
    """The values that a list may hold, if its schema names them, each with any description."""
    items = schema.get("items", {})
    described = {
        each.get("const"): each.get("description", "") for each in items.get("anyOf", [items])
    }
    return [
        Option(value, described.get(value, ""), {})
        for value in kind(items).get("enum", [])
        if isinstance(value, str)
    ]


def convert(text: str, schema: dict[str, Any]) -> Any:
    if "enum" in schema:
        said = text.strip("\"'“”「」").lower()
        return next((value for value in schema["enum"] if str(value).lower() == said), None)
    if schema.get("type") in ("integer", "number"):
        if not re.fullmatch(NUMBER, text):
            return None
        digits = text.replace(",", "")
        return float(digits) if "." in digits else int(digits)
    if schema.get("type") == "boolean":
        return text.lower() in ("true", "yes")
    if schema.get("type") == "array":
        items = [
            convert(item, kind(schema.get("items", {}))) for item in re.split(r", *| and ", text)
        ]
        return [item for item in items if item is not None] or None
    return text[1:-1] if re.fullmatch(QUOTED, text) else text


def sure_patterns(name: str, schema: dict[str, Any]) -> list[str]:
    """Patterns that tie a value to this very argument. Group 1 is the value."""
    label = re.escape(name).replace("_", "[ _]")
    first = re.escape(name.split("_")[0])
    patterns = [rf"(?i)(?<![a-z0-9_]){label} *[=:：] *({QUOTED}|[^{STOP}]*[^{STOP}.?!])"]
    if schema.get("type") in ("integer", "number"):
        patterns += [rf"(?i)({NUMBER}) {first}s?\b", rf"(?i)\b{first}s? (?:of |is |#)?({NUMBER})"]
    elif schema.get("type") == "string" and "enum" not in schema:
        patterns += [rf"\b(?i:(?:{label}|{first})) (?:is |#)?({QUOTED}|{CODE}|{PROPER_NAME})"]
    return patterns


def likely_patterns(name: str, schema: dict[str, Any]) -> list[str]:
    """Patterns for a value of the right shape, wherever it stands."""
    if schema.get("type") in ("integer", "number"):
        return [f"({NUMBER})"]
    if schema.get("type") == "array":
        item = r"[^\s,.?!\0]+"
        return [rf"({item}(?:, {item})*,? and {item}|{item}(?:, {item})+)"]
    if set(name.lower().split("_")) & CODE_NAMES:
        return [f"({QUOTED})", f"({CODE})", f"({PROPER_NAME})"]
    if name.lower() in ("expression", "formula"):
        return [f"({QUOTED})", f"({SUM})"]
    marked = [f"({QUOTED})", r"(?:\bthat |: |：)([^\0]*[^\0\s.。])"]
    return marked if name.lower() in PHRASE_NAMES else [*marked, f"({PROPER_NAME})", f"({CODE})"]


def leftover(request: str, known: set[str], name: str) -> str:
    """What the request says beyond the words that chose the tool."""
    if any(is_chinese(word) and word in request for word in known):
        return _chinese_leftover(request, known, is_phrase=name.lower() in PHRASE_NAMES)
    tokens = list(re.finditer(r"[\w@/-]+", request))
    new = [t for t in tokens if t[0].lower() not in FILLER and words(t[0]) - known]
    rest = request[new[0].start() : new[-1].end()] if new else ""
    return "" if "\0" in rest else rest


def _chinese_leftover(request: str, known: set[str], is_phrase: bool) -> str:
    """The text left around the words that chose the tool. Empty unless it is a single piece."""
    used = {n for at in range(len(request)) if request[at : at + 2] in known for n in (at, at + 1)}
    text = "".join("\0" if at in used else character for at, character in enumerate(request))
    days = "" if is_phrase else f"|{DAYS}"
    ends = rf"^(?:{LEADING}{days}|[{STOP}])+|(?:{TRAILING}{days}|[{STOP}.?!])+$"
    stretches = (re.sub(ends, "", stretch) for stretch in text.split("\0"))
    found = [each for each in stretches if HAN_FILLER.sub("", each).strip("里中上")]
    is_sure = len(found) == 1 and (is_phrase or not HAN_FILLER.search(found[0]))
    return found[0] if is_sure else ""


def fill(request: str, schema: dict[str, Any], known: set[str]) -> dict[str, Any]:
    """Values for as many of a tool's arguments as the request gives. Each is used once."""
    wanted = {name: kind(about) for name, about in schema.get("properties", {}).items()}
    required = schema.get("required", [])
    found: dict[str, Any] = {}

    def take(name: str, patterns: list[str]) -> None:
        nonlocal request
        for pattern in patterns:
            match = None if name in found else re.search(pattern, request)
            if match and (value := convert(match[1], wanted[name])) is not None:
                found[name] = value
                request = request[: match.start(1)] + "\0" + request[match.end(1) :]

    for name, about in wanted.items():
        take(name, sure_patterns(name, about))
    for name, about in wanted.items():
        if name in found or about.get("type") == "object":
            continue
        if "enum" in about:
            said = [choice for choice in about["enum"] if names(request, str(choice))]
            if said:
                found[name] = min(said, key=lambda c: request.lower().find(str(c).lower()))
                request = re.sub(rf"(?i)\b{re.escape(str(found[name]))}\b", "\0", request, count=1)
        elif allowed := allowed_items(about):  # They are chosen as tools are, by rule 1.
            chosen = dict.fromkeys(option.name for option, _part in choose(request, allowed))
            if chosen or name in required:
                found[name] = list(chosen)
        elif about.get("type") == "boolean":
            if words(name) & words(request) or name in required:
                denied = re.search(r"(?i)\b(no|not|without|off|false)\b", request)
                found[name] = bool(words(name) & words(request)) and not denied
        elif name in required:
            take(name, likely_patterns(name, about))
    for name in required:
        if name not in found and wanted[name].get("type") in ("string", "array"):
            is_code = set(name.lower().split("_")) & {*CODE_NAMES, "expression", "formula"}
            if (
                "enum" not in wanted[name]
                and not is_code
                and (rest := leftover(request, known, name))
            ):
                found[name], request = convert(rest, wanted[name]), ""
    return {name: found[name] for name in wanted if found.get(name) is not None}
