"""What `get_model()` gives while `record` or `refresh` runs a lesson.

Those commands name a file in COURSE_JOURNAL. Each request adds a line to it: the recorded reply, or
`null` if the stand-in answered. A server that the lesson starts writes to the same file.
"""

import threading
from pathlib import Path
from typing import Any

from langchain_core.messages import BaseMessage
from pydantic import TypeAdapter

from helpers.models.replay import Call, Replay, Reply, fingerprint

LINE = TypeAdapter(Reply | None)
one_at_a_time = threading.Lock()


def replies_in(journal: Path) -> list[Reply | None]:
    return [LINE.validate_json(line) for line in journal.read_bytes().splitlines()]


class Journalled(Replay):
    journal: Path
    live: Any = None  # The real model to ask, under `record`.
    live_name: str = ""

    def find(self, messages: list[BaseMessage], options: dict[str, Any]) -> Reply | None:
        with one_at_a_time:
            reply = super().find(messages, options)
            if self.live and not (reply and reply.model == self.live_name):
                reply = self._ask(messages, options)
            with self.journal.open("ab") as file:
                file.write(LINE.dump_json(reply) + b"\n")
        return reply

    def _ask(self, messages: list[BaseMessage], options: dict[str, Any]) -> Reply | None:
        request = fingerprint(messages, options)
        if request is None:
            return None
        for earlier in replies_in(self.journal):  # A lesson may make the same request twice.
            if earlier and earlier.request == request:
                return earlier
        if options.get("tools"):
            options = self.live.bind_tools(**options).kwargs
        # Not `invoke`, or the lesson's `watch()` would record each model call twice.
        message = self.live._generate(messages, **options).generations[0].message
        return Reply(
            model=self.live_name,
            request=request,
            after=messages[-1].text,
            text=message.text,
            tool_calls=[Call(name=call["name"], args=call["args"]) for call in message.tool_calls],
        )
