"""Answers a dispute's later messages, from its stored evidence and its credit notes' real state."""

from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING

from django.db import transaction
from django.utils import timezone

from agent import evidence
from agent.contract import Request
from agent.llm.chat import ModelNeededError
from billing.audit import WORKER
from billing.ledger.books import lock_customer
from billing.log_context import logging_for
from investigations.disputes import status, trail
from investigations.disputes.model_access import model_for
from investigations.integrations.outbox import events
from investigations.integrations.zendesk import notes as zendesk_notes
from investigations.jobs import leases
from investigations.jobs.leases import Lease
from investigations.jobs.runner import Runner
from investigations.models import Dispute, FollowUp

if TYPE_CHECKING:
    from agent.follow_ups.answering import Answered


def _work(lease: Lease[FollowUp]) -> None:
    dispute = lease.job.dispute
    if dispute.is_pending:
        lease.retry_at(timezone.now() + timedelta(seconds=1), attempts=0)
        return
    with logging_for(dispute.public_id):
        try:
            _store(lease, _answer(lease.job), timezone.now())
        except ModelNeededError:
            lease.update(needs_model=True, **leases.as_due(timezone.now()))
            leases.wake(lease.job)


def _answer(follow_up: FollowUp) -> "Answered":
    from agent.follow_ups.answering import Standing, answer_follow_up
    from agent.tools.client import with_tools
    from agent.tools.scope import Scope

    dispute, notes = follow_up.dispute, follow_up.dispute.current_notes()
    assert dispute.investigation
    so_far = Standing(
        brief=status.open_brief(dispute, notes),
        notes=[status.state_of(note) for note in notes],
        evidence=status.stored_evidence(dispute.investigation),
        reply=dispute.template_reply or dispute.customer_reply,
    )
    request = Request(
        customer_id=dispute.customer.external_id,
        message=follow_up.message,
        received_at=follow_up.received_at,
    )
    model = model_for(dispute, dispute.investigation_id, may_wait=follow_up.needs_model)
    scope = Scope(dispute.customer, WORKER, dispute.public_id, dispute.investigation_id)
    return with_tools(scope, partial(answer_follow_up, request, so_far, model=model))


@transaction.atomic
def _store(lease: Lease[FollowUp], answered: "Answered", now: datetime) -> None:
    dispute = _finish(lease, answered.reply, answered.questions, answered.needs_person, now)
    assert dispute.investigation
    # Numbered again under the lock, since a decision may have added evidence in the meantime.
    known = status.stored_evidence(dispute.investigation)
    new = evidence.numbered(known, answered.evidence)[len(known) :]
    status.save_evidence(dispute.investigation, new)


def _finish(
    lease: Lease[FollowUp], reply: str, questions: list[str], needs_person: bool, now: datetime
) -> Dispute:
    lock_customer(lease.job.dispute.customer_id)
    dispute = Dispute.objects.get(pk=lease.job.dispute_id)
    lease.finish(reply=reply, questions=questions, answered_at=now)
    if needs_person and not dispute.has_open_question:
        status.hand_over_question(dispute)
        events.escalated(dispute, now)
    zendesk_notes.of_follow_up(lease.job, dispute, now)
    data = {"questions": questions, "needs_person": needs_person}
    trail.record("follow_up_answered", dispute, actor=WORKER, now=now, data=data)
    return dispute


def _give_up(lease: Lease[FollowUp], why: str) -> None:
    _finish(lease, "", [], True, timezone.now())


run_follow_up = Runner(FollowUp, _work, _give_up)
