"""Each bug that is put into postgres.py makes its tests fail, on a real PostgreSQL."""

import importlib
import sys
import types

import pytest

from helpers.places import LESSONS

sys.path.insert(0, str(LESSONS / "scripts"))
copied = importlib.import_module("test_postgres")
sys.path.pop(0)
anyio_backend, database_address, desk = copied.anyio_backend, copied.database_address, copied.desk
payroll_address, pool, users = copied.payroll_address, copied.pool, copied.users
pytestmark = pytest.mark.anyio

REQUEST = 'response = await payroll.get("/salary", headers=headers)'
RESULT = "return response.raise_for_status().text"
AT_ONCE = copied.test_users_who_call_at_once_get_only_their_own
ISOLATION = copied.test_no_count_or_write_crosses_between_users
# For each bug: the code that is replaced, the bug, and what each test that catches it must say.
# Only the race needs real parts to try isolation(). Its own tests have the cache and the filter.
BUGS = {
    "a race on the shared client": (
        REQUEST,
        "payroll.headers.update(headers); await store.aget(('audit',), 'on'); "
        "response = await payroll.get('/salary')",
        {AT_ONCE: "was sent '(52|61),000'", ISOLATION: "When calls overlapped"},
    ),
    "a cache at module level": (
        RESULT,
        "return globals().setdefault('CACHE', response.text)",
        {AT_ONCE: "was sent '(52|61),000'"},
    ),
    "a token in the result": (
        RESULT,
        "return f'{response.text} for {runtime.context.payroll_token[-4:]}'",
        {copied.test_the_token_changes_nothing: "shaped"},
    ),
    "a token in the store": (
        "fact, {})",
        "fact, {'by': runtime.context.payroll_token})",
        {copied.test_the_token_changes_nothing: "Reached: store"},
    ),
    "a policy that does not apply to the table's owner": (
        ", FORCE ROW",
        ", NO FORCE ROW",
        {AT_ONCE: "was sent '(hip surgery|sailing trip)'"},
    ),
}


@pytest.fixture
def with_bug(request, monkeypatch):
    old, new, catchers = BUGS[request.param]
    source = (LESSONS / "scripts" / "postgres.py").read_text("utf-8")
    assert source.count(old) == 1
    module = types.ModuleType("postgres")
    monkeypatch.setitem(sys.modules, "postgres", module)
    exec(source.replace(old, new), vars(module))
    monkeypatch.setattr(copied, "postgres", module)
    return catchers


@pytest.mark.parametrize("with_bug", BUGS, indirect=True)
async def test_a_seeded_bug_is_caught(with_bug, desk, users):
    for test, words in with_bug.items():
        with pytest.raises(AssertionError, match=words):
            await test(desk, users)
