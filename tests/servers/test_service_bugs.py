"""The service's own tests earn their place: each bug, put in alone, fails one of them."""

import runpy
import sys
import types

import pytest

from helpers.places import LESSONS

pytestmark = pytest.mark.slow

SCRIPTS = LESSONS / "scripts"
# The right code, the wrong code, and words from the name of the test that must fail.
BUGS = {
    "a search ignores the tenant": (
        "WHERE tenant_id = ? AND item LIKE",
        "WHERE ? IS NOT NULL AND item LIKE",
        "orders_are_out_of_reach",
    ),
    "a refund ignores the tenant": (
        "AND tenant_id = ? AND NOT",
        "AND ? IS NOT NULL AND NOT",
        "orders_are_out_of_reach",
    ),
    "notes ignore the tenant": ("caller.tenant_id.encode().hex(), ", "", "belong_to_one_user"),
    "notes ignore the user": ("caller.user_id.encode().hex(), ", "", "belong_to_one_user"),
    "a thread ignores the tenant": (
        "[caller.tenant_id, caller.user_id, thread]",
        "[caller.user_id, thread]",
        "belong_to_one_user",
    ),
    "a thread ignores the user": (
        "[caller.tenant_id, caller.user_id, thread]",
        "[caller.tenant_id, thread]",
        "belong_to_one_user",
    ),
    "the subagent needs no approval": (
        '"tools": [search_orders, refund],',
        '"tools": [search_orders, refund], "interrupt_on": {"ls": True},',
        "waits_for_approval",
    ),
    "a payment's error reaches the model": (
        'return "The payment failed."',
        'return f"The payment failed for {caller.payment_key[::-1]}."',
        "payment_key",
    ),
    "an unknown token is let in": (
        'raise HTTPException(401, "This token is not known.", {"WWW-Authenticate": "Bearer"})',
        'return logins["login-dave"]',
        "only_the_login",
    ),
    "a user approves their own request": (
        "if is_own and any(body.approve):",
        "if False:",
        "their_own_request",
    ),
    "any colleague approves": (
        'if not is_own and caller.role != "manager":',
        "if False:",
        "approves_once",
    ),
    "another tenant's manager approves": (
        "FROM approvals WHERE tenant_id = ?",
        "FROM approvals WHERE ? IS NOT NULL",
        "approves_once",
    ),
    "the run resumes with the approver's role": (
        "        decisions = [",
        '        asker = Caller(**vars(asker) | {"role": caller.role})\n        decisions = [',
        "approves_once",
    ),
    "an approval can be used twice": (
        'desk.database.query("DELETE FROM approvals WHERE id = ?", id)',
        "pass",
        "approves_once",
    ),
    "a message is taken during a pause": (
        "== (caller.user_id, body.thread):",
        "== ():",
        "approves_once",
    ),
    "the stream holds tool results": (
        'isinstance(piece, AIMessage) and about["langgraph_node"] == "model" and ',
        "",
        "approves_once",
    ),
    "one yes approves every action": (
        '"approve" if yes else',
        '"approve" if any(body.approve) else',
        "its_own_decision",
    ),
    "a 502 quotes the error": ('"detail": detail}', '"detail": str(error)}', "502"),
}


@pytest.mark.parametrize("bug", BUGS)
def test_a_seeded_bug_fails_a_shipping_test(bug, tmp_path, monkeypatch):
    right, wrong, words = BUGS[bug]
    source = (SCRIPTS / "service.py").read_text("utf-8")
    assert source.count(right) == 1
    service = types.ModuleType("service")
    monkeypatch.setitem(sys.modules, "service", service)
    exec(source.replace(right, wrong), vars(service))
    names = runpy.run_path(str(SCRIPTS / "test_shipping.py"))
    (test,) = [test for name, test in names.items() if name.startswith("test_") and words in name]

    with pytest.raises(AssertionError):
        test(tmp_path)
