"""`investigations.standing` as released."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.utils import timezone

from agent.contract import Brief
from billing.models import AuditEntry, CreditNote
from investigations.disputes import outcome
from investigations.disputes.evidence import save_evidence, stored_evidence
from investigations.disputes.outcome import (
    open_brief,
    queue_rewording,
    refresh,
    reply_once_issued,
    state_of,
)
from investigations.disputes.status import Change, Status
from investigations.models import Dispute

__all__ = [
    "OPEN_QUESTION",
    "Status",
    "hand_over_question",
    "open_brief",
    "queue_rewording",
    "refresh",
    "reply_once_issued",
    "save_evidence",
    "settle",
    "state_of",
    "stored_evidence",
]

OPEN_QUESTION = "The customer has written again, and the rules cannot answer it."


def settle(
    dispute: Dispute,
    notes: Sequence[CreditNote],
    brief: Brief | None,
    now: datetime,
    *,
    reply: str | None = None,
    source: AuditEntry | None = None,
) -> None:
    given: dict[str, Any] = {} if reply is None else {"customer_reply": reply}
    outcome.update(dispute, Change.REVIEWED, notes, now, brief=brief, source=source, **given)


def hand_over_question(dispute: Dispute) -> None:
    outcome.add_question(dispute, OPEN_QUESTION, timezone.now())
