from datetime import date

import pytest
from django.db import IntegrityError, transaction

from billing.credit_notes.drafting import facts_to_confirm
from billing.credit_notes.journal import postings
from billing.models import (
    ApprovalLimit,
    AuditEntry,
    CreditNote,
    FinanceSettings,
    Invoice,
    Subscription,
)
from investigations.approval import controls, decisions
from investigations.approval.decisions import Outcome
from investigations.disputes import agreed_facts, escalations
from investigations.disputes.reports import report_on
from tests.kit.company import (
    approve,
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
    run,
    their_credit,
    unexplained_ledger,
)

pytestmark = pytest.mark.django_db


def waiting_for(user):
    return list(controls.waiting_for(user, CreditNote.objects.approvable()))


def test_approval_issues_once_and_rewrites_every_linked_reply(reviewer, second_reviewer):
    note = drafted()
    investigated()
    assert approve(note, reviewer) == Outcome.ISSUED
    with refused("already_decided"):
        approve(note, second_reviewer)
    assert (fresh(note).number, fresh(note).net, fresh(note).tax) == ("CN-000001", 20_00, 2_00)
    assert [d.status for d in note.disputes.all()] == ["resolved"] * 2
    assert all("We have credited you $22.00" in d.customer_reply for d in note.disputes.all())


def test_rejection_needs_a_reason_and_rewrites_the_reply(reviewer):
    note = drafted()
    with refused("reason_required"):
        decisions.reject(note=note, reason=" ", **by(reviewer))
    decisions.reject(note=note, reason="No", **by(reviewer))
    reply = note.disputes.get().customer_reply
    assert "has not approved it" in reply
    assert "too much" not in reply


def test_support_cannot_approve_and_the_attempt_is_logged(agent):
    with refused("not_permitted"):
        approve(drafted(), agent)
    assert AuditEntry.objects.get(action="attempt.refused").user == agent


def test_the_agreed_fact_must_be_confirmed(reviewer):
    note = drafted()
    assert facts_to_confirm(note) == ["price 10.00 for Small since 1 January 2026"]
    with refused("facts_unconfirmed"):
        approve(note, reviewer, facts_confirmed=False)


def test_not_even_a_superuser_approves_what_they_filed(person):
    boss = person("boss", is_superuser=True)
    note = drafted(by=boss)
    assert waiting_for(boss) == []
    with refused("conflict_of_interest"):
        approve(note, boss)
    FinanceSettings.objects.update(separation_of_duties=False)
    assert approve(note, boss) == Outcome.ISSUED
    assert (
        AuditEntry.objects.get(action="credit_note.approved").data["separation_waived"]
        == "You filed this dispute"
    )


def test_a_changed_amount_needs_a_fresh_look_by_someone_else(reviewer, second_reviewer):
    note = drafted()
    decisions.change_amount(note=note, amount=15_00, reason="Part was agreed", **by(reviewer))
    with refused("amount_changed"):
        approve(note, second_reviewer)
    with refused("conflict_of_interest"):
        approve(fresh(note), reviewer)
    assert (waiting_for(reviewer), waiting_for(second_reviewer)) == ([], [note])
    approve(fresh(note), second_reviewer)
    report = report_on(note.disputes.get().pk)
    assert "credited you $15.00" in report["customer_reply"]
    assert "15.00" in [item["value"] for item in report["evidence"]]
    assert investigated().status == "escalated"  # The other 7.00 is not drafted again by itself.


def test_large_amounts_need_two_people_however_they_are_split(reviewer, second_reviewer):
    note = drafted(seats=70, months=(2, 3))  # Two drafts of 154.00.
    assert approve(note, reviewer) == Outcome.NEEDS_SECOND_APPROVER
    assert note not in waiting_for(reviewer)
    with refused("already_approved"):
        approve(note, reviewer)
    assert approve(note, second_reviewer) == Outcome.ISSUED


def test_a_new_amount_voids_the_first_approval(reviewer, second_reviewer, manager):
    approve(note := drafted(seats=200), reviewer)
    decisions.change_amount(note=note, amount=400_00, reason="Less", **by(manager))
    assert approve(fresh(note), second_reviewer) == Outcome.NEEDS_SECOND_APPROVER


@pytest.mark.parametrize(("currency", "limit"), [("USD", 43_99), ("EUR", 1000_00)])
def test_limits_are_per_person_and_currency_over_the_whole_dispute(reviewer, currency, limit):
    note = drafted(months=(2, 3))
    ApprovalLimit.objects.create(user=reviewer, currency=currency, amount=limit)
    assert waiting_for(reviewer) == []
    with refused("over_limit"):
        approve(note, reviewer)
    ApprovalLimit.objects.update(currency="USD", amount=44_00)
    assert note in waiting_for(reviewer)


