"""What went wrong with a request to a real model, in the learner's words."""

import re
from dataclasses import dataclass
from json import JSONDecodeError
from urllib.parse import urlsplit

from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import BaseMessage
from pydantic import SecretStr

from helpers.models.errors import ModelError

STATUSES = {
    400: "could not use the request. Check the model's name and any options that you passed.",
    401: "refused the key. Check {key}, or create a new key.",
    402: "says that the account has no balance. Top it up, or set COURSE_MODEL=offline.",
    403: "does not allow this request. Check {key}, and any proxy on your network.",
    404: "has no such model or address. Check both in your settings.",
    422: "refused a parameter. Check the options that you passed to the model.",
    429: "is getting too many requests from you. Wait a minute, then try again.",
    500: "had a fault of its own. Wait a moment, then try again.",
    503: "is overloaded. Wait a few minutes, then try again.",
}
KEY_PARTS = re.compile(r"(?<![A-Za-z])sk-[\w*-]+|\*{3,}\w+|(?<=://)[^/\s]+(?=@)", re.ASCII)
EMPTY = "sent an empty reply, as a busy server may. Try again."
CUT_OFF = "sent a reply that was cut off. Try again."
NOT_JSON = "sent a reply that is not JSON. Check the address, and any proxy or Wi-Fi login page."
FINISHES = {
    "length": "sent a reply cut off at the length limit. Ask for less, or raise max_tokens.",
    "insufficient_system_resource": CUT_OFF,
    "content_filter": "withheld its reply by a content filter. Reword the request.",
}


@dataclass(frozen=True)
class Service:
    """Who a real model's requests go to, and how patient to be."""

    name: str
    address: str | None
    key_origin: str
    keys: tuple[SecretStr, ...]
    seconds: float
    retries: int = 3

    def error(self, problem: str, said: object = "") -> ModelError:
        host = urlsplit(self.address or "").netloc.rpartition("@")[2]
        text = f"{self.name}{f' at {host}' if host else ''} {problem}"
        return ModelError(f"{text} The details: {self.scrub(str(said))[:300]}" if said else text)

    def scrub(self, text: str) -> str:
        """A server may quote the key back, whole or in part."""
        for key in self.keys:
            text = text.replace(key.get_secret_value(), "[key]")
        return KEY_PARTS.sub("[key]", text)

    def too_slow(self) -> ModelError:
        return self.error(
            f"did not finish its reply within {self.seconds:g} s. "
            "Try again, or allow longer with COURSE_TIMEOUT=300 in .env."
        )

    def explain(self, error: Exception) -> Exception:
        if isinstance(error, ModelError):
            return error
        if isinstance(error, ContextOverflowError):  # Deep agents catch this kind, and summarise.
            return ContextOverflowError(str(self.error("was sent too much. Send less.", error)))
        if status := _status(error):
            problem = STATUSES.get(status) or STATUSES[500 if status >= 500 else 400]
            body = getattr(error, "body", None)
            said = body.get("message") if isinstance(body, dict) else None
            return self.error(f"({status}) {problem.format(key=self.key_origin)}", said or error)
        kinds = _kinds(error)
        if "Timeout" in kinds:
            return self.too_slow()
        if re.search("RemoteProtocol|ReadError|Incomplete", kinds):
            return self.error(CUT_OFF)
        if "Connect" in kinds:
            return self.error(
                "could not be reached. Check your network and the address; a local server must "
                "be running. To work without it, set COURSE_MODEL=offline."
            )
        if isinstance(error, JSONDecodeError):
            return self.error(NOT_JSON if error.doc.strip() else EMPTY)
        if "Unexpected response type" in str(error):
            return self.error(NOT_JSON)
        return self.error("gave no usable reply. Run the `doctor` command.", repr(error))

    def check(self, reply: BaseMessage | None, finish: str | None) -> None:
        """Raise if a reply is no use, since an agent would take it for a finished answer."""
        if finish in FINISHES:
            raise self.error(FINISHES[finish])
        if getattr(reply, "invalid_tool_calls", None):
            raise self.error("sent a tool call that is not JSON. Try again, or use a larger model.")
        if reply is None or not (getattr(reply, "tool_calls", None) or str(reply.content).strip()):
            raise self.error(EMPTY)


def _status(error: Exception) -> int | None:
    status = getattr(error, "status_code", None)
    return status if isinstance(status, int) and status >= 400 else None


def _kinds(error: BaseException | None) -> str:
    """The class names down an error's causes. Each provider has its own classes, named alike."""
    names: list[str] = []
    while error is not None and len(names) < 8:
        names.append(type(error).__name__)
        error = error.__cause__ or error.__context__
    return " ".join(names)


def is_passing(error: Exception) -> bool:
    """Whether the same request may well work in a moment."""
    if status := _status(error):
        return status == 429 or status >= 500
    if "Event loop is closed" in str(error):  # A connection kept from an earlier asyncio.run().
        return True
    return "Connect" in _kinds(error) and "Timeout" not in _kinds(error)
