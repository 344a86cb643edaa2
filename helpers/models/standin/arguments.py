"""Rule 2: simple arguments, copied out of the request."""

import re
from typing import Any

from helpers.models.standin.words import FILLER, HAN, HAN_FILLER, QUOTED, names, words

NUMBER = r"(?<![A-Za-z0-9_.-])-?\d+(?:,\d{3})*(?:\.\d+)?(?![A-Za-z0-9_]|-\w)"
TOKEN = r"[A-Za-z0-9/](?:[A-Za-z0-9_@./:-]*[A-Za-z0-9])?"
CODE = rf"(?<![A-Za-z0-9])(?=[A-Za-z0-9_.-]*[0-9@/]){TOKEN}"  # B-12, x@y.org, /a/b.txt
PROPER_NAME = r"(?<=[^.?!\s] )(?!I\b)[A-ZÀ-Þ][\w-]*(?: [A-ZÀ-Þ][\w-]+)*"
CODE_NAMES = {"id", "number", "code", "key", "path", "date", "email", "ref", "sku"}


def kind(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema of an argument, without the "or null" of an optional one."""
    return next((s for s in schema.get("anyOf", []) if s.get("type") != "null"), schema)


def convert(text: str, schema: dict[str, Any]) -> Any:
    if schema.get("type") in ("integer", "number"):
        if not re.fullmatch(NUMBER, text):
            return None
        digits = text.replace(",", "")
        return float(digits) if "." in digits else int(digits)
    if schema.get("type") == "boolean":
        return text.lower() in ("true", "yes")
    if schema.get("type") == "array":
        items = [convert(item, schema.get("items", {})) for item in re.split(r", *| and ", text)]
        return [item for item in items if item is not None] or None
    return text[1:-1] if re.fullmatch(QUOTED, text) else text


def sure_patterns(name: str, schema: dict[str, Any]) -> list[str]:
    """Patterns that tie a value to this very argument. Group 1 is the value."""
    label = re.escape(name).replace("_", "[ _]")
    first = re.escape(name.split("_")[0])
    patterns = [rf"(?i)\b{label} *[=:] *({QUOTED}|[^\s,;]*[^\s,;.?!])"]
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
    return [f"({QUOTED})", r"(?:\bthat |: |：)([^\0]*[^\0\s.。])", f"({PROPER_NAME})", f"({CODE})"]


def leftover(request: str, known: set[str]) -> str:
    """What the request says beyond the words that chose the tool."""
    for word in sorted(word for word in known if re.match(f"[{HAN}]", word)):
        request = request.replace(word, " ")
    tokens = re.findall(r"[\w@/-]+", HAN_FILLER.sub(" ", request))
    new = [
        n for n, token in enumerate(tokens) if token.lower() not in FILLER and words(token) - known
    ]
    return " ".join(tokens[new[0] : new[-1] + 1]) if new else ""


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
        elif about.get("type") == "boolean":
            if words(name) & words(request) or name in required:
                denied = re.search(r"(?i)\b(no|not|without|off|false)\b", request)
                found[name] = bool(words(name) & words(request)) and not denied
        elif name in required:
            take(name, likely_patterns(name, about))
    for name in required:
        if name not in found and wanted[name].get("type") in ("string", "array"):
            is_code = set(name.lower().split("_")) & CODE_NAMES
            if "enum" not in wanted[name] and not is_code and (rest := leftover(request, known)):
                found[name], request = convert(rest, wanted[name]), ""
    return {name: found[name] for name in wanted if found.get(name) is not None}
