"""February was billed 132.00 for 110.00. However it comes up again, 22.00 goes back once."""

from unittest import mock

import pytest

from billing.credit_notes import caps
from billing.models import ApprovalThreshold, CreditNote, ImportedCreditNote
from investigations.accounting.verification import CHECKS
from investigations.approval import decisions, matches
from investigations.disputes.reports import report_on
from tests.kit.company import (
    approve,
    backup,
    by,
    by_hand,
    drafted,
    fresh,
    investigated,
    issued,
    ledger,
    load,
    payment,
    refused,
    reissue,
    run,
    their_credit,
)

pytestmark = pytest.mark.django_db


def violations(name):
    return list(CHECKS[name]())


def issued_total():
    return sum(note.amount for note in CreditNote.objects.filter(status="issued"))


def unpaid_ledger():
    tables = ledger()
    tables["invoices"][1]["status"] = "open"
    del tables["payments"][1]
    return tables


def test_a_lowered_draft_that_goes_stale_is_not_redrafted_in_full(reviewer, second_reviewer):
    load(unpaid_ledger())
    dispute = investigated()
    note = dispute.current_notes()[0]
    decisions.change_amount(note=note, amount=10_00, reason="Half was agreed.", **by(reviewer))
    load(ledger())
    assert approve(fresh(note), second_reviewer) == "stale"

    for each in (run(dispute), investigated()):
        assert (each.status, each.current_notes()) == ("escalated", [])
        assert "10.00 USD" in each.escalation_reason
        assert "Half was agreed." in each.escalation_reason


@pytest.mark.parametrize("order", [1, -1])
def test_goodwill_and_a_proven_credit_add_up_in_either_order(reviewer, second_reviewer, order):
    proven = drafted()
    dispute = proven.disputes.get()
    goodwill = by_hand(dispute, reviewer, 20_00, "goodwill")
    outcomes = [approve(note, second_reviewer) for note in [proven, goodwill][::order]]
    assert (outcomes, issued_total()) == (["issued"] * 2, 42_00)
    assert report_on(dispute.pk)["overcharge"] == "42.00"
    assert violations("Corrections") == []


def test_a_rejected_amount_is_in_no_total(reviewer, second_reviewer):
    rejected = drafted()
    dispute = rejected.disputes.get()
    decisions.reject(note=rejected, reason="Less was agreed.", **by(reviewer))
    approve(by_hand(dispute, reviewer, 20_00), second_reviewer)
    report = report_on(dispute.pk)
    assert report["overcharge"] == "20.00"
    assert "$20.00" in report["customer_reply"]
    assert "42.00" not in report["customer_reply"]


def test_nothing_more_is_an_overcharge_once_it_has_gone_back(reviewer, second_reviewer):
    dispute = issued(reviewer).disputes.get()
    with refused("nothing_left"):
        by_hand(dispute, reviewer, 22_00)
    assert approve(by_hand(dispute, reviewer, 22_00, "goodwill"), second_reviewer) == "issued"


def test_after_a_part_only_the_rest_is_an_overcharge(reviewer, second_reviewer):
    note = drafted()
    decisions.change_amount(note=note, amount=10_00, reason="For now.", **by(reviewer))
    approve(fresh(note), second_reviewer)
    with refused("over_cap"):
        by_hand(note.disputes.get(), reviewer, 12_01)
    rest = by_hand(note.disputes.get(), reviewer, 12_00)
    with refused("over_cap"):
        decisions.change_amount(note=rest, amount=22_00, reason="All of it.", **by(reviewer))


def test_a_credit_follows_its_period_to_the_reissued_invoice(reviewer):
    issued(reviewer)
    load(reissue())
    dispute = investigated()
    assert (dispute.status, dispute.current_notes()) == ("escalated", [])
    with refused("nothing_left"):
        by_hand(dispute, reviewer, 22_00, invoice="C-1/2b")


def test_a_rejection_follows_its_period_to_the_reissued_invoice(reviewer):
    decisions.reject(note=drafted(), reason="The price was agreed.", **by(reviewer))
    load(reissue())
    dispute = investigated()
    assert (dispute.status, dispute.current_notes()) == ("escalated", [])
    assert "The price was agreed." in dispute.escalation_reason


@pytest.mark.parametrize("invoice", ["C-1/2", "C-1/2b"])
def test_verifying_finds_a_period_that_was_corrected_twice(reviewer, second_reviewer, invoice):
    dispute = issued(reviewer).disputes.get()
    if invoice == "C-1/2b":
        load(reissue())
    assert violations("Corrections") == []
    with mock.patch.object(caps, "left_to_correct", return_value=None):
        approve(by_hand(dispute, reviewer, 22_00, invoice=invoice), second_reviewer)
    assert violations("Corrections") == [
        f"The period of invoice {invoice} is corrected by 44.00 USD, but only 22.00 USD was proven there."
    ]


