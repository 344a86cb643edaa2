import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.lab import jupyterlab


@pytest.mark.thorough
def test_lab_ends_while_the_browser_is_still_saving(course):
    text = "A line of my notes.\n" * 10_000
    names = [f"notes{number}.txt" for number in range(4)]
    all_have_saved = threading.Barrier(len(names) + 1, timeout=60)

    def keep_saving(server, name):
        url = f"{server['url']}api/contents/{name}?token={server['token']}"
        file = {"type": "file", "format": "text", "content": text}
        with httpx.Client(trust_env=False, timeout=60) as tab:  # It keeps its connection open.
            tab.put(url, json=file).raise_for_status()
            all_have_saved.wait()
            with contextlib.suppress(httpx.TransportError):
                while True:
                    tab.put(url, json=file)

    # Leaving `jupyterlab` asks the server to stop, and fails if its process does not end.
    with ThreadPoolExecutor(len(names)) as tabs, jupyterlab(course) as server:
        for name in names:
            tabs.submit(keep_saving, server, name)
        all_have_saved.wait()

    assert all((course / "my-lessons" / name).read_text() == text for name in names)
    assert not list((course / "my-lessons").glob(".~*"))  # Jupyter's mark of an unfinished save.
    assert "Traceback" not in (course / "lab.log").read_text("utf-8")
