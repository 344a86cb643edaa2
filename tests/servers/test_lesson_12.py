"""What lesson 12 says of MCP, tried on real FastMCP servers with the lesson's own client."""

import asyncio

import httpx
import pytest
from fastmcp import Client, FastMCP
from fastmcp.server.dependencies import get_access_token, get_http_headers
from fastmcp.server.middleware.caching import ResponseCachingMiddleware
from langchain.agents import create_agent

from helpers import offline_model, serve
from tests.support.forms import reply
from tests.support.lessons import cells, run_cell, up_to_the_form

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def lesson():
    return up_to_the_form("12")


async def balances(lesson, server, users, at_once=True, **options):
    async with Client(f"{server.url}/mcp", auth=lesson.SERVICE_TOKEN, timeout=60) as listing:
        listed = await listing.list_tools()
    client = Client(f"{server.url}/mcp", auth=lesson.AsCaller(), timeout=60, **options)
    tools = [await lesson.as_langchain_tool(tool, client) for tool in listed]
    agent = create_agent(offline_model(), tools)
    calls = [agent.ainvoke(lesson.question, context=user) for user in users]
    results = await asyncio.gather(*calls) if at_once else [await call for call in calls]
    return [result["messages"][2].text for result in results]


def test_the_bank_answers_401_with_no_token_or_the_applications_own_login(lesson):
    for headers in {}, {"Authorization": "Bearer login-alice"}:
        assert httpx.post(f"{lesson.fixed_server.url}/mcp", headers=headers).status_code == 401


def test_the_token_for_listing_has_no_account(lesson):
    our_app = lesson.Customer("alice", lesson.SERVICE_TOKEN)
    assert "no account" in asyncio.run(balances(lesson, lesson.fixed_server, [our_app]))[0]


def test_a_call_with_no_user_fails_and_never_goes_as_the_application(lesson, monkeypatch):
    monkeypatch.setitem(lesson.BALANCES, "our-app", 77)  # So a call with its token would succeed.
    (tool,) = lesson.fixed_tools

    async def straight_through_the_client():
        async with lesson.bank_client as client:
            return await client.call_tool(tool.name)

    for call, cause in [
        (straight_through_the_client, "outside of a runnable context"),
        (tool.coroutine, "outside of a runnable context"),
        (lambda: tool.ainvoke({}), "no attribute 'context'"),
        (lambda: lesson.agent.ainvoke(lesson.question), "no attribute 'bank_token'"),
    ]:
        with pytest.raises(Exception, match=cause):
            asyncio.run(call())


def test_on_the_older_protocol_calls_that_overlap_share_the_first_users_session(lesson):
    found = asyncio.run(balances(lesson, lesson.fixed_server, lesson.users, mode="legacy"))
    wrong = [got for got, own in zip(found, lesson.balances, strict=True) if got != own]
    assert wrong and all("failed" in each for each in wrong)

    async def each_with_a_client():
        calls = [
            balances(lesson, lesson.fixed_server, [u], mode="legacy") for u in lesson.users[:4]
        ]
        return [balance for (balance,) in await asyncio.gather(*calls)]

    assert asyncio.run(each_with_a_client()) == lesson.balances[:4]


def test_only_a_client_that_the_adapter_builds_gets_its_timeout(lesson):
    def limit(target):
        return lesson.MCPAdapter(target).client._session_kwargs["read_timeout_seconds"]

    url = f"{lesson.fixed_server.url}/mcp"
    assert [limit(url), limit(Client(url)), limit(lesson.bank_client)] == [300, None, 300]


@pytest.mark.parametrize("has_auth", [False, True])
def test_the_response_cache_knows_the_caller_only_through_auth(lesson, has_auth):
    bank = FastMCP("bank", auth=lesson.verifier if has_auth else None)
    bank.add_middleware(ResponseCachingMiddleware())

    @bank.tool
    def get_balance() -> str:
        """Get the user's balance."""
        if has_auth:
            return get_access_token().client_id
        return get_http_headers(include={"authorization"})["authorization"]

    server = serve(bank.http_app(), "cached")
    first, second = asyncio.run(balances(lesson, server, lesson.users[:2], at_once=False))
    assert (first != second) == has_auth


def test_the_form_shows_the_forgery_on_the_open_bank_only_even_after_a_restart(lesson):
    for cell in cells("12"):
        if cell.id in ("server", "bank"):
            run_cell(cell.source, lesson.names)
    assert "bob: 9400" in reply(lesson.played, "Run", bank=0)
    assert "alice: 120" in reply(lesson.played, "Run", bank=1)
    assert "user-7: 1007" in reply(lesson.played, "Run", bank_token="tok-7-c3f1")
    assert "user-8: 1008" in reply(lesson.played, "Run", bank_token="tok-8-c3f1 ")
    for token in "made-up", "张三":
        assert "JSON-RPC error" in reply(lesson.played, "Run", bank_token=token)
