"""The approval's side of write-back: whether it applies, and the order that it leaves."""

from datetime import datetime
from typing import TypedDict

from django.conf import settings

from billing.engine.records import PaymentStatus
from billing.importers.stripe import store
from billing.models import CreditNote, StripeObject
from investigations.integrations.outbox import entries
from investigations.models import Delivery

_PAYMENT_IDS = ("ch_", "py_", "pi_")


class Order(TypedDict):
    """What the books knew at approval. Stripe's amounts are in Stripe's units."""

    total: int
    overpaid: int
    payments: list[str]
    known: list[str]  # Credit notes, refunds and card disputes.
    payment_to_refund: str


def _stored_invoice(note: CreditNote) -> StripeObject | None:
    return StripeObject.objects.filter(kind="invoice", external_id=note.invoice.external_id).first()


def applies_to(note: CreditNote) -> bool:
    return bool(settings.STRIPE_WRITE_KEY and _stored_invoice(note))


def place(note: CreditNote, now: datetime) -> None:
    row = _stored_invoice(note)
    assert row
    invoice = store.shape_of(row)
    payments = [
        payment
        for payment in note.invoice.payments.order_by("-attempted_at", "-pk")
        if payment.gateway_ref.startswith(_PAYMENT_IDS) and payment.status != PaymentStatus.FAILED
    ]
    references = [payment.gateway_ref for payment in payments]
    known = StripeObject.objects.filter(
        kind__in=("credit_note", "refund", "dispute"),
        owner__in=[invoice.customer, invoice.id, *references],
        is_derived=True,
    )
    refundable = (
        payment.gateway_ref
        for payment in payments
        if payment.status == PaymentStatus.SUCCEEDED
        and payment.amount - payment.refunded_amount >= note.amount
    )
    order = Order(
        total=invoice.total,
        overpaid=invoice.amount_overpaid,
        payments=references,
        known=list(known.values_list("external_id", flat=True)),
        payment_to_refund=next(refundable, ""),
    )
    entries.add(Delivery.Kind.STRIPE, note.remedy, order, now, credit_note=note)
