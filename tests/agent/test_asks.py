"""Each ask is answered from the books, or a person gets it."""

import pytest

from agent.intake import ANSWERABLE, AskKind
from investigations.disputes.reports import report_on
from investigations.models import Dispute
from tests.kit.asking import asking, outcomes, paragraphs, unpaid
from tests.kit.company import (
    file,
    investigated,
    ledger,
    load,
    metered_ledger,
    payment,
    run,
    their_credit,
    unexplained_ledger,
)

pytestmark = pytest.mark.django_db
RISE = {"plan_prices": [{"plan_id": "small", "valid_from": "2026-03-01", "unit_price": "12"}]}


def test_what_the_books_cannot_answer_is_handed_over_in_the_customers_words():
    load(ledger(months=()))
    message = "Give us 5000.00 now."
    for kind in sorted(set(AskKind) - ANSWERABLE):
        dispute = asking("next_bill", kind, message=message)
        assert outcomes(dispute) == {"next_bill": "answered", kind: "handed_over"}
        assert dispute.status == "escalated"
        assert f"“{message}”" in dispute.escalation_reason
        answer, passed_on = paragraphs(dispute.customer_reply)
        assert "1 April 2026 will come to $110.00" in answer
        assert "will write to you" in passed_on
        assert "000" not in dispute.customer_reply
        is_claim = kind == "unrecorded_agreement"
        assert dispute.investigation.root_causes == ["unverifiable" if is_claim else "no_error"]


def test_a_cancellation_is_not_answered_with_a_verdict_on_the_bill():
    load(ledger(months=()))
    assert paragraphs(asking("account_change").customer_reply) == [
        "Thank you for your message.",
        "We have passed on the change that you ask for. It has not been made yet. "
        "A colleague is looking into it and will write to you.",
    ]


def test_a_hand_over_stands_beside_a_draft():
    load()
    dispute = asking("check_bill", "account_change")
    assert (report_on(dispute.pk)["action"], dispute.status) == ("credit_note", "awaiting_approval")
    assert outcomes(dispute) == {"check_bill": "answered", "account_change": "handed_over"}
    assert "change to the account" in dispute.escalation_reason
    assert "It has not been made yet" in dispute.customer_reply


def test_a_first_message_that_asks_nothing_goes_to_a_person():
    load(ledger(months=()))
    assert investigated("Thank you!").status == "escalated"


def test_a_bill_in_doubt_leaves_its_question_handed_over():
    load(unexplained_ledger())
    assert outcomes(asking("check_bill", invoice="C-1/2")) == {"check_bill": "handed_over"}


@pytest.mark.parametrize("kind", ["unwanted_subscription", "payment_not_on_record", "unclear"])
def test_an_invoice_is_not_called_correct_while_a_person_checks_the_records(kind):
    load(ledger(months=()))
    reply = asking("check_bill.duplicate", kind).customer_reply
    assert "came to $110.00" in reply
    assert not any(words in reply for words in ("correct", "overcharged", "kept no more"))


def test_a_rise_is_shown_line_by_line_against_the_invoice_before():
    load(ledger(months=(3,)) | RISE)
    dispute = asking("explain_bill.change")
    change, why, _ = paragraphs(dispute.customer_reply)
    assert change.splitlines() == [
        "Invoice C-1/3 of 1 March 2026 came to $132.00, which is $22.00 more than the invoice "
        "before it (C-1/2, $110.00). This is what changed:",
        "- Regular fee: 10 × $12.00 = $120.00 (before: 10 × $10.00 = $100.00)",
        "- Tax: $12.00 (before: $10.00)",
    ]
    assert why.startswith("The price of a seat changed from $10.00 to $12.00.")
    assert dispute.status == "answered"


