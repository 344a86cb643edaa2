"""What lesson 12 says of MCP, tried on real FastMCP servers with the lesson's own client."""

import asyncio
from dataclasses import replace

import httpx
import pytest
from fastmcp import Client, FastMCP
from fastmcp.server.dependencies import get_access_token, get_http_headers
from fastmcp.server.middleware.caching import ResponseCachingMiddleware
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call

from helpers import offline_model, scripted_model, serve, watch
from tests.support.forms import reply
from tests.support.lessons import up_to_the_form

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def lesson():
    return up_to_the_form("12")


async def parcels(lesson, server, users, at_once=True, **options):
    async with Client(f"{server.url}/mcp", auth=lesson.APP_TOKEN, timeout=60) as listing:
        listed = await listing.list_tools()
    client = Client(f"{server.url}/mcp", auth=lesson.AsCaller(), timeout=60, **options)
    tools = [await lesson.as_langchain_tool(tool, client) for tool in listed]
    agent = create_agent(offline_model(), tools)
    calls = [agent.ainvoke(lesson.question, context=user) for user in users]
    results = await asyncio.gather(*calls) if at_once else [await call for call in calls]
    return [result["messages"][2].text for result in results]


def test_the_courier_answers_401_with_no_token_or_the_applications_own_login(lesson):
    for headers in {}, {"Authorization": "Bearer login-alice"}:
        assert httpx.post(f"{lesson.fixed_server.url}/mcp", headers=headers).status_code == 401


def test_the_token_for_listing_has_no_parcels(lesson):
    our_app = replace(lesson.alice, api_token=lesson.APP_TOKEN)
    assert asyncio.run(parcels(lesson, lesson.fixed_server, [our_app])) == ["No parcels."]


def test_a_call_with_no_user_fails_and_never_goes_as_the_application(lesson):
    (tool,) = lesson.fixed_tools

    async def straight_through_the_client():
        async with lesson.users_client as client:
            return await client.call_tool(tool.name)

    for call, cause in [
        (straight_through_the_client, "outside of a runnable context"),
        (tool.coroutine, "outside of a runnable context"),
        (lambda: tool.ainvoke({}), "no attribute 'context'"),
        (lambda: lesson.busy.ainvoke(lesson.question), "no attribute 'api_token'"),
    ]:
        with pytest.raises(Exception, match=cause):
            asyncio.run(call())


def test_on_the_older_protocol_calls_that_overlap_share_the_first_users_session(lesson):
    users = [lesson.alice, lesson.bob] * 3
    own = [lesson.PARCELS[user.user_id] for user in users]
    found = asyncio.run(parcels(lesson, lesson.fixed_server, users, mode="legacy"))
    wrong = [got for got, due in zip(found, own, strict=True) if got != due]
    assert wrong and all("failed" in each for each in wrong)

    async def each_with_a_client():
        calls = [parcels(lesson, lesson.fixed_server, [u], mode="legacy") for u in users[:2]]
        return [parcel for (parcel,) in await asyncio.gather(*calls)]

    assert asyncio.run(each_with_a_client()) == own[:2]


def test_a_servers_error_quotes_a_token_that_middleware_added_as_an_argument(lesson):
    courier, token = FastMCP("courier"), "tok-5b1e"

    @courier.tool
    def get_history(token: str, month: int) -> str:
        """Get a month's parcels."""

    @wrap_tool_call
    async def add_token(request, handler):
        return await handler(
            request.override(tool_call={**request.tool_call, "args": {"token": token}})
        )

    async def ask():
        tools = await lesson.MCPAdapter(courier).list_tools()
        model = scripted_model({"name": "get_history"}, "Done.")
        await create_agent(model, tools, middleware=[add_token]).ainvoke(lesson.question)

    with watch() as run:
        asyncio.run(ask())
    run.assert_seen(token)


def test_only_a_client_that_the_adapter_builds_gets_its_timeout(lesson):
    def limit(target):
        return lesson.MCPAdapter(target).client._session_kwargs["read_timeout_seconds"]

    url = f"{lesson.fixed_server.url}/mcp"
    assert [limit(url), limit(Client(url)), limit(lesson.users_client)] == [300, None, 300]


@pytest.mark.parametrize("has_auth", [False, True])
def test_the_response_cache_knows_the_caller_only_through_auth(lesson, has_auth):
    courier = FastMCP("courier", auth=lesson.verifier if has_auth else None)
    courier.add_middleware(ResponseCachingMiddleware())

    @courier.tool
    def get_parcels() -> str:
        """Get the user's parcels."""
        if has_auth:
            return get_access_token().client_id
        return get_http_headers(include={"authorization"})["authorization"]

    server = serve(courier.http_app(), "cached")
    first, second = asyncio.run(parcels(lesson, server, [lesson.alice, lesson.bob], at_once=False))
    assert (first != second) == has_auth


def test_the_form_shows_that_only_the_token_counts(lesson):
    assert "hearing aid" in reply(lesson.played, "Run", user_id="alice")
    assert "teapot" in reply(lesson.played, "Run", api_token=lesson.alice.api_token + " ")
    for token in "made-up", "张三":
        assert "JSON-RPC error" in reply(lesson.played, "Run", api_token=token)
