"""A `service-data` folder that a release's service made still opens whole."""

import zipfile
from pathlib import Path

from tests.servers.desk import answer, count_refunds, refunds, serving


def test_the_notes_threads_refunds_and_waiting_request_of_6b1af01(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("service-data-6b1af01.zip")) as archive:
        archive.extractall(tmp_path)
    count_refunds(tmp_path)
    with serving(tmp_path) as desk:
        assert [message["text"] for message in desk.thread("alice")["messages"]] == [
            "Remember that I like tea.",
            "[stand-in] remember returned: Saved.",
            "Refund order 1.",
            "[stand-in] order-clerk returned: refund returned: Refunded order 1.",
        ]
        assert "Saved." in desk.last_said("bob", "a/b 笔记")
        assert "咖啡" in answer(desk.chat("bob", "Get my notes."))
        # In that release, this thread's last run had failed.
        assert "tea" in answer(desk.chat("alice", "Get my notes.", "long"))

        (waiting,) = desk.waiting("carol")
        assert waiting["actions"] == [{"name": "refund", "args": {"order_id": 2}}]
        assert desk.chat("alice", "Hello.", "kettle").status_code == 409
        assert answer(desk.decide("carol", waiting["id"], True)) == "Order 2 is refunded.\n"
        assert "Refunded order 2." in desk.last_said("alice", "kettle")

        desk.decide("carol", desk.ask("alice", "Refund order 1."), True)
        assert "already refunded" in desk.last_said("alice")
    assert refunds(tmp_path) == [2]
