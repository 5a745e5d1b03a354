"""Every sentence holds after a decision, in the reply and in the answers to follow-ups."""

import pytest

from agent.contract import BRIEF_FORMAT, Brief
from billing.diagnosis.remedies import Purpose
from investigations.approval import decisions
from investigations.disputes import escalations, outcome
from investigations.models import Letterhead
from tests.kit.asking import asking, paragraphs, unpaid
from tests.kit.company import (
    approve,
    ask,
    by,
    fresh,
    ledger,
    load,
    payment,
    run,
    unexplained_ledger,
)

pytestmark = pytest.mark.django_db
BREAK_DOWN, WHERE, HOW = "Please break it down.", "Where is my credit?", "How will I get it back?"


@pytest.fixture
def dispute():
    """It names no invoice, so it is about March. February has a draft for 22.00."""
    load()
    return asking("check_bill")


@pytest.fixture
def note(dispute):
    return dispute.current_notes()[0]


def reply_of(dispute):
    return fresh(dispute).customer_reply


def by_hand(dispute, note, purpose, amount, user):
    details = {"invoice": note.invoice, "purpose": purpose, "amount": amount, "reason": "Agreed"}
    return escalations.draft_by_hand(dispute=dispute, **details, **by(user))


def test_nothing_is_admitted_until_the_agreed_fact_is_confirmed(dispute, note, reviewer):
    admissions = ("too much", "should have been", "your price for Small", "right amount")
    before = reply_of(dispute) + ask(dispute, BREAK_DOWN)
    assert "a correction of $22.00 may be due" in before
    assert [words for words in admissions if words in before] == []
    approve(note, reviewer)
    assert [words for words in admissions if words not in reply_of(dispute)] == []


def test_a_second_payment_is_admitted_beside_an_unconfirmed_price():
    load()
    load({"payments": [payment("C-1/2", "132.00")]})
    reply = asking("check_bill").customer_reply
    assert "a correction of $154.00 may be due" in reply
    assert "was paid more than once" in reply
    assert "should have been" not in reply


def test_an_approved_credit_has_not_gone_back(note, reviewer):
    approve(note, reviewer)
    again = asking("check_bill", invoice="C-1/2")
    told = again.customer_reply + ask(again, WHERE)
    assert "credited you $22.00 for invoice C-1/2 (CN-000001). Our finance team has yet to" in told
    assert "gone back" not in told


def test_a_refund_in_the_books_has_gone_back():
    tables = ledger()
    tables["payments"][1]["refunded_amount"] = "22.00"
    load(tables)
    assert "$22.00 has already gone back to you" in asking("check_bill").customer_reply


def test_a_settled_credit_no_longer_stands_to_the_customers_credit(dispute, note, reviewer):
    approve(note, reviewer)
    assert "stands to your credit" in ask(dispute, HOW)
    decisions.settle(note=note, reference="TX", **by(reviewer))
    reply = ask(dispute, "How do I get the refund?")
    assert "has paid out the $22.00" in reply
    assert "stands to your credit" not in reply


def test_a_rejection_is_told_once_and_the_invoice_stands(dispute, note, reviewer):
    decisions.reject(note=note, reason="Agreed by phone", **by(reviewer))
    reply = reply_of(dispute)
    assert reply.count("$22.00") == 1
    assert "has not approved it. Invoice C-1/2 stands as billed." in reply
    breakdown = ask(dispute, BREAK_DOWN)
    assert "Total: $132.00" in breakdown
    assert "110" not in breakdown


def test_a_lowered_credit_explains_the_gap(dispute, note, reviewer, second_reviewer):
    decisions.change_amount(note=note, amount=1500, reason="Shared", **by(reviewer))
    assert "stands as billed" not in reply_of(dispute)
    approve(fresh(note), second_reviewer)
    assert paragraphs(reply_of(dispute))[0] == (
        "We have credited you $15.00 for invoice C-1/2 (CN-000001). Our first check of invoice "
        "C-1/2 gave $22.00; on review, our finance team set the correction at $15.00. The other "
        "$7.00 stands as billed."
    )
    assert "right amount" not in reply_of(dispute)


def test_a_rejected_note_is_in_no_total(dispute, note, reviewer, second_reviewer):
    decisions.reject(note=note, reason="Too much", **by(reviewer))
    second = by_hand(dispute, note, Purpose.OVERCHARGE, 2000, reviewer)
    assert "a correction of $20.00 may be due" in reply_of(dispute)
    approve(second, second_reviewer)
    assert paragraphs(reply_of(dispute))[0].startswith("We have credited you $20.00")
    assert "42" not in reply_of(dispute)


def test_goodwill_is_added_up_but_not_called_an_overcharge(
    dispute, note, reviewer, second_reviewer
):
    approve(by_hand(dispute, note, Purpose.GOODWILL, 500, reviewer), second_reviewer)
    approve(fresh(note), reviewer)
    assert "Together, these come to $27.00." in reply_of(dispute)
    assert "$27.00 too much" not in reply_of(dispute)