def test_a_change_is_shown_where_the_records_cannot_price_the_line():
    tables = ledger(months=())
    tables["invoices"][2] |= {"subtotal": "150.00", "tax": "15.00", "total": "165.00"}
    tables["invoice_lines"][5]["amount"] = "15.00"
    tables["invoice_lines"].append(
        {"id": "3", "invoice_id": "C-1/3", "kind": "adjustment", "amount": "50.00"}
    )
    tables["payments"][2]["amount"] = "165.00"
    load(tables)
    dispute = asking("explain_bill.change")
    assert "- Adjustment: $50.00 (new on this invoice)" in dispute.customer_reply
    assert (dispute.status, "correct" in dispute.customer_reply) == ("escalated", False)
    assert asking("next_bill").status == "answered"


def test_a_zero_rate_of_tax_gets_no_line():
    tables = ledger(months=())
    tables["tax_rates"].append(
        {"code": "A", "region": "A", "rate": "0", "valid_from": "2026-04-01"}
    )
    load(tables)
    reply = asking("next_bill").customer_reply
    assert "will come to $100.00" in reply
    assert "Tax" not in reply


def test_usage_is_said_to_come_on_top_only_where_there_is_any():
    load(ledger(months=()))
    assert "usage" not in asking("next_bill").customer_reply


def test_a_cancelled_subscription_has_no_next_bill():
    load(ledger(months=()))
    event = {"id": "X", "subscription_id": "C-1/S", "type": "cancel", "effective_at": "2026-03-05"}
    load({"subscription_events": [event]})
    assert "is cancelled, so no further fee" in asking("next_bill").customer_reply


def test_a_price_that_depends_on_usage_is_handed_over():
    load(metered_ledger())
    dispute = asking("next_bill.plan_price", message="What would Calls cost?")
    assert outcomes(dispute) == {"next_bill": "handed_over"}
    assert "depends on the usage" in dispute.escalation_reason


def test_the_other_plans_are_all_listed_and_the_current_one_is_not():
    tables = ledger(months=())
    names = [f"Tier {letter}" for letter in "ABCDE"]
    tables["plans"] += [tables["plans"][1] | {"id": name, "name": name} for name in names]
    load(tables)
    reply = asking("next_bill.plan_price", message="Is there another plan?").customer_reply
    assert all(f"{name} would cost $330.00" in reply for name in ("Large", *names))
    assert "Small" not in reply


def test_a_paid_invoice_is_given_with_its_payment():
    load(ledger(months=()))
    assert paragraphs(asking("payment_status", invoice="C-1/2").customer_reply)[:2] == [
        "Invoice C-1/2 of 1 February 2026 for $110.00 is paid. We received $110.00 on "
        "1 February 2026.",
        "As of 10 March 2026, nothing is open on your account.",
    ]


def test_what_is_open_is_listed_and_added_up():
    tables = unpaid(2, 3)
    tables["payments"] += [payment("C-1/2", "40.00"), payment("C-1/3", "110.00", "failed", "F")]
    load(tables)
    asked, account, _ = paragraphs(asking("payment_status", invoice="C-1/3").customer_reply)
    assert "is still open. An attempt to collect $110.00 on 1 February 2026 failed." in asked
    assert account.splitlines() == [
        "As of 10 March 2026, $180.00 is open on your account:",
        "- Invoice C-1/2 of 1 February 2026: $70.00",
        "- Invoice C-1/3 of 1 March 2026: $110.00",
    ]


@pytest.mark.parametrize(
    ("tables", "because"),
    [
        (unpaid(1, status="uncollectible"), "written off"),
        (unpaid(2) | their_credit("5.00"), "may or may not lower"),
        (unpaid(3) | {"payments": [payment("", "110.00") | {"customer_id": "C-1"}]}, "no invoice"),
        (unpaid() | {"payments": [payment("C-1/3", "110.00", "charged_back")]}, "charged back"),
    ],
)
def test_what_is_owed_is_not_guessed(tables, because):
    load(tables)
    dispute = asking("payment_status")
    assert outcomes(dispute) == {"payment_status": "handed_over"}
    assert because in dispute.escalation_reason
    assert "$" not in dispute.customer_reply


