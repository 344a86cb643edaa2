"""The service's own tests earn their place: each bug, put in alone, fails one of them."""

import inspect
import runpy
import sys
import types

import pytest

from helpers.places import LESSONS

pytestmark = [pytest.mark.slow, pytest.mark.thorough]

SCRIPTS = LESSONS / "scripts"
# The right code, the wrong code, and words from the name of the test that must fail.
BUGS = {
    "a search ignores the tenant": (
        "WHERE tenant_id = ? AND instr",
        "WHERE ? IS NOT NULL AND instr",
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
        '"thread_id": json.dumps(thread)',
        '"thread_id": json.dumps(thread[1:])',
        "belong_to_one_user",
    ),
    "a thread ignores the user": (
        '"thread_id": json.dumps(thread)',
        '"thread_id": json.dumps([thread[0], thread[2]])',
        "belong_to_one_user",
    ),
    "the subagent needs no approval": (
        '"tools": [search_orders, refund],',
        '"tools": [search_orders, refund], "interrupt_on": {"ls": True},',
        "waits_for_approval",
    ),
    "a tool's error reaches the model": (
        'return "The tool failed. Try again later."',
        "return str(error)[::-1]",
        "payment_key",
    ),
    "a tool's error reaches the log": (
        "type(error).__name__, where",
        "error, where",
        "payment_key",
    ),
    "a model's error reaches the checkpoint": (
        "checkpointer.serde = WithoutErrorText()",
        "",
        "502",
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
        "* FROM approvals WHERE tenant_id = ?",
        "* FROM approvals WHERE ? IS NOT NULL",
        "approves_once",
    ),
    "the run resumes with the approver's role": (
        "Command(resume=resume), owner(thread))",
        'Command(resume=resume), Caller(**vars(owner(thread)) | {"role": caller.role}))',
        "approves_once",
    ),
    "an approval can be used twice": (
        '"DELETE FROM approvals WHERE id = ?"',
        '"UPDATE approvals SET id = id WHERE id = ?"',
        "approves_once",
    ),
    "a message is taken during a pause": (
        "if not resume and db",
        "if False and db",
        "approves_once",
    ),
    "the stream holds tool results": (
        'about["langgraph_node"] == "model" and ',
        "",
        "their_own_request",
    ),
    "the manager is sent the answer": ("if not is_own:", "if False:", "only_the_outcome"),
    "a thread shows tool results": ('m.type != "tool" and ', "", "only_the_outcome"),
    "one yes approves every action": (
        '"approve" if yes else',
        '"approve" if any(body.approve) else',
        "its_own_decision",
    ),
    "a 502 quotes the error": ('"detail": detail}', '"detail": str(error)}', "502"),
}


@pytest.mark.parametrize("bug", BUGS)
def test_a_seeded_bug_fails_a_shipping_test(bug, monkeypatch, request):
    right, wrong, words = BUGS[bug]
    source = (SCRIPTS / "service.py").read_text("utf-8")
    assert source.count(right) == 1
    service = types.ModuleType("service")
    monkeypatch.setitem(sys.modules, "service", service)
    exec(source.replace(right, wrong), vars(service))
    names = runpy.run_path(str(SCRIPTS / "test_shipping.py"))
    (test,) = [test for name, test in names.items() if name.startswith("test_") and words in name]
    fixtures = [request.getfixturevalue(name) for name in inspect.signature(test).parameters]

    with pytest.raises(AssertionError):
        test(*fixtures)
