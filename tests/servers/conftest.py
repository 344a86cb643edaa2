import pytest

from helpers.servers.server import stop_all


@pytest.fixture(scope="module", autouse=True)
def servers_end_with_their_module():
    yield
    stop_all()