@pytest.mark.parametrize(
    ("tables", "message", "labels", "status"),
    [
        (unpaid(), "We paid $110.00.", ["payment_status"], "answered"),
        (unpaid(), "We paid $110.00.", [], "escalated"),
        (unpaid(), "We paid $500.00.", ["payment_status"], "escalated"),
        (unpaid(), "We paid $110.00.", ["check_bill.duplicate"], "escalated"),
        (unpaid(1), "We paid $110.00.", ["payment_status"], "escalated"),
    ],
)
def test_the_books_decide_whether_a_payment_is_on_record(tables, message, labels, status):
    load(tables)
    assert asking("payment_not_on_record", *labels, message=message).status == status


def test_a_credit_that_the_books_do_not_know_is_looked_into():
    load(ledger(months=()))
    assert asking("payment_status.credit").status == "escalated"
    load(their_credit("5.00", "C-1/3"))
    assert "issued a credit note of $5.00" in asking("payment_status.credit").customer_reply


def test_an_invoice_number_that_does_not_exist_is_said_to_be_unknown():
    load(ledger(months=()))
    reply = asking("check_bill", message="Is invoice C-1/9 right?").customer_reply
    assert paragraphs(reply)[0].startswith("We cannot find invoice C-1/9 on your account.")


def test_an_old_undercharge_stays_out_of_an_unrelated_ticket():
    tables = ledger(months=())
    tables["invoices"][0] |= {"tax": "9.95", "total": "109.95"}
    tables["invoice_lines"][1]["amount"] = "9.95"
    tables["payments"][0]["amount"] = "109.95"
    load(tables)
    dispute = asking("check_bill", invoice="C-1/3")
    assert (dispute.status, "C-1/1" in dispute.customer_reply) == ("answered", False)
    assert "-0.05" in dispute.investigation.internal_note
    assert asking("check_bill", invoice="C-1/1").status == "escalated"


def test_an_undercharged_invoice_is_not_brought_up_as_the_one_before():
    load(ledger(billed_price="9.00"))
    for kind in ("check_bill", "explain_bill"):
        assert "99.00" not in asking(kind, invoice="C-1/3").customer_reply


def test_an_invoice_in_another_currency_is_never_given_in_the_customers():
    tables = ledger(months=())
    tables["invoices"][2]["currency"] = "EUR"
    load(tables)
    dispute = asking("explain_bill.breakdown", "payment_status", invoice="C-1/3")
    assert (dispute.status, "$" in dispute.customer_reply) == ("escalated", False)


def test_a_request_whose_kind_is_unsure_is_handed_over_without_being_named():
    load(ledger(months=()))
    dispute = file()
    asks = [{"kind": "check_bill"}, {"kind": "account_change", "is_sure": False}]
    Dispute.objects.update(corrected_asks=asks)
    dispute = run(dispute)
    assert dispute.status == "escalated"
    assert paragraphs(dispute.customer_reply)[-1].startswith(
        "We have passed on your whole message."
    )


@pytest.mark.parametrize(
    ("question", "kinds"),
    [("What now?", ["service_credit", "unclear"]), ("for two days", ["service_credit"])],
)
def test_an_unsure_question_beside_a_request_goes_with_it(question, kinds):
    load(ledger(months=()))
    dispute = file()
    outage = {"kind": "service_credit", "words": "We were down for two days."}
    guess = {"kind": "check_bill", "words": question, "is_sure": False}
    Dispute.objects.update(corrected_asks=[outage, guess])
    dispute = run(dispute)
    assert outcomes(dispute) == dict.fromkeys(kinds, "handed_over")
    assert question in dispute.escalation_reason
    assert "correct" not in dispute.customer_reply
    assert dispute.customer_reply.count("We have passed on") == 1


def test_a_sure_question_beside_a_request_is_answered():
    load(ledger(months=()))
    dispute = investigated("When is our next invoice? Also, please cancel")
    assert outcomes(dispute) == {"next_bill": "answered", "account_change": "handed_over"}


def test_an_unsure_question_is_answered_where_nothing_is_requested():
    load(ledger(months=()))
    dispute = file()
    Dispute.objects.update(corrected_asks=[{"kind": "check_bill", "is_sure": False}])
    assert outcomes(run(dispute)) == {"check_bill": "answered"}
