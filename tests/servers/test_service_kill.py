"""`kill -9` at each step of an approval: afterwards the request is waiting, or is finished."""

import itertools
import multiprocessing
import shutil
import sqlite3

import psutil
import pytest

from tests.servers.desk import count_refunds, refunds, service, serving

pytestmark = [pytest.mark.slow, pytest.mark.thorough]


def in_a_process(function, *arguments):
    """Whether it was killed. A fork server imports LangChain once for all of the processes."""
    if "forkserver" in multiprocessing.get_all_start_methods():
        processes = multiprocessing.get_context("forkserver")
        processes.set_forkserver_preload([__name__])
    else:
        processes = multiprocessing.get_context("spawn")
    process = processes.Process(target=function, args=arguments, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode not in (None, 1)
    return process.exitcode != 0


def approve_until(step, folder, id):
    """Dies just before the commit of that number, whichever of the databases it is for."""
    commits, connect, approving = itertools.count(), sqlite3.connect, False

    def trace(statement):
        if approving and statement == "COMMIT" and next(commits) == step:
            psutil.Process().kill()

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(trace)
        return connection

    sqlite3.connect = traced
    with serving(folder) as desk:
        approving = True
        desk.decide("carol", id, True)


def ask_until_the_pause(folder):
    service.Database.finish = lambda *arguments: psutil.Process().kill()
    with serving(folder) as desk:
        desk.ask("alice")


def test_a_kill_before_any_commit_of_an_approval(tmp_path):
    with serving(tmp_path / "waiting") as desk:
        id = desk.ask("alice")
    count_refunds(tmp_path / "waiting")
    found = set()
    for step in itertools.count():
        folder = shutil.copytree(tmp_path / "waiting", tmp_path / str(step))
        if not in_a_process(approve_until, step, folder, id):
            break
        at_the_kill = len(refunds(folder))
        with serving(folder):  # It resumes as it starts, and waits for the run as it stops.
            pass
        with serving(folder) as desk:
            if is_waiting := bool(desk.waiting("carol")):
                assert refunds(folder) == []
                desk.decide("carol", id, True)
            assert refunds(folder) == [1] and desk.waiting("carol") == [], step
            thread = desk.thread("alice")
            _question, answer = thread["messages"]
            assert thread["finished"] and "refunded" in answer["text"].lower(), step
        assert service.Database(folder / "desk.db", []).query("SELECT * FROM runs") == []
        found.add((is_waiting, at_the_kill))
    # It was killed before the claim, between the claim and the refund, and after the refund.
    assert found == {(True, 0), (False, 0), (False, 1)}


def test_a_kill_between_the_pause_and_its_listing(tmp_path):
    assert in_a_process(ask_until_the_pause, tmp_path)
    with serving(tmp_path):
        pass
    with serving(tmp_path) as desk:
        (waiting,) = desk.waiting("carol")
        desk.decide("carol", waiting["id"], True)
        assert "Refunded order 1." in desk.last_said("alice")
