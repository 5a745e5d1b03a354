"""Tells webhooks and the helpdesk what has become of a dispute. Call it inside the transaction."""

from datetime import datetime

from billing.models import CreditNote
from investigations.disputes import reports
from investigations.integrations.outbox import entries
from investigations.integrations.zendesk import notes
from investigations.models import Delivery, Dispute, WebhookEndpoint


def investigated(dispute: Dispute, now: datetime) -> None:
    is_escalated = dispute.status == Dispute.Status.ESCALATED
    _publish(["dispute.investigated", *["dispute.escalated"] * is_escalated], dispute, now)
    notes.of_standing("investigated", dispute, now)


def escalated(dispute: Dispute, now: datetime) -> None:
    _publish(["dispute.escalated"], dispute, now)


def decided(note: CreditNote, now: datetime) -> None:
    for dispute in note.disputes.order_by("pk"):
        _publish([f"credit_note.{note.status}"], dispute, now, note)
        if dispute.status == Dispute.Status.ESCALATED:
            escalated(dispute, now)
        if not dispute.is_pending:  # Otherwise its result will bring the news.
            notes.of_standing(note.status, dispute, now)


def _publish(
    events: list[str], dispute: Dispute, now: datetime, note: CreditNote | None = None
) -> None:
    if not (endpoints := list(WebhookEndpoint.objects.filter(is_active=True))):
        return
    data = {"dispute": reports.report_on(dispute.pk)}
    if note:
        data["credit_note"] = reports.note_summary(note)
    for event in events:
        payload = {"type": event, "timestamp": now.isoformat(), "data": data}
        for each in endpoints:
            entries.add(Delivery.Kind.WEBHOOK, event, payload, now, endpoint=each, dispute=dispute)
