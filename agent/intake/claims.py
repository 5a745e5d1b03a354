"""Holds what a customer says was agreed against the records."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from agent.intake import Claim
from agent.tools.results import InvoiceSummary, SubscriptionTimeline
from billing.engine.records import PRORATED_CHANGES, EventType

# People misremember dates, so a record up to a month later still bears a claim out.
LEEWAY = timedelta(days=31)


@dataclass(frozen=True, slots=True)
class Claimable:
    what: str
    recorded_on: Callable[[SubscriptionTimeline], Iterator[date]]


def _events(*types: str) -> Callable[[SubscriptionTimeline], Iterator[date]]:
    return lambda timeline: (event.local_date for event in timeline.events if event.type in types)


def _fewer_seats(timeline: SubscriptionTimeline) -> Iterator[date]:
    seats: dict[str, int] = {}
    for event in timeline.events:
        if event.quantity is not None and event.type != EventType.ONE_OFF:
            if event.quantity < seats.get(event.item_id, 0):
                yield event.local_date
            seats[event.item_id] = event.quantity
    yield from _events(EventType.REMOVE_ITEM)(timeline)


def _other_seats(timeline: SubscriptionTimeline) -> Iterator[date]:
    for event in timeline.events:
        is_later_item = event.type == EventType.ADD_ITEM and event.local_date > timeline.start_date
        if event.quantity is not None and (event.type in PRORATED_CHANGES or is_later_item):
            yield event.local_date


def _downgrades(timeline: SubscriptionTimeline) -> Iterator[date]:
    yield from _events(EventType.DOWNGRADE)(timeline)
    yield from _fewer_seats(timeline)


def _discounts(timeline: SubscriptionTimeline) -> Iterator[date]:
    if timeline.coupon_id:
        yield timeline.start_date
    for event in timeline.events:
        if event.coupon_id or (event.unit_price and event.type != EventType.ONE_OFF):
            yield event.local_date


CLAIMABLE = {
    "cancel": Claimable("a cancellation", _events(EventType.CANCEL, EventType.CANCEL_NOW)),
    "pause": Claimable("a pause", _events(EventType.PAUSE)),
    "fewer_seats": Claimable("a reduction in seats", _fewer_seats),
    "other_seats": Claimable("a change of seats", _other_seats),
    "downgrade": Claimable("a downgrade", _downgrades),
    "plan_change": Claimable("a change of plan", _events(*PRORATED_CHANGES, EventType.REMOVE_ITEM)),
    "discount": Claimable("a discount", _discounts),
}


def not_on_record(
    claims: Sequence[Claim], timelines: Sequence[SubscriptionTimeline], invoice: InvoiceSummary
) -> list[str]:
    """Only the asked invoice's subscription counts, and only a record early enough to matter."""
    relevant = [t for t in timelines if invoice.subscription_id in (None, t.id)]
    missing = []
    for claim in claims:
        claimable = CLAIMABLE[claim.kind]
        days = (day for timeline in relevant for day in claimable.recorded_on(timeline))
        if claim.by_date:
            is_held = any(day - LEEWAY <= claim.by_date for day in days)
        else:
            is_held = any(day <= invoice.period_end for day in days)
        if not is_held:
            missing.append(claimable.what)
    return missing
