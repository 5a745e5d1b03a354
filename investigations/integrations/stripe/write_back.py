"""Pays out an issued note through Stripe, once.

Every try first looks for our number in Stripe, because an idempotency key expires. The key covers
the rest: a request that is still running there when the next try looks.
"""

from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from billing.audit import WORKER
from billing.credit_notes import issuing
from billing.diagnosis.remedies import REMEDIES
from billing.importers.stripe.shapes import OUR_NUMBER, stripe_decimals
from billing.ledger.books import lock_customer
from billing.models import CreditNote
from billing.money import to_major
from investigations.integrations.outbox.entries import DeliveryError, UndeliverableError
from investigations.integrations.stripe.orders import Order
from investigations.jobs.leases import Lease
from investigations.models import Delivery

if TYPE_CHECKING:
    from billing.importers.stripe.api import Api

_UNDONE = ("void", "failed", "canceled")
_WORTH_ANOTHER_TRY = (409, 429)
_WHAT_NEXT = "Nothing was paid. Import from Stripe, reverse this note and investigate again."


def pay_out(lease: Lease[Delivery]) -> str:
    from billing.importers.stripe.api import Api, StripeError

    note = lease.job.credit_note
    assert note
    if note.settled_at:
        return "It is already settled."
    if note.status != CreditNote.Status.ISSUED:
        raise UndeliverableError(f"{note} is {note.status}.")
    if not settings.STRIPE_WRITE_KEY:
        raise UndeliverableError("STRIPE_WRITE_KEY is not set on the worker.")
    try:
        reference = _find_or_create(Api(settings.STRIPE_WRITE_KEY), lease, note)
    except StripeError as error:
        is_final = error.status and error.status < 500 and error.status not in _WORTH_ANOTHER_TRY
        raise (UndeliverableError if is_final else DeliveryError)(error.message) from None
    with transaction.atomic():
        lock_customer(note.customer_id)
        note.refresh_from_db()
        if not note.settled_at:  # Stripe's webhook may have been quicker.
            issuing.settle(note=note, reference=reference, actor=WORKER, now=timezone.now())
    return f"Stripe has it as {reference}."


def _find_or_create(api: "Api", lease: Lease[Delivery], note: CreditNote) -> str:
    delivery = lease.job
    order: Order = delivery.payload
    invoice = api.get(f"/v1/invoices/{note.invoice.external_id}")
    returned = _returned_on(api, invoice["id"], order["payments"])
    if ours := [each for each in returned if _number_of(each) == note.number]:
        return str(ours[0]["id"])
    _require_as_approved(invoice, returned, order)

    path, parameters = _request_for(note, invoice, order)
    lease.renew()  # A worker that was paused for too long must not pay.
    key = f"billsleuth-{delivery.key}-{delivery.round}"
    made = api.post(path, idempotency_key=key, metadata={OUR_NUMBER: note.number}, **parameters)
    if made.get("status") in _UNDONE:
        raise UndeliverableError(f"Stripe reports {made['id']} as {made['status']}.")
    return str(made["id"])


def _payment_parameter(reference: str) -> dict[str, str]:
    return {"payment_intent" if reference.startswith("pi_") else "charge": reference}


def _returned_on(api: "Api", invoice_id: str, payments: list[str]) -> list[Any]:
    found = api.every("/v1/credit_notes", invoice=invoice_id)
    for reference in payments:
        for path in ("/v1/refunds", "/v1/disputes"):
            found += api.every(path, **_payment_parameter(reference))
    return [each for each in found if each.get("status") not in _UNDONE]


def _number_of(found: Any) -> str:
    return str((found.get("metadata") or {}).get(OUR_NUMBER, ""))


def _require_as_approved(invoice: Any, returned: list[Any], order: Order) -> None:
    if invoice["status"] not in ("open", "paid"):
        raise UndeliverableError(f"The invoice is {invoice['status']} in Stripe. {_WHAT_NEXT}")
    if (invoice["total"], invoice.get("amount_overpaid") or 0) != (
        order["total"],
        order["overpaid"],
    ):
        raise UndeliverableError(f"The invoice has changed in Stripe. {_WHAT_NEXT}")
    expected = set(order["known"])
    for ours in filter(_number_of, returned):
        refunds = [each["refund"] for each in ours.get("refunds") or ()]
        expected |= {ours["id"], ours.get("refund"), *refunds}
    if news := [each["id"] for each in returned if each["id"] not in expected]:
        raise UndeliverableError(
            f"Stripe holds {', '.join(news)}, which the books lacked at approval. {_WHAT_NEXT}"
        )


def _request_for(note: CreditNote, invoice: Any, order: Order) -> tuple[str, dict[str, Any]]:
    amount = int(to_major(note.amount, note.currency).scaleb(stripe_decimals(note.currency)))
    if not REMEDIES[note.remedy].reverses_revenue:
        if not (payment := order["payment_to_refund"]):
            raise UndeliverableError("No single payment in Stripe covers it. Refund it by hand.")
        refund = {"amount": amount, "reason": "duplicate"}
        return "/v1/refunds", refund | _payment_parameter(payment)

    parameters = {"invoice": invoice["id"], "amount": amount}
    # Stripe first reduces what is unpaid. `refund_amount` itself creates the refund.
    if rest := max(amount - invoice["amount_remaining"], 0):
        if not note.route:
            raise UndeliverableError("Less is due in Stripe than the note. Settle it by hand.")
        is_refund = note.route == CreditNote.Route.REFUND
        parameters["refund_amount" if is_refund else "credit_amount"] = rest
    return "/v1/credit_notes", parameters