def test_an_amount_that_two_people_raised_is_no_violation(reviewer, second_reviewer):
    note = drafted()
    decisions.change_amount(note=note, amount=50_00, reason="Agreed.", **by(reviewer))
    approve(fresh(note), second_reviewer)
    assert (issued_total(), violations("Corrections")) == (50_00, [])


def test_their_note_without_our_number_is_offered_as_a_match_and_counts_once(reviewer):
    note = issued(reviewer)
    load(their_credit("22.00"))
    theirs = ImportedCreditNote.objects.get()
    assert list(matches.offers()) == [(note, theirs)]
    assert "44.00" not in investigated().customer_reply
    assert "may be CN-000001 coming back" in violations("Matches")[0]

    matches.decide_match(note=note, theirs=theirs, is_same=True, **by(reviewer))
    load(their_credit("22.00", reason="Imported again."))
    assert (fresh(note).settlement_reference, list(matches.offers())) == ("X", [])
    assert [each for name in CHECKS for each in violations(name)] == []
    with refused("not_offered"):
        matches.decide_match(note=note, theirs=theirs, is_same=False, **by(reviewer))


def test_a_note_that_finance_calls_other_money_counts_beside_ours(reviewer):
    note = issued(reviewer)
    load(their_credit("22.00"))
    matches.decide_match(note=note, theirs=matches.offer_for(note), is_same=False, **by(reviewer))
    assert (fresh(note).settled_at, violations("Matches")) == (None, [])
    assert "corrected by 44.00 USD" in violations("Corrections")[0]


def test_nothing_is_drafted_while_a_match_is_undecided(reviewer, second_reviewer):
    note = drafted()
    approve(by_hand(note.disputes.get(), reviewer, 5_00, "goodwill"), second_reviewer)
    load(their_credit("5.00"))
    assert approve(note, second_reviewer) == "stale"
    assert "may be one of ours" in run(note.disputes.get()).escalation_reason


@pytest.mark.parametrize(
    "more", [{"purpose": "goodwill"}, {"invoice_id": "C-1/1"}, {"status": "void"}]
)
def test_a_note_that_is_plainly_another_is_not_offered(reviewer, more):
    issued(reviewer)
    load(their_credit("22.00", **more))
    assert list(matches.offers()) == []


def test_a_note_from_before_ours_is_not_offered(reviewer):
    load()
    load(their_credit("11.00"))
    note = investigated().current_notes()[0]
    approve(note, reviewer)
    assert (note.amount, list(matches.offers()), violations("Corrections")) == (11_00, [], [])


def a_second_payment(reviewer):
    load(ledger(months=()))
    load({"payments": [payment("C-1/2", "110.00")]})
    return investigated().current_notes()[0]


def some_goodwill(reviewer):
    load(ledger(months=()))
    return by_hand(investigated(), reviewer, 110_00, "goodwill")


@pytest.mark.parametrize("draft", [a_second_payment, some_goodwill])
def test_a_draft_that_was_issued_before_a_restore_goes_stale(reviewer, second_reviewer, draft):
    note = draft(reviewer)
    with backup():
        approve(note, second_reviewer)
    report = load(their_credit("110.00", billsleuth_number="CN-000001"))
    assert "skip_numbers" in report.notices[0]
    assert (approve(note, second_reviewer), issued_total()) == ("stale", 0)
    assert run(note.disputes.get()).status == "escalated"


@pytest.mark.parametrize("is_imported_first", [True, False])
def test_a_file_still_loads_once_its_number_is_given_out_again(reviewer, is_imported_first):
    lost = their_credit("22.00", billsleuth_number="CN-000001")
    load()
    if is_imported_first:
        load(lost)
    other = issued(reviewer, customer="C-2")
    load(lost)
    assert (other.number, fresh(other).settled_at) == ("CN-000001", None)
    assert investigated().current_notes() == []


def test_a_currency_has_a_threshold_from_its_first_import_and_keeps_what_finance_sets():
    def import_yen():
        load(
            {
                "plans": [
                    ledger()["plans"][0] | {"id": "yen", "unit_price": "900", "currency": "JPY"}
                ]
            }
        )

    import_yen()
    yen = ApprovalThreshold.objects.filter(currency="JPY")
    assert yen.get().amount == 30_000
    yen.delete()
    import_yen()
    assert not yen.exists()
