"""Agreed facts that the billing system's records lacked. Each is dated, like all the others."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from typing import Any
from uuid import uuid4
from zoneinfo import ZoneInfo

from billing import audit
from billing.engine.records import EventType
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
from investigations.disputes import trail
from investigations.disputes.status import queue_again
from investigations.models import Dispute


@contextmanager
def _adding(
    customer: Customer, data: dict[str, Any], reason: str, user: User, now: datetime
) -> Iterator[None]:
    subject, actor = ("customer", customer.external_id), audit.Actor.of(user)
    where: dict[str, Any] = {"now": now, "subject": subject, "customer_id": customer.external_id}
    permission = "billing.add_factedit"
    with trail.permitted_on(
        customer, "add_fact", permission=permission, user=user, now=now, subject=subject
    ):
        yield
        FactEdit.objects.create(user=user, customer=customer, edited_at=now)
        audit.record("fact.added", actor=actor, data=data, text={"reason": reason}, **where)
        waiting = (Dispute.Status.ESCALATED, Dispute.Status.AWAITING_APPROVAL, *Dispute.PENDING)
        for dispute in customer.disputes.filter(status__in=waiting):
            queue_again(dispute=dispute, actor=actor, now=now, why="an agreed fact was added")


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
    with _adding(customer, data, reason, user, now):
        if day < subscription.start_date:
            message = f"The subscription only started on {subscription.start_date}."
            raise RefusedError("before_start", message)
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
    with _adding(customer, {"fact": "tax_exempt", "date": day}, reason, user, now):
        CustomerChange.objects.update_or_create(
            customer=customer, valid_from=day, origin=Origin.FINANCE, defaults={"tax_exempt": True}
        )
