"""Approving one cause's drafts together. A row that cannot go never holds up the others."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache

from billing.diagnosis.causes import label_of
from billing.errors import RefusedError
from billing.ledger.books import check_customer
from billing.models import CreditNote, User
from investigations.approval import controls, decisions, outlook
from investigations.approval.decisions import APPROVE, Outcome, Seen
from investigations.disputes import trail


@dataclass
class Batch:
    cause: str
    rows: list[Seen] = field(default_factory=list)
    left_out: dict[CreditNote, RefusedError] = field(default_factory=dict)
    warnings: dict[CreditNote, list[str]] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return " and ".join(map(label_of, self.cause.split(",")))


def batch_totals(batch: Sequence[Seen]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for seen in batch:
        totals[seen.note.currency] += seen.amount
    return totals


def sort_out(selected: Sequence[Seen], user: User) -> Batch:
    """Which drafts this person can approve together, by the books as they are now."""
    batch, account_of = Batch(_main_cause(selected)), cache(check_customer)
    for seen in selected:
        try:
            _require_fit(seen.note, batch)
            ahead = outlook.of(seen.note, user, account_of(seen.note.customer))
            if ahead.obstacle:
                raise ahead.obstacle
            if ahead.is_stale:
                raise RefusedError("stale", "The books have changed since it was drafted.")
        except RefusedError as error:
            batch.left_out[seen.note] = error
        else:
            batch.rows.append(seen)
            batch.warnings[seen.note] = ahead.warnings

    for currency, total in batch_totals(batch.rows).items():
        try:
            controls.require_within_limit(user, total, currency)
        except RefusedError as error:
            batch.left_out |= {s.note: error for s in batch.rows if s.note.currency == currency}
    batch.rows = [seen for seen in batch.rows if seen.note not in batch.left_out]
    return batch


def _main_cause(selected: Sequence[Seen]) -> str:
    """The commonest, and a single cause before several: the queue's filter finds both."""
    counts = Counter(seen.note.cause for seen in selected if not seen.note.amount_reason)
    return min(counts, key=lambda cause: ("," in cause, -counts[cause]), default="")


def _require_fit(note: CreditNote, batch: Batch) -> None:
    if note.status != CreditNote.Status.DRAFT:
        raise RefusedError("already_decided", f"It is already {note.status}.")
    if note.amount_reason:
        raise RefusedError("mixed_batch", "Its amount was set by hand. Decide it on its own page.")
    if note.cause != batch.cause:
        causes = " and ".join(map(label_of, note.causes))
        raise RefusedError("mixed_batch", f"It is for {causes}, and the batch for {batch.label}.")


def approve_batch(
    *, batch: Sequence[Seen], user: User, now: datetime, facts_confirmed: bool, route: str = ""
) -> list[tuple[CreditNote, Outcome | RefusedError]]:
    """Limits and the second approver apply to the total that goes ahead, in each currency."""
    with trail.permitted(
        "approve_batch", permission=APPROVE, user=user, now=now, subject=("batch", "")
    ):
        sorted_out = sort_out(batch, user)
    totals = batch_totals(sorted_out.rows)

    def approve(seen: Seen) -> Outcome:
        note = seen.note
        # Approving a stale draft issues nothing: it sends the draft back for investigation.
        if (refusal := sorted_out.left_out.get(note)) and refusal.code != "stale":
            with trail.permitted(
                "approve",
                permission=APPROVE,
                user=user,
                now=now,
                subject=("credit_note", note.public_id),
                customer_id=note.customer.external_id,
            ):
                raise refusal
        return decisions.approve(
            seen=seen,
            user=user,
            now=now,
            facts_confirmed=facts_confirmed,
            route=route,
            batch_total=totals[note.currency] + (seen.amount if refusal else 0),
        )

    outcomes: list[tuple[CreditNote, Outcome | RefusedError]] = []
    for seen in batch:
        try:
            outcomes.append((seen.note, approve(seen)))
        except RefusedError as error:
            outcomes.append((seen.note, error))
    return outcomes
