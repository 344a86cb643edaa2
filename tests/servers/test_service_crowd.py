"""200 users at once, under uvicorn."""

import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from helpers import offline_model, serve
from tests.servers.desk import Desk, answer, files_holding, service

pytestmark = [pytest.mark.slow, pytest.mark.thorough]

USERS = range(200)


def test_each_of_200_users_gets_only_their_own_note_and_balance(tmp_path, monkeypatch):
    # Twenty tenants have the same ten ids.
    logins = {
        f"login-{n}": service.Caller(f"t{n % 20}", f"{n // 20}@x", "employee", f"pay-key-{n % 20}")
        for n in USERS
    }
    monkeypatch.setattr(service, "BALANCES", {f"Bearer pay-key-{n}": n for n in range(20)})
    url = serve(service.create_app(offline_model(), tmp_path, logins)).url

    def visit(n):
        assert "Saved." in answer(desk.chat(n, f"Remember that I like code-{n}."))
        said = answer(desk.chat(n, "Get my saved notes. Get the balance.", "new"))
        return sorted(re.findall(r"code-\d+|\d+\.00", said))

    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    with httpx.Client(base_url=url, timeout=600, limits=limits) as client:
        desk = Desk(client)
        with ThreadPoolExecutor(len(USERS)) as pool:
            found = list(pool.map(visit, USERS))
    assert found == [[f"{n % 20}.00", f"code-{n}"] for n in USERS]
    assert files_holding("pay-key-", tmp_path) == []