def test_a_reversal_undoes_what_a_second_run_found_put_right(dispute, note, reviewer, manager):
    approve(note, reviewer)
    escalations.run_again(dispute=dispute, **by(reviewer))
    run(dispute)
    decisions.reverse(note=note, reason="Mistake", **by(manager))
    reply = reply_of(dispute)
    assert "has been withdrawn. Invoice C-1/2 stands as billed." in reply
    assert not any(words in reply for words in ("put right", "credited", "should have been"))


def test_what_is_open_follows_a_credit_off_the_balance_due(reviewer, manager):
    load(unpaid(2, 3, tables=ledger()))
    dispute = asking("payment_status", invoice="C-1/2")
    (note,) = dispute.current_notes()
    assert "$242.00 is open" in reply_of(dispute)
    approve(note, reviewer)
    for reply in (reply_of(dispute), asking("payment_status", invoice="C-1/2").customer_reply):
        assert "of which $110.00 is still open" in reply
        assert "$220.00 is open" in reply
    assert "carry it out" not in ask(dispute, WHERE)
    decisions.reverse(note=note, reason="Mistake", **by(manager))
    assert "$242.00 is open" in reply_of(dispute)


def test_after_closing_nobody_is_still_looking(reviewer):
    load(unexplained_ledger())
    dispute = asking("check_bill", "account_change", invoice="C-1/2")
    assert "still looking" in ask(dispute, WHERE)
    closing = outcome.closing_reply(fresh(dispute))
    assert "finished looking into your request. Invoice C-1/2 stands as billed." in closing
    assert not any(words in closing for words in ("colleague", "overcharged", "passed on"))
    escalations.close(dispute=dispute, reply=closing, **by(reviewer))
    assert paragraphs(ask(dispute, "Where is the refund?")) == [
        "No credit is outstanding for this request."
    ]


def test_a_breakdown_is_of_the_invoice_that_was_credited(dispute):
    assert "Invoice C-1/2 of 1 February 2026 is made up" in ask(dispute, BREAK_DOWN)


def test_a_quote_is_for_the_number_of_people_asked_about(dispute):
    assert "Large: 5 × $30.00" in ask(dispute, "What would Large cost for 5 people?")


def test_no_part_of_a_follow_up_is_lost(dispute):
    reply = ask(dispute, "Where is my credit? Also, please cancel our subscription.")
    assert "not been approved yet" in reply
    assert "It has not been made yet" in reply
    assert "please cancel" in fresh(dispute).escalation_reason


def test_a_verdict_is_not_repeated_to_a_customer_who_contests_it():
    load(ledger(months=()))
    dispute = asking("check_bill", invoice="C-1/3")
    assert "C-1/1 of 1 January 2026 for $110.00 is correct" in ask(
        dispute, "Is invoice C-1/1 right?"
    )
    assert fresh(dispute).status == "answered"
    assert "passed your question on" in ask(dispute, "This bill is still too high.")
    assert fresh(dispute).status == "escalated"


def test_each_language_has_its_own_letterhead():
    load(ledger(months=()))
    Letterhead.objects.create(language="de", greeting="Moin,", signature="Tschüss", sender="Nord")
    Letterhead.objects.create(language="en", sender="Acme")
    dispute = asking("next_bill", language="de")
    assert dispute.customer_reply.startswith("Moin,\n\n")
    assert dispute.customer_reply.endswith("\n\nTschüss\nNord")
    assert ask(asking("next_bill"), "What will I pay next?").endswith("Kind regards,\nAcme")


def test_a_brief_says_its_format_and_a_newer_one_is_refused(dispute):
    stored = dispute.investigation.brief
    assert stored["format"] == BRIEF_FORMAT
    with pytest.raises(ValueError, match="format"):
        Brief.model_validate(stored | {"format": BRIEF_FORMAT + 1})


def test_a_next_bill_says_so_while_its_price_is_unconfirmed(reviewer):
    load(ledger(months=(3,)))
    dispute = asking("next_bill")
    assert "terms that our finance team has not confirmed" in reply_of(dispute)
    approve(dispute.current_notes()[0], reviewer)
    assert "- Total: $110.00\n\nWe worked that out on 10 March 2026.\n" in reply_of(dispute)


def test_no_next_bill_is_foretold_after_an_accepted_difference(manager):
    load(ledger(months=(3,)))
    dispute = asking("check_bill")
    invoice = dispute.current_notes()[0].invoice
    escalations.accept_difference(dispute=dispute, invoice=invoice, reason="Agreed", **by(manager))
    assert "not billed as the records would have it" in asking("next_bill").escalation_reason


def test_a_rise_that_was_our_error_is_said_to_be_one(dispute, note, reviewer):
    approve(note, reviewer)
    reply = ask(dispute, "Why did invoice C-1/2 go up?")
    assert "$22.00 more than the invoice before it" in reply
    assert "It should have been $110.00" in reply
    assert "We have credited you $22.00" in reply
