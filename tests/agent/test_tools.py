import pytest
from asgiref.sync import async_to_sync

from agent.tools.client import connect, failure_of
from agent.tools.scope import Scope
from agent.tools.server import investigation_server
from billing.audit import WORKER
from billing.models import AuditEntry, CreditNote, Customer
from tests.kit.company import ledger, load, payment


@pytest.fixture(autouse=True)
def _books(db):
    load()
    load(ledger("C-2"))


def session(use):
    scope = Scope(Customer.objects.get(external_id="C-1"), WORKER, "D-000009", 9)

    async def run():
        async with connect(investigation_server(), scope) as tools:
            return await use(tools.client)

    return async_to_sync(run)()


def call(tool, **arguments):
    result = session(lambda client: client.call_tool(tool, arguments))
    return failure_of(result) if result.is_error else result.structured_content


def test_only_drafting_writes_and_every_tool_is_idempotent():
    tools = session(lambda client: client.list_tools()).tools
    assert [tool.name for tool in tools if not tool.annotations.read_only_hint] == [
        "draft_credit_note"
    ]
    assert all(tool.annotations.idempotent_hint and tool.output_schema for tool in tools)


def test_a_refusal_travels_as_a_code_beside_its_text():
    arguments = {"invoice_id": "C-1/1", "amount": "1.00"}
    result = session(lambda client: client.call_tool("draft_credit_note", arguments))
    assert result.content[0].text.startswith(
        "Error executing tool draft_credit_note: [nothing_owed]"
    )
    result.content = []
    failure = failure_of(result)
    assert (failure.code, failure.reason) == (
        "nothing_owed",
        "No credit is proven to be owed on C-1/1.",
    )


def test_invoices_are_paged():
    first, second = (
        call("list_invoices", customer_id="C-1", page=page, page_size=2) for page in (1, 2)
    )
    assert [each["id"] for each in first["invoices"] + second["invoices"]] == [
        "C-1/3",
        "C-1/2",
        "C-1/1",
    ]
    assert (first["next_page"], second["next_page"]) == (2, None)


def test_records_come_with_amounts_as_strings():
    assert call("get_invoice", invoice_id="C-1/2")["lines"][0]["unit_amount"] == "12.00"
    assert [each["amount"] for each in call("list_payments", invoice_id="C-1/2")["payments"]] == [
        "132.00"
    ]
    assert call("get_tax_rate", on_date="2026-02-01")["history"][0]["percent"] == "10"


def test_recomputing_compares_by_line_kind():
    load({"payments": [payment("C-1/2", "132.00")]})
    result = call("recompute_invoice", invoice_id="C-1/2")
    assert result["by_kind"][0] == {
        "kind": "recurring",
        "expected": "100.00",
        "billed": "120.00",
        "difference": "20.00",
    }
    assert (result["paid_total"], result["overpaid"], result["duplicate_of"]) == (
        "264.00",
        "132.00",
        None,
    )


def test_a_change_shows_its_local_date_and_its_arithmetic():
    change = {"id": "U", "subscription_id": "C-1/S", "type": "upgrade", "plan_id": "large"}
    load({"subscription_events": [change | {"effective_at": "2026-01-21T17:00:00Z"}]})
    event = call("get_subscription_timeline")["subscriptions"][0]["events"][1]
    assert (event["effective_at"], event["local_date"]) == ("2026-01-21T17:00:00Z", "2026-01-22")
    line = call("explain_proration", invoice_id="C-1/2")["lines"][1]
    assert (line["full_amount"], line["used"], line["length"], line["amount"]) == (
        "300.00",
        10,
        31,
        "96.77",
    )


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("get_customer", {"customer_id": "C-2"}, "Call again with that customer's id"),
        ("check_account", {"customer_id": "C-2"}, "Only customer C-1"),
        ("list_invoices", {"customer_id": "C-2"}, "Only customer C-1"),
        ("get_invoice", {"invoice_id": "C-2/2"}, "Call list_invoices"),
        ("list_payments", {"invoice_id": "C-2/2"}, "Call list_invoices"),
        ("recompute_invoice", {"invoice_id": "C-2/2"}, "Call list_invoices"),
        ("get_subscription_timeline", {"subscription_id": "C-2/S"}, "Call get_customer"),
        ("draft_credit_note", {"invoice_id": "C-2/2", "amount": "22.00"}, "Call list_invoices"),
        (
            "draft_credit_note",
            {"invoice_id": "C-1/2", "amount": "22.01"},
            "proven amount on C-1/2 is 22.00",
        ),
        ("draft_credit_note", {"invoice_id": "C-1/1", "amount": "1.00"}, "Call check_account"),
        ("draft_credit_note", {"invoice_id": "C-1/2", "amount": 22}, "valid string"),
        ("get_invoice", {}, "invoice_id"),
        ("get_invoice", {"invoice_id": "C-1/2", "colour": "\0"}, "Call it with invoice_id"),
        ("approve", {}, "Use one of get_customer"),
    ],
)
def test_a_refusal_says_what_to_do_and_is_audited(tool, arguments, advice):
    assert advice in call(tool, **arguments).message
    entry = AuditEntry.objects.get(action="tool.failed")
    assert (entry.dispute_id, entry.investigation_id, entry.text.data["tool"]) == (
        "D-000009",
        9,
        tool,
    )
    assert not CreditNote.objects.exists()


def test_drafting_twice_gives_one_draft_that_is_not_yet_approvable():
    first, second = (
        call("draft_credit_note", invoice_id="C-1/2", amount="22.00") for _ in range(2)
    )
    assert first == second
    assert (CreditNote.objects.count(), CreditNote.objects.approvable().count()) == (1, 0)
