"""What the tests of notebooks/scripts/service.py share."""

import importlib.util
import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

from fastapi.testclient import TestClient

from helpers import offline_model
from helpers.places import LESSONS

SCRIPT = LESSONS / "scripts" / "service.py"
spec = importlib.util.spec_from_file_location("desk_service", SCRIPT)
service = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(service)

KEY = service.LOGINS["login-alice"].payment_key


def login(name):
    return {"Authorization": f"Bearer login-{name}"}


def events(response):
    assert response.status_code == 200, response.text
    return [json.loads(line) for line in response.iter_lines()]


def answer(response):
    return "".join(event.get("text", "") for event in events(response))


class Desk:
    """The service's endpoints, called as the user of that name."""

    def __init__(self, client):
        self.client = client

    def chat(self, name, text, thread="1"):
        return self.client.post("/chat", json={"text": text, "thread": thread}, headers=login(name))

    def ask(self, name, text="Refund order 1.", thread="1"):
        """The id of the request that this message causes."""
        (id,) = [event["id"] for event in events(self.chat(name, text, thread)) if "id" in event]
        return id

    def decide(self, name, id, *approve):
        return self.client.post(f"/approvals/{id}", json={"approve": approve}, headers=login(name))

    def waiting(self, name):
        return self.client.get("/approvals", headers=login(name)).raise_for_status().json()

    def thread(self, name, thread="1"):
        return self.client.get(f"/threads/{thread}", headers=login(name)).raise_for_status().json()

    def last_said(self, name, thread="1"):
        return self.thread(name, thread)["messages"][-1]["text"]


@contextmanager
def serving(folder, model=None, **options):
    with TestClient(service.create_app(model or offline_model(), folder, **options)) as client:
        yield Desk(client)


@contextmanager
def started(folder, *arguments):
    """By its one command. Gives the process and its address, and writes its log to `log`."""
    command = [sys.executable, SCRIPT, *arguments]
    with (
        open(folder / "log", "w") as log,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=log) as process,
    ):
        try:
            yield process, re.search(r"http://[\d.:]+", process.stdout.readline().decode())[0]
        finally:
            process.kill()


def connect(path):
    """Another program's connection."""
    return closing(sqlite3.connect(path, isolation_level=None, check_same_thread=False))


def count_refunds(folder):
    """From now on, the database itself notes each time that an order is marked."""
    with connect(folder / "desk.db") as db:
        db.executescript(
            """CREATE TABLE marked (id);
            CREATE TRIGGER mark AFTER UPDATE ON orders BEGIN INSERT INTO marked VALUES (new.id); END
            """
        )


def refunds(folder):
    with connect(folder / "desk.db") as db:
        return [id for (id,) in db.execute("SELECT id FROM marked")]


def files_holding(text, folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert {"desk.db", "threads.db", "notes.db"} <= {path.name for path in files}
    return [path.name for path in files if text.encode() in path.read_bytes()]
