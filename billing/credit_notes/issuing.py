"""A draft's end: issued as a frozen, numbered document, or rejected. Then settled or reversed."""

from dataclasses import asdict
from datetime import datetime
from fractions import Fraction
from typing import Any

from billing import audit
from billing.credit_notes.drafting import record
from billing.diagnosis.check import InvoiceCheck
from billing.diagnosis.recomputation import recompute
from billing.diagnosis.remedies import REMEDIES, Purpose
from billing.engine.records import LineKind
from billing.errors import RefusedError
from billing.ledger.books import CheckedAccount
from billing.models import Counter, CreditNote, FinanceSettings, User
from billing.money import amount_text, percent_text, round_ratio
from billing.text import storable

NUMBER_PREFIXES = {Counter.Name.CREDIT_NOTE: "CN", Counter.Name.APPROVAL_RECORD: "AR"}


def obstacle(note: CreditNote, *, as_record: bool = False) -> RefusedError | None:
    """Why this draft's legal document cannot be made yet. An approval record needs none."""
    settings = FinanceSettings.current()
    if as_record or not settings.issues_documents:
        return None
    details = {"name": settings.company_name, "address": settings.company_address}
    if empty := [name for name, text in details.items() if not text.strip()]:
        return RefusedError(
            "company_details_missing",
            f"A credit note must show your company's {' and '.join(empty)}. "
            "A finance manager can fill that in under Finance settings.",
        )
    return None


def require_issuable(note: CreditNote, *, as_record: bool = False) -> None:
    if error := obstacle(note, as_record=as_record):
        raise error


def issue(
    *, note: CreditNote, account: CheckedAccount, user: User, now: datetime, as_record: bool = False
) -> None:
    """`as_record` is for a note whose legal document another system is about to issue."""
    require_issuable(note, as_record=as_record)
    check = account.invoice(note.invoice.external_id)
    settings = FinanceSettings.current()
    note.status = CreditNote.Status.ISSUED
    note.decided_at, note.decided_by = now, user
    note.is_legal_document = settings.issues_documents and not as_record
    note.number = _next_number(note)
    note.tax = _tax_part(note, check)
    note.net = note.amount - note.tax
    note.returned_before = check.balance.returned_in_ledger
    note.document = _document(note, check, account, settings)
    note.inputs = _inputs(check, account)
    note.save()
    record("issued", note, actor=audit.Actor.of(user), now=now, data={"number": note.number})


def reject(*, note: CreditNote, reason: str, user: User, now: datetime) -> None:
    note.decision_reason = _required(reason, "Give the reason for rejecting it.")
    note.status = CreditNote.Status.REJECTED
    note.decided_at, note.decided_by = now, user
    note.save()
    record("rejected", note, actor=audit.Actor.of(user), now=now, text={"reason": reason})


def settle(*, note: CreditNote, reference: str, actor: audit.Actor, now: datetime) -> None:
    _require_outstanding(note)
    note.settlement_reference = _required(reference, "Give the payment's reference.")
    note.settled_at = now
    note.save(update_fields=["settled_at", "settlement_reference"])
    record("settled", note, actor=actor, now=now, data={"reference": note.settlement_reference})


def reverse(*, note: CreditNote, reason: str, user: User, now: datetime) -> CreditNote:
    """The issued note stays as it is; a new entry with the next number undoes it."""
    _require_outstanding(note)
    note.decision_reason = _required(reason, "Give the reason for reversing it.")
    note.status = CreditNote.Status.REVERSED
    note.save(update_fields=["status", "decision_reason"])

    reversal = CreditNote.objects.get(pk=note.pk)
    reversal.pk, reversal._state.adding = None, True
    reversal.status, reversal.reverses = CreditNote.Status.REVERSAL, note
    reversal.drafted_at = reversal.decided_at = now
    reversal.decided_by = user
    reversal.number = _next_number(note)
    reversal.save()
    actor, data = audit.Actor.of(user), {"number": note.number, "reversal": reversal.number}
    record("reversed", note, actor=actor, now=now, data=data, text={"reason": reason})
    return reversal


def _required(text: str, complaint: str) -> str:
    if not text.strip():
        raise RefusedError("reason_required", complaint)
    return text.strip()