def test_an_import_makes_the_draft_stale_and_it_is_investigated_again(reviewer):
    note = drafted()
    load(their_credit("2.00"))
    assert approve(note, reviewer) == Outcome.STALE
    assert [each.amount for each in run(note.disputes.get()).current_notes()] == [20_00]


def test_an_open_chargeback_blocks_approval(reviewer):
    note = drafted()
    load({"payments": [payment("C-1/2", "132.00", "disputed", id_="C-1/2/P")]})
    with refused("open_chargeback"):
        approve(note, reviewer)


def test_a_wrong_invoice_paid_twice_gets_two_notes_and_the_refund_reverses_no_tax(reviewer):
    load()
    load({"payments": [payment("C-1/2", "132.00")]})
    credit, refund = investigated().current_notes()
    assert [approve(note, reviewer) for note in (refund, credit)] == [Outcome.ISSUED] * 2
    assert postings(fresh(refund)) == [("receivables", 132_00, 0), ("refunds_payable", 0, 132_00)]
    assert postings(fresh(credit)) == [
        ("revenue", 20_00, 0),
        ("output_tax", 2_00, 0),
        ("receivables", 0, 22_00),
    ]


def test_wrongly_charged_tax_goes_back_as_tax(reviewer):
    tables = ledger(months=())
    tables["customers"][0]["tax_exempt"] = True
    load(tables)
    approve(note := investigated().current_notes()[0], reviewer)
    assert (fresh(note).net, fresh(note).tax) == (0, 10_00)


def test_an_issued_note_is_frozen_in_the_database(reviewer):
    issued(reviewer)
    with pytest.raises(IntegrityError, match="cannot be changed"), transaction.atomic():
        CreditNote.objects.update(amount=23_00, net=21_00)


def test_only_an_unsettled_note_can_be_reversed(reviewer, manager):
    first, second = issued(reviewer), issued(reviewer, customer="C-2")
    decisions.settle(note=first, reference="TX-1", **by(reviewer))
    with refused("settled"):
        decisions.reverse(note=first, reason="Oops", **by(manager))
    reversal = decisions.reverse(note=second, reason="Oops", **by(manager))
    assert (reversal.number, postings(reversal)[0]) == ("CN-000003", ("revenue", 0, 20_00))
    assert "withdrawn" in second.disputes.get().customer_reply


def test_an_approval_record_has_no_pdf_or_journal_line(reviewer):
    FinanceSettings.objects.update(issues_documents=False)
    note = issued(reviewer)
    assert (note.number, note.has_pdf, postings(note)) == ("AR-000001", False, [])


def test_a_credit_by_hand_settles_an_escalation(reviewer, second_reviewer):
    load(unexplained_ledger())
    dispute = investigated()
    with refused("over_cap"):
        by_hand(dispute, reviewer, amount=110_06)
    approve(by_hand(dispute, reviewer, 5), second_reviewer)
    assert (fresh(dispute).status, fresh(dispute).escalation_reason) == ("resolved", "")
    assert "credited you $0.05" in fresh(dispute).customer_reply


def test_goodwill_and_a_proven_draft_together_stay_within_the_invoice(reviewer):
    dispute = drafted().disputes.get()
    with refused("over_cap"):
        by_hand(dispute, reviewer, 110_01, "goodwill")
    assert by_hand(dispute, reviewer, 110_00, "goodwill").purpose == "goodwill"


def test_an_accepted_difference_is_left_out_for_good(reviewer):
    load(unexplained_ledger())
    dispute, invoice = investigated(), Invoice.objects.get(external_id="C-1/2")
    escalations.accept_difference(
        dispute=dispute, invoice=invoice, reason="Rounding", **by(reviewer)
    )
    assert run(dispute).status == investigated().status == "answered"


def test_whoever_adds_a_fact_cannot_approve_what_follows(manager, reviewer):
    load(ledger(months=()))
    dispute = investigated("We cancelled in February")
    agreed_facts.add_event(
        subscription=Subscription.objects.get(),
        type_="cancel",
        day=date(2026, 2, 10),
        reason="Mail",
        **by(manager),
    )
    (note,) = run(dispute).current_notes()
    assert (note.cause, note.amount, waiting_for(manager)) == ("cancel_not_respected", 110_00, [])
    with refused("conflict_of_interest"):
        approve(note, manager)
    assert approve(note, reviewer) == Outcome.ISSUED
