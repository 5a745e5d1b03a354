"""A released batch was refused as a whole."""

from collections.abc import Sequence
from datetime import datetime

from billing.errors import RefusedError
from billing.models import CreditNote, User
from investigations.approval import batches, controls
from investigations.approval.decisions import APPROVE, Outcome, Seen
from investigations.disputes import trail


def require_one_cause(batch: Sequence[Seen]) -> None:
    if len({seen.note.cause for seen in batch}) != 1 or any(s.note.amount_reason for s in batch):
        raise RefusedError("mixed_batch", "A batch holds proven amounts of one cause only.")


def approve_batch(
    *, batch: Sequence[Seen], user: User, now: datetime, facts_confirmed: bool, route: str = ""
) -> list[tuple[CreditNote, Outcome | RefusedError]]:
    with trail.permitted(
        "approve_batch", permission=APPROVE, user=user, now=now, subject=("batch", "")
    ):
        require_one_cause(batch)
        for currency, total in batches.batch_totals(batch).items():
            controls.require_within_limit(user, total, currency)
    return batches.approve_batch(
        batch=batch, user=user, now=now, facts_confirmed=facts_confirmed, route=route
    )
