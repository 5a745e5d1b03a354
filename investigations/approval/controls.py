"""Who may approve a draft, and how many people it takes."""

import operator
from functools import reduce
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Sum

from billing.errors import RefusedError
from billing.models import (
    Approval,
    ApprovalLimit,
    ApprovalThreshold,
    CreditNote,
    FactEdit,
    FinanceSettings,
    User,
)
from billing.money import money_text
from investigations.models import Dispute

_LINKS: Any = Dispute.credit_notes.through.objects
_COUNTING = (CreditNote.Status.DRAFT, CreditNote.Status.ISSUED)


def amount_at_stake(note: CreditNote) -> int:
    """The total of its largest dispute, so that splitting a credit dodges no control."""
    totals = (
        _LINKS.filter(dispute__in=note.disputes.all(), creditnote__status__in=_COUNTING)
        .values("dispute")
        .annotate(total=Sum("creditnote__amount"))
    )
    return max([note.amount, *(row["total"] for row in totals)])


def approvers_needed(note: CreditNote, at_stake: int) -> int:
    """Once an approval has asked for a second one, that stands."""
    over = ApprovalThreshold.objects.filter(currency=note.currency, amount__lte=at_stake).exists()
    asked = note.approvals.filter(revision=note.revision, approvers_needed__gt=1).exists()
    return 2 if over or asked else 1


def conflict_of_interest(note: CreditNote, user: User) -> str | None:
    if note.disputes.filter(filed_by=user).exists():
        return "You filed this dispute"
    if note.amount_setters.filter(pk=user.pk).exists():
        return "You set this amount"
    behind = Q(customer=note.customer) | Q(customer=None, policy=None)
    behind |= Q(
        policy__in=note.customer.subscriptions.values("policy")
    )  # An invoice may bill several.
    if FactEdit.objects.filter(behind, user=user).exists():
        return "You edited the agreed facts behind this"
    return None


def require_within_limit(user: User, amount: int, currency: str) -> None:
    limits = dict(user.approval_limits.values_list("currency", "amount"))
    if limits and amount > (limit := limits.get(currency, 0)):
        raise RefusedError(
            "over_limit",
            f"{money_text(amount, currency)} is at stake, and your limit is "
            f"{money_text(limit, currency)}.",
        )


def require_may_approve(note: CreditNote, user: User, at_stake: int) -> str | None:
    """Returns the conflict of interest that a one-person company has waived, if any."""
    conflict = conflict_of_interest(note, user)
    if conflict and FinanceSettings.current().separation_of_duties:
        raise RefusedError("conflict_of_interest", f"{conflict}, so someone else must approve it.")
    require_within_limit(user, at_stake, note.currency)
    if note.approvals.filter(revision=note.revision, approver=user).exists():
        raise RefusedError("already_approved", "You have approved this; it needs a second person.")
    return conflict


def waiting_for(user: User, drafts: QuerySet[CreditNote]) -> QuerySet[CreditNote]:
    """The same rules as `require_may_approve`, as one query for the queue."""
    if not user.has_perm("billing.approve_creditnote"):
        return drafts.none()
    mine = Approval.objects.filter(approver=user, revision=F("credit_note__revision"))
    drafts = drafts.exclude(pk__in=mine.values("credit_note"))
    if FinanceSettings.current().separation_of_duties:
        edits = FactEdit.objects.filter(user=user)
        if edits.filter(customer=None, policy=None).exists():
            return drafts.none()
        drafts = drafts.exclude(
            Q(disputes__filed_by=user)
            | Q(amount_setters=user)
            | Exists(edits.filter(customer=OuterRef("customer")))
            | Exists(edits.filter(policy__subscription__customer=OuterRef("customer")))
        )
    if limits := list(user.approval_limits.all()):
        drafts = drafts.filter(reduce(operator.or_, map(_within, limits)))
    return drafts


def _within(limit: ApprovalLimit) -> Q:
    too_large = (
        _LINKS.filter(dispute__credit_notes=OuterRef("pk"), creditnote__status__in=_COUNTING)
        .values("dispute")
        .annotate(total=Sum("creditnote__amount"))
        .filter(total__gt=limit.amount)
    )
    return Q(~Exists(too_large), currency=limit.currency, amount__lte=limit.amount)