def _require_outstanding(note: CreditNote) -> None:
    if note.status != CreditNote.Status.ISSUED:
        raise RefusedError("not_issued", f"{note} is {note.status}, not issued.")
    if note.settled_at:
        raise RefusedError("settled", f"{note} is already settled ({note.settlement_reference}).")


def _next_number(note: CreditNote) -> str:
    """Approval records count apart, so that they leave no gap among the legal documents."""
    name = Counter.Name.CREDIT_NOTE if note.is_legal_document else Counter.Name.APPROVAL_RECORD
    counter = Counter.objects.select_for_update().get(name=name)
    counter.value += 1
    counter.save()
    return f"{NUMBER_PREFIXES[name]}-{counter.value:06d}"


def _tax_part(note: CreditNote, check: InvoiceCheck) -> int:
    """A proven credit returns the tax that was overcharged; any other, tax as it was billed."""
    if not REMEDIES[note.remedy].reverses_revenue:
        return 0
    tax, whole = check.invoice.sum_of(LineKind.TAX), check.invoice.total
    is_proven = note.purpose == Purpose.OVERCHARGE and note.amount <= note.proven_amount
    if is_proven and check.expected:
        tax, whole = tax - check.expected.sums()[LineKind.TAX], check.proven_difference
    return round_ratio(note.amount * tax, whole)


def _billed_percent(check: InvoiceCheck, account: CheckedAccount) -> str:
    """The original invoice's rate: the one on record that fits its tax, or else the ratio."""
    tax = check.invoice.sum_of(LineKind.TAX)
    net = check.invoice.total - tax
    if not tax or not net:
        return "0"
    ratio = Fraction(tax, net)
    on_record = (r.rate for rates in account.catalogue.tax_rates.values() for r in rates)
    nearest = min(on_record, key=lambda rate: abs(rate - ratio), default=ratio)
    return percent_text(nearest if abs(nearest * net - tax) <= 1 else round(ratio, 4))


def _document(
    note: CreditNote, check: InvoiceCheck, account: CheckedAccount, settings: FinanceSettings
) -> dict[str, Any]:
    customer, invoice = note.customer, note.invoice
    return {
        "issuer": {
            "name": settings.company_name,
            "address": settings.company_address,
            "tax_id": settings.company_tax_id,
        },
        "recipient": {
            "id": customer.external_id,
            "name": customer.name,
            "address": "\n".join(filter(None, (customer.address, customer.country))),
            "tax_id": customer.tax_id,
        },
        "invoice": {
            "number": invoice.shown_number,
            "issue_date": account.account.customer.local_date(invoice.issued_at).isoformat(),
            "total": amount_text(invoice.total, invoice.currency),
            "tax_percent": _billed_percent(check, account),
        },
    }


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return _plain(value._asdict())
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, frozenset):
        return sorted(value)
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value


def _inputs(check: InvoiceCheck, account: CheckedAccount) -> Any:
    """Everything that the engine read for this invoice. Amounts are minor units.

    Usage is there by the day, in the recomputation.
    """
    catalogue = account.catalogue
    inputs = {
        "recomputation": recompute(check, account.checks.values()).model_dump(),
        "customer": _plain(account.account.customer),
        "invoice": _plain(check.invoice),
        "tax_rates": [_plain(rate) for rates in catalogue.tax_rates.values() for rate in rates],
    }
    subscriptions = [
        account.account.subscriptions[id_]._replace(usage={})
        for id_ in sorted(check.invoice.subscription_ids & account.account.subscriptions.keys())
    ]
    if subscriptions:
        events = [event for each in subscriptions for event in each.events]
        plans = {event.plan_id for event in events}
        coupons = {*(each.coupon_id for each in subscriptions), *(e.coupon_id for e in events)}
        inputs |= {
            "subscription": _plain(subscriptions[0]),
            "other_subscriptions": _plain(subscriptions[1:]),
            "policy": asdict(catalogue.policies[subscriptions[0].policy]),
            "plans": [_plain(plan) for plan in catalogue.plans.values() if plan.id in plans],
            "coupons": [_plain(each) for each in catalogue.coupons.values() if each.id in coupons],
        }
    return storable(inputs)
