"""A person's closing stays, and a hand-over is never lost."""

from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from investigations.approval import decisions
from investigations.disputes import escalations, status
from investigations.models import Dispute
from tests.kit.company import (
    approve,
    ask,
    by,
    by_hand,
    drafted,
    file,
    fresh,
    investigated,
    issued,
    ledger,
    load,
    run,
    unexplained_ledger,
)

pytestmark = pytest.mark.django_db
REPLY = "We settled this on the phone."


def close(dispute, user):
    escalations.close(dispute=dispute, reply=REPLY, **by(user))
    return fresh(dispute)


def kept(dispute):
    dispute = fresh(dispute)
    return dispute.status, dispute.customer_reply, dispute.closed_by, dispute.resolved_at


def test_a_reversal_keeps_the_closing(reviewer, manager):
    note = issued(reviewer)
    dispute = close(note.disputes.get(), reviewer)
    decisions.reverse(note=note, reason="A mistake.", **by(manager))
    assert kept(dispute) == ("resolved", REPLY, reviewer, dispute.closed_at)


def test_investigating_again_keeps_the_closing(reviewer):
    load(unexplained_ledger())
    dispute = close(investigated(), reviewer)
    escalations.run_again(dispute=dispute, **by(reviewer))
    assert kept(run(dispute)) == ("resolved", REPLY, reviewer, dispute.closed_at)
    assert fresh(dispute).escalation_reason == ""


def test_new_money_to_decide_on_reopens_it(reviewer):
    load(ledger(months=()))
    dispute = close(investigated(), reviewer)
    load()
    escalations.run_again(dispute=dispute, **by(reviewer))
    dispute = run(dispute)
    assert (dispute.status, dispute.closed_at) == ("awaiting_approval", None)
    assert "$22.00" in dispute.customer_reply


def test_a_question_after_the_closing_needs_a_person_again(reviewer):
    load(unexplained_ledger())
    dispute = close(investigated(), reviewer)
    ask(dispute, "Please close our account.")
    dispute = fresh(dispute)
    assert (dispute.status, dispute.customer_reply) == ("escalated", REPLY)
    assert (
        dispute.escalation_reason == "The customer has written again: “Please close our account.”"
    )
    assert close(dispute, reviewer).status == "resolved"


def test_a_hand_over_beside_a_draft_outlasts_its_approval(agent, reviewer):
    note = drafted()
    dispute = note.disputes.get()
    escalations.hand_over(dispute=dispute, reason="They rang, and want to leave.", **by(agent))
    assert fresh(dispute).status == "awaiting_approval"
    assert "want to leave" in fresh(dispute).escalation_reason
    approve(note, reviewer)
    assert fresh(dispute).status == "escalated"


def test_a_hand_over_before_the_result_is_kept(agent):
    load(ledger(months=()))
    escalations.hand_over(dispute=(dispute := file()), reason="Urgent.", **by(agent))
    assert run(dispute).escalation_reason == "Handed over by support: Urgent."


def test_a_credit_does_not_answer_a_cancellation(reviewer, second_reviewer):
    load(ledger(months=()))
    dispute = investigated("Please cancel our subscription.")
    approve(by_hand(dispute, reviewer, 5_00, "goodwill"), second_reviewer)
    assert fresh(dispute).status == "escalated"


def test_a_change_that_is_not_in_the_table_is_refused():
    dispute = drafted().disputes.get()
    with pytest.raises(status.IllegalChangeError):
        status.move(dispute, status.Change.STARTED, timezone.now())
    assert fresh(dispute).status == "awaiting_approval"


def test_a_closing_from_format_1_is_read_from_the_audit_log(reviewer):
    load(unexplained_ledger())
    closed, reopened = close(investigated(), reviewer), close(investigated(), reviewer)
    ask(reopened, "Please close our account.")
    Dispute.objects.update(
        closed_at=None, closed_by=None, open_questions=[], action="", language=""
    )

    import_module("investigations.migrations.0005_decisions_from_format_1").forwards(apps, None)
    assert kept(closed) == ("resolved", REPLY, reviewer, closed.closed_at)
    reopened = fresh(reopened)
    assert (reopened.closed_at, len(reopened.open_questions)) == (None, 1)
    assert (reopened.action, reopened.language) == ("escalate", "en")
