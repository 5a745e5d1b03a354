"""Stores an investigation's result, in the one transaction that also checks the lease."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet

from agent.contract import Action, Brief, Handover, Report
from billing.audit import WORKER
from billing.credit_notes import drafting
from billing.ledger.books import check_customer, lock_customer
from billing.ledger.prepared import prepared
from billing.models import CreditNote, Invoice
from billing.money import to_minor
from investigations.disputes import status, trail
from investigations.disputes.filing import queue_again
from investigations.integrations.outbox import events
from investigations.jobs.leases import Lease
from investigations.models import Dispute, Finding, Investigation


class BooksChangedError(Exception):
    """A draft went stale between drafting and storing. The run is repeated."""


@transaction.atomic
def store(
    lease: Lease[Dispute], investigation: Investigation, report: Report, now: datetime
) -> None:
    dispute, brief = lease.job, report.brief
    was_answered = dispute.investigation_id is not None  # Until then, it can have no notes.
    lock_customer(dispute.customer_id)
    _conclude(lease, investigation, brief, report.action, report.internal_note, now)
    investigation.steps = [step.model_dump(mode="json") for step in report.steps]
    investigation.save()
    _store_findings(investigation, brief)
    status.save_evidence(investigation, report.evidence)

    drafts = _link_drafts(dispute, report, now)
    notes = [*(_earlier_notes(dispute, drafts, now) if was_answered else ()), *drafts]
    as_written = [status.state_of(note) for note in notes] == report.drafts
    dispute.template_reply = report.template_reply
    status.settle(dispute, notes, brief, now, reply=report.customer_reply if as_written else None)
    trail.record(
        "investigated",
        dispute,
        actor=WORKER,
        now=now,
        investigation_id=investigation.pk,
        data={"action": report.action, "root_causes": brief.root_causes, "status": dispute.status},
    )
    events.investigated(dispute, now)
    if drafts:
        reopen_outdated(dispute.customer_id, now)


def give_up(lease: Lease[Dispute], investigation: Investigation, error: str, now: datetime) -> None:
    dispute = lease.job
    reason = f"The investigation failed again and again. {error}"
    brief = Brief(
        currency=dispute.customer.currency,
        is_notice=dispute.is_notice,
        root_causes=["unverifiable"],
        handovers=[Handover(kind="failed", reason=reason)],
    )
    _conclude(lease, investigation, brief, Action.ESCALATE, reason, now)
    investigation.error = error
    investigation.save()
    status.settle(dispute, dispute.current_notes(), brief, now)
    details = {"investigation_id": investigation.pk, "text": {"error": error}}
    trail.record("given_up", dispute, actor=WORKER, now=now, **details)
    events.investigated(dispute, now)


@prepared
def _outdated(customer_pk: int) -> QuerySet[Any, Any]:
    return Dispute.objects.filter(
        customer=customer_pk,
        status=Dispute.Status.AWAITING_APPROVAL,
        credit_notes__status=CreditNote.Status.STALE,
        credit_notes__decided_at__gt=F("investigation__finished_at"),
    ).values_list("pk")


def reopen_outdated(customer_pk: int, now: datetime) -> None:
    """Disputes that wait on a draft which has gone stale since are investigated again."""
    for pk in sorted({pk for (pk,) in _outdated(customer_pk)}):
        dispute = Dispute.objects.get(pk=pk)
        queue_again(dispute=dispute, actor=WORKER, now=now, why="a draft went stale")


def _conclude(
    lease: Lease[Dispute],
    investigation: Investigation,
    brief: Brief,
    action: Action,
    internal_note: str,
    now: datetime,
) -> None:
    lease.finish(
        status=Dispute.Status.ANSWERED,
        step="",
        investigation=investigation,
        answered_at=lease.job.answered_at or now,
    )
    investigation.finished_at = now
    investigation.action = action
    investigation.root_causes = brief.root_causes
    investigation.reasons = brief.reasons
    investigation.invoice_ids = brief.invoice_ids
    investigation.undercharge = to_minor(Decimal(brief.undercharge), brief.currency)
    investigation.brief = brief.model_dump(mode="json")
    investigation.internal_note = internal_note


def _store_findings(investigation: Investigation, brief: Brief) -> None:
    invoices = Invoice.objects.filter(external_id__in=brief.invoices)
    findings = []
    for id_, pk in invoices.values_list("external_id", "pk"):
        result = brief.invoices[id_].result
        expected = result.expected_total
        findings.append(
            Finding(
                investigation=investigation,
                invoice_id=pk,
                verdict=result.verdict,
                causes=[cause.cause for cause in result.causes],
                billed=to_minor(Decimal(result.billed_total), result.currency),
                expected=None if expected is None else to_minor(Decimal(expected), result.currency),
                proof=result.proof,
                policy=result.policy,
                policy_version=result.policy_version,
            )
        )
    Finding.objects.bulk_create(findings)


def _link_drafts(dispute: Dispute, report: Report, now: datetime) -> list[CreditNote]:
    if not report.drafts:
        return []
    notes = CreditNote.objects.filter(pk__in=[CreditNote.pk_of(d.id) for d in report.drafts])
    found = {note.public_id: note for note in notes.select_related("invoice")}
    drafts = [found[draft.id] for draft in report.drafts]
    if any(note.status == CreditNote.Status.STALE for note in drafts):
        raise BooksChangedError
    notes.filter(ready_at=None).update(ready_at=now)
    dispute.credit_notes.add(*drafts)
    return drafts


def _earlier_notes(
    dispute: Dispute, drafts: Sequence[CreditNote], now: datetime
) -> list[CreditNote]:
    """Notes from before this run. A draft that the books no longer bear out goes stale."""
    earlier = [note for note in dispute.current_notes() if note not in drafts]
    if open_drafts := [note for note in earlier if note.status == CreditNote.Status.DRAFT]:
        account = check_customer(dispute.customer)
        for note in open_drafts:
            if not drafting.is_current(note, account):
                drafting.mark_stale(note, actor=WORKER, now=now)
                earlier.remove(note)
                reopen_outdated(dispute.customer_id, now)
    return earlier
