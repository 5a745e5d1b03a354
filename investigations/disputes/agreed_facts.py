"""Agreed facts that the billing system's records lacked. Each is dated, like all the others."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from typing import Any, NamedTuple
from uuid import uuid4
from zoneinfo import ZoneInfo

from billing import audit
from billing.engine.records import CouponKind, EventType
from billing.errors import RefusedError
from billing.ledger.books import load_accounts
from billing.models import (
    Coupon,
    Customer,
    CustomerChange,
    FactEdit,
    Origin,
    Subscription,
    SubscriptionEvent,
    User,
)
from billing.money import price_text
from investigations.disputes import trail
from investigations.disputes.status import queue_again
from investigations.models import Dispute


class Fact(NamedTuple):
    key: str
    day: date
    words: str


@contextmanager
def _editing(
    verb: str, customer: Customer, data: dict[str, Any], reason: str, user: User, now: datetime
) -> Iterator[None]:
    subject, actor = ("customer", customer.external_id), audit.Actor.of(user)
    where: dict[str, Any] = {"now": now, "subject": subject, "customer_id": customer.external_id}
    permission = "billing.add_factedit"
    with trail.permitted_on(
        customer, "add_fact", permission=permission, user=user, now=now, subject=subject
    ):
        yield
        FactEdit.objects.create(user=user, customer=customer, edited_at=now)
        audit.record(f"fact.{verb}", actor=actor, data=data, text={"reason": reason}, **where)
        waiting = (Dispute.Status.ESCALATED, Dispute.Status.AWAITING_APPROVAL, *Dispute.PENDING)
        for dispute in customer.disputes.filter(status__in=waiting):
            queue_again(dispute=dispute, actor=actor, now=now, why=f"an agreed fact was {verb}")


def add_event(
    *,
    subscription: Subscription,
    type_: EventType,
    day: date,
    reason: str,
    user: User,
    now: datetime,
    unit_price: int | None = None,
    coupon: Coupon | None = None,
) -> None:
    """A price, coupon or cancellation agreed on `day`. It holds for renewals from that day."""
    customer = subscription.customer
    data = {
        "fact": type_,
        "subscription": subscription.external_id,
        "date": day,
        "unit_price": unit_price,
        "coupon": coupon,
    }
    with _editing("added", customer, data, reason, user, now):
        if day < subscription.start_date:
            message = f"The subscription only started on {subscription.start_date}."
            raise RefusedError("before_start", message)
        if (
            coupon
            and coupon.currency not in ("", customer.currency)
            and coupon.kind == CouponKind.AMOUNT
        ):
            message = (
                f"{coupon} is in {coupon.currency}, and this customer pays in {customer.currency}."
            )
            raise RefusedError("other_currency", message)
        zone = (
            load_accounts(customer.pk, customer.pk)[customer.pk].customer.profile_on(day).timezone
        )
        SubscriptionEvent.objects.create(
            external_id=f"finance-{uuid4()}",
            subscription=subscription,
            type=type_,
            effective_at=datetime.combine(day, time(), ZoneInfo(zone)),
            unit_price=unit_price,
            coupon=coupon,
            origin=Origin.FINANCE,
        )


def add_exemption(*, customer: Customer, day: date, reason: str, user: User, now: datetime) -> None:
    with _editing("added", customer, {"fact": "tax_exempt", "date": day}, reason, user, now):
        CustomerChange.objects.update_or_create(
            customer=customer, valid_from=day, origin=Origin.FINANCE, defaults={"tax_exempt": True}
        )


def added_for(customer: Customer) -> list[Fact]:
    """By the day from which each holds. Of two for one day, the later holds."""
    events = SubscriptionEvent.objects.filter(
        subscription__customer=customer, origin=Origin.FINANCE
    )
    exemptions = customer.changes.filter(origin=Origin.FINANCE).order_by("pk")
    facts = []
    # Every dispute's page asks, and most customers have none: those need no account loaded.
    if added := list(events.select_related("subscription", "coupon").order_by("pk")):
        day_of = load_accounts(customer.pk, customer.pk)[customer.pk].customer.local_date
        facts = [
            Fact(f"event-{each.pk}", day_of(each.effective_at), _in_words(each, customer))
            for each in added
        ]
    facts += (Fact(f"exemption-{each.pk}", each.valid_from, "Tax exempt") for each in exemptions)
    return sorted(facts, key=lambda fact: fact.day)


def _in_words(event: SubscriptionEvent, customer: Customer) -> str:
    if event.unit_price is not None:
        what = f"Price of {price_text(event.unit_price, customer.currency)} {customer.currency}"
    else:
        what = f"Coupon {event.coupon}" if event.coupon else event.get_type_display()
    return f"{what} on {event.subscription}"


def withdraw(*, customer: Customer, key: str, reason: str, user: User, now: datetime) -> None:
    """The fact leaves the books as if never added. The audit log keeps what it said."""
    data: dict[str, Any] = {}
    with _editing("withdrawn", customer, data, reason, user, now):
        fact = next((each for each in added_for(customer) if each.key == key), None)
        if fact is None:
            raise RefusedError("unknown_fact", "That fact is not on record. It may be withdrawn.")
        if not reason.strip():
            raise RefusedError("reason_required", "Give the reason for withdrawing it.")
        data.update(fact=fact.words, date=fact.day)
        kind, _, pk = key.partition("-")
        (SubscriptionEvent if kind == "event" else CustomerChange).objects.filter(pk=pk).delete()
