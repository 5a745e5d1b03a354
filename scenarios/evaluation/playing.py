"""Plays one case through the product, and reads the outcome from the database."""

import time
from decimal import Decimal
from typing import Any

from django.utils import timezone

from agent.contract import Brief
from agent.models import ModelCall
from billing.audit import COMMAND_LINE
from billing.models import CreditNote
from billing.money import to_major
from investigations.api.requests import complaint_from
from investigations.disputes import filing
from investigations.disputes.follow_ups import run_follow_up
from investigations.disputes.investigating import run_to_the_end
from investigations.models import Dispute, FollowUp
from investigations.monitoring import traces
from scenarios.evaluation import corrections, marking
from scenarios.evaluation.cases import Answer, Case, Credit
from scenarios.evaluation.customers import Customer
from scenarios.evaluation.runs import Outcome, Run, Setup


def play(case: Case, trial: int, setup: Setup) -> Run:
    trace: list[dict[str, Any]] = []
    try:
        outcome, trace = _play(Customer(case.request, setup.customer_model), case.answer)
    except Exception as error:  # One crash must not cost the other runs.
        outcome = Outcome(crash=f"{type(error).__name__}: {error}")
    return Run(
        setup=setup,
        trial=trial,
        split=case.split,
        answer=case.answer,
        outcome=outcome,
        failed=marking.failed_conditions(outcome, case.answer),
        trace=trace,
    )


def _play(customer: Customer, answer: Answer) -> tuple[Outcome, list[dict[str, Any]]]:
    complaint = complaint_from(customer.request | {"message": customer.complaint()})
    started = time.perf_counter()
    dispute, _ = filing.file_dispute(
        complaint=complaint,
        source=Dispute.Source.COMMAND,
        actor=COMMAND_LINE,
        now=timezone.now(),
        wake=False,
    )
    dispute = run_to_the_end(dispute.pk)
    seconds = time.perf_counter() - started
    follow_up = _follow_up(dispute, customer.follow_up(dispute.customer_reply))

    outcome = _reading_of(dispute) if answer.is_reading_only else _outcome_of(dispute)
    outcome.seconds = round(seconds, 4)
    if follow_up:
        outcome.customer_said.append(follow_up.message)
        outcome.follow_up_reply = follow_up.reply
        if goal := customer.request.get("goal"):
            outcome.met_goal = goal in follow_up.questions
    assert dispute.investigation
    return outcome, traces.trace_of(dispute.investigation)


def _follow_up(dispute: Dispute, message: str) -> FollowUp | None:
    if not message:
        return None
    follow_up = FollowUp.objects.create(
        dispute=dispute,
        message=filing.checked_message(message),
        received_at=dispute.received_at,
        needs_model=True,  # It may wait for one here.
        wake_at=timezone.now(),
    )
    while True:
        run_follow_up(follow_up.pk)
        follow_up.refresh_from_db()
        if follow_up.answered_at:
            return follow_up
        time.sleep(0.2)


def _reading_of(dispute: Dispute) -> Outcome:
    """How the message was taken, and what that cost."""
    assert dispute.investigation
    brief = Brief.model_validate(dispute.investigation.brief)
    calls = list(ModelCall.objects.filter(dispute_id=dispute.public_id).defer("trace"))
    asks = [ask.kind.value for ask in brief.asks]
    return Outcome(
        action=corrections.action_for(asks),
        asks=asks,
        language=brief.language,
        invoice_ids=brief.asked[:1],
        customer_said=[dispute.message],
        model_failures=[call.failure for call in calls if call.failure],
        model_calls=len(calls),
        tokens=sum(call.input_tokens + call.output_tokens for call in calls),
        cost=Decimal(sum(call.cost for call in calls)).scaleb(-6),
        crash=dispute.investigation.error,
    )


def _outcome_of(dispute: Dispute) -> Outcome:
    investigation = dispute.investigation
    assert investigation
    brief = Brief.model_validate(investigation.brief)
    # All the customer's notes, so that one which was never linked or reported is marked too.
    notes = list(dispute.customer.credit_notes.exclude(status=CreditNote.Status.STALE))
    return _reading_of(dispute).model_copy(
        update={
            "action": investigation.action,
            "root_causes": investigation.root_causes,
            "reasons": investigation.reasons,
            "invoice_ids": investigation.invoice_ids,
            "credits": [
                Credit(
                    invoice_id=note.invoice.external_id,
                    amount=to_major(note.amount, note.currency),
                    remedy=note.remedy,
                )
                for note in notes
            ],
            "undercharge": Decimal(brief.undercharge),
            "past_draft": sum(note.status != CreditNote.Status.DRAFT for note in notes),
            "handovers": [str(handover.kind) for handover in brief.handovers],
            "reply": dispute.customer_reply,
            "evidence": [
                {"id": str(item), "claim": item.claim, "value": item.value}
                for item in investigation.evidence.all()
            ],
            "model_findings": brief.model_view and brief.model_view.findings,
        }
    )
