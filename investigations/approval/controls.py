"""Who may approve a draft, and how many people it takes."""

from typing import Any

from django.db.models import (
    BigIntegerField,
    Case,
    Exists,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    Sum,
    Value,
    When,
)
from django.db.models.functions import Coalesce, Greatest

from agent.credits import COUNTING
from billing.errors import RefusedError
from billing.models import (
    Approval,
    ApprovalThreshold,
    CreditNote,
    FactEdit,
    FinanceSettings,
    User,
)
from billing.money import money_text
from investigations.models import Dispute

APPROVE = "billing.approve_creditnote"
_LINKS: Any = Dispute.credit_notes.through.objects

# Each rule is an expression on a note, so that the queue and the decision cannot differ.


def _at_stake() -> Greatest:
    """The total of its largest dispute, so that splitting a credit dodges no control."""
    totals = (
        _LINKS.filter(dispute__credit_notes=OuterRef("pk"), creditnote__status__in=COUNTING)
        .values("dispute")
        .annotate(total=Sum("creditnote__amount"))
        .order_by("-total")
    )
    kind = BigIntegerField()
    largest = Coalesce(Subquery(totals.values("total")[:1]), 0, output_field=kind)
    return Greatest("amount", largest, output_field=kind)


def _conflict(user: User) -> Case:
    setters: Any = CreditNote.amount_setters.through.objects
    behind = (
        Q(customer=OuterRef("customer"))
        | Q(customer=None, policy=None)
        | Q(policy__subscription__customer=OuterRef("customer"))
    )
    conflicts = {
        "You filed this dispute": _LINKS.filter(creditnote=OuterRef("pk"), dispute__filed_by=user),
        "You set this amount": setters.filter(creditnote=OuterRef("pk"), user=user),
        "You edited the agreed facts behind this": FactEdit.objects.filter(behind, user=user),
    }
    whens = (When(Exists(rows), then=Value(words)) for words, rows in conflicts.items())
    return Case(*whens, default=Value(""))


def _has_approved(user: User) -> Exists:
    mine = Approval.objects.filter(approver=user, credit_note=OuterRef("pk"))
    return Exists(mine.filter(revision=OuterRef("revision")))


def _limits(user: User) -> dict[str, int] | None:
    """None for someone without limits. Someone with any has none left in other currencies."""
    return dict(user.approval_limits.values_list("currency", "amount")) or None


def _of(note: CreditNote, rule: Any) -> Any:
    return CreditNote.objects.values_list(rule, flat=True).get(pk=note.pk)


def amount_at_stake(note: CreditNote) -> int:
    return int(_of(note, _at_stake()))


def approvers_needed(note: CreditNote, at_stake: int) -> int:
    """Once an approval has asked for a second one, that stands."""
    over = ApprovalThreshold.objects.filter(currency=note.currency, amount__lte=at_stake).exists()
    asked = note.approvals.filter(revision=note.revision, approvers_needed__gt=1).exists()
    return 2 if over or asked else 1


def conflict_of_interest(note: CreditNote, user: User) -> str | None:
    return _of(note, _conflict(user)) or None


def require_within_limit(user: User, amount: int, currency: str) -> None:
    if (limits := _limits(user)) and amount > (limit := limits.get(currency, 0)):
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
    if _of(note, _has_approved(user)):
        raise RefusedError("already_approved", "You have approved this; it needs a second person.")
    return conflict


def waiting_for(user: User, drafts: QuerySet[CreditNote]) -> QuerySet[CreditNote]:
    """Those that `require_may_approve` would let through."""
    if not user.has_perm(APPROVE):
        return drafts.none()
    drafts = drafts.exclude(_has_approved(user))
    if FinanceSettings.current().separation_of_duties:
        drafts = drafts.alias(conflict=_conflict(user)).filter(conflict="")
    if limits := _limits(user):
        whens = (When(currency=currency, then=amount) for currency, amount in limits.items())
        limit = Case(*whens, default=0, output_field=BigIntegerField())
        drafts = drafts.alias(at_stake=_at_stake()).filter(at_stake__lte=limit)
    return drafts
