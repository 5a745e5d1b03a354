"""Holds what a customer says was agreed against the records.

A claim is borne out only by a record of its kind that came in time and has the claim's figures.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from itertools import pairwise

from agent.intake import lexicon
from agent.intake.amounts import find_amounts, find_counts, readings
from agent.intake.clues import Ask, Claim
from agent.intake.dates import find_dates
from agent.tools.results import (
    CustomerRecord,
    InvoiceSummary,
    PlanRecord,
    SubscriptionTimeline,
    TimelineEvent,
)
from billing.diagnosis.expected_lines import ExpectedLine
from billing.engine.records import PRORATED_CHANGES, EventType, LineKind

# People misremember dates, so a record up to a month later still bears a claim out.
LEEWAY = timedelta(days=31)
_SHORTEST = {lexicon.DAYS: 1, lexicon.WEEKS: 7, lexicon.MONTHS: 28, lexicon.YEARS: 365}
_PERCENT = re.compile(rf"(?<![\d.,])(\d{{1,3}}(?:[.,]\d{{1,3}})?) ?(?:{lexicon.PERCENT})", re.I)


@dataclass(frozen=True, slots=True)
class Records:
    timeline: SubscriptionTimeline
    invoice: InvoiceSummary
    customer: CustomerRecord
    plans: Sequence[PlanRecord]
    due: Sequence[ExpectedLine] = ()  # What the invoice should hold.

    def events(self, *types: str) -> list[TimelineEvent]:
        """Those that could have a bearing on the invoice."""
        return [
            event
            for event in self.timeline.events
            if event.local_date <= self.invoice.period_end and event.type in types
        ]


@dataclass(frozen=True, slots=True)
class Claimable:
    what: str
    recorded_on: Callable[[SubscriptionTimeline], Iterator[date]]
    agrees: Callable[[Claim, Records], bool] = lambda claim, records: True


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


def _start(timeline: SubscriptionTimeline) -> Iterator[date]:
    yield timeline.start_date


def _not_undone(done: str, undone: str) -> Callable[[Claim, Records], bool]:
    def agrees(claim: Claim, records: Records) -> bool:
        start = records.invoice.period_start
        earlier = [event for event in records.events(done, undone) if event.local_date <= start]
        return not earlier or earlier[-1].type == done

    return agrees


_ITEM_EVENTS = (EventType.CREATE, EventType.ADD_ITEM, EventType.PRICE_CHANGE, *PRORATED_CHANGES)


def _seats_agree(claim: Claim, records: Records) -> bool:
    """Each number must be a count or a step on record, and the smallest must hold today."""
    counts: dict[str, list[int]] = {}
    for event in records.events(*_ITEM_EVENTS):
        if event.quantity is not None:
            counts.setdefault(event.item_id, []).append(event.quantity)
    if not claim.seats:
        return claim.kind != "seats"
    for history in counts.values():
        steps = {abs(after - before) for before, after in pairwise(history)}
        if claim.kind == "seats":
            fits = set(claim.seats) == {history[-1]} and not lexicon.DENIED.search(claim.words)
        else:
            now = min(claim.seats) if claim.kind == "fewer_seats" else max(claim.seats)
            fits = set(claim.seats) <= {*history, *steps} and now in {history[-1], *steps}
        if fits:
            return True
    return False


def _plan_agrees(claim: Claim, records: Records) -> bool:
    """If it names plans, the last that it names must be the one in force."""
    held = {event.item_id: event.plan for event in records.events(*_ITEM_EVENTS) if event.plan}
    words = claim.words.casefold()
    named = [
        (match.start(), name)
        for name in {_short(plan.name) for plan in records.plans} - {""}
        for match in re.finditer(rf"(?<![a-z]){re.escape(name)}(?![a-z])", words)
    ]
    if not named:
        return claim.kind != "plan"
    if claim.kind == "plan" and (len(named) > 1 or lexicon.DENIED.search(words)):
        return False
    return max(named)[1] in map(_short, held.values())


def _short(plan: str) -> str:
    return re.split(r"[ (_-]", plan.casefold())[0]


def _price_agrees(claim: Claim, records: Records) -> bool:
    """The list price counts only as it stood for this invoice: it may have risen since."""
    agreed: dict[str, str | None] = {}
    for event in records.events(*_ITEM_EVENTS):
        if (event.unit_price or event.plan) and event.local_date <= records.invoice.period_start:
            agreed[event.item_id] = event.unit_price
    prices = {Decimal(price) for price in agreed.values() if price}
    fees = [line for line in records.due if line.kind == LineKind.RECURRING]
    prices |= {Decimal(each) for fee in fees for each in (fee.unit_price, fee.amount) if each}
    return bool(claim.money) and _all_among(claim, prices, records) and not claim.percents


def _all_among(claim: Claim, values: set[Decimal], records: Records) -> bool:
    """The invoice's total may be quoted beside them."""
    total = Decimal(records.invoice.total)
    claimed = [amount for amount in claim.money if total not in amount.readings]
    return bool(claimed) and all(values.intersection(amount.readings) for amount in claimed)


def _discount_agrees(claim: Claim, records: Records) -> bool:
    timeline = records.timeline
    given = records.events(EventType.APPLY_COUPON, EventType.ADD_COUPON)
    coupons: list[tuple[date, SubscriptionTimeline | TimelineEvent]] = [
        *[(timeline.start_date, timeline)] * bool(timeline.coupon_id),
        *((event.local_date, event) for event in given),
    ]
    removals = [event.local_date for event in records.events(EventType.REMOVE_COUPON)]
    for since, coupon in coupons:
        lasts = timedelta(days=30 * coupon.coupon_months) if coupon.coupon_months else None
        has_ended = any(day >= since for day in removals) or bool(
            lasts and since + lasts <= records.invoice.period_start
        )
        if claim.days:
            lasted = not (lasts and lasts.days < claim.days) and not (has_ended and not lasts)
        else:  # "Our discount is gone" has an answer. "You promised it" has one while it runs.
            lasted = not (has_ended and (claim.by_date or lexicon.PROMISED.search(claim.words)))
        percent = Decimal(coupon.coupon_percent or 0)
        quotes_total = all(Decimal(records.invoice.total) in a.readings for a in claim.money)
        amounts = {Decimal(coupon.coupon_amount or 0)}
        same_amount = quotes_total or _all_among(claim, amounts, records)
        if lasted and same_amount and all(each == percent for each in claim.percents):
            return True
    return False


def _trial_agrees(claim: Claim, records: Records) -> bool:
    start, end = records.timeline.start_date, records.timeline.trial_end
    if not end:
        return False
    if claim.days or claim.by_date:
        return (end - start).days >= (claim.days or 0) and end >= (claim.by_date or end)
    return end > records.invoice.period_start


def _exemption_agrees(claim: Claim, records: Records) -> bool:
    day = records.invoice.issue_date
    known = [each for each in records.customer.tax_history if (each.since_date or day) <= day]
    return bool(known and known[-1].tax_exempt and lexicon.EXEMPT.search(claim.words))


CLAIMABLE = {
    "cancel": Claimable(
        "a cancellation",
        _events(EventType.CANCEL, EventType.CANCEL_NOW),
        _not_undone(EventType.CANCEL, EventType.REACTIVATE),
    ),
    "pause": Claimable(
        "a pause", _events(EventType.PAUSE), _not_undone(EventType.PAUSE, EventType.RESUME)
    ),
    "seats": Claimable("a number of seats", _start, _seats_agree),
    "fewer_seats": Claimable("a reduction in seats", _fewer_seats, _seats_agree),
    "other_seats": Claimable("a change of seats", _other_seats, _seats_agree),
    "plan": Claimable("a plan", _start, _plan_agrees),
    "downgrade": Claimable("a downgrade", _downgrades, _plan_agrees),
    "plan_change": Claimable(
        "a change of plan", _events(*PRORATED_CHANGES, EventType.REMOVE_ITEM), _plan_agrees
    ),
    "price": Claimable("an agreed price", _start, _price_agrees),
    "discount": Claimable("a discount", _discounts, _discount_agrees),
    "trial": Claimable("a free period", _start, _trial_agrees),
    "tax": Claimable("a tax status", _start, _exemption_agrees),
}
# The kinds of claim for a change downwards, and for any other.
_CHANGES = {"seats": ("fewer_seats", "other_seats"), "plan": ("downgrade", "plan_change")}


def claim_in(ask: Ask, today: date, language: str) -> Claim:
    """The figures of an unrecorded_agreement."""
    whens, undated = find_dates(ask.words, today, language)
    amounts = list(find_amounts(undated))
    kind = _kind(ask)
    seats = find_counts(undated, lexicon.SEATS)
    if ask.detail == "seats":  # "From 15 to 9."
        seats += [int(amount.readings[0]) for amount in amounts if not amount.is_money]
    lengths = [n * days for unit, days in _SHORTEST.items() for n in find_counts(undated, unit)]
    return Claim(
        kind=kind,
        by_date=min((when.last for when in whens), default=None),
        seats=seats,
        money=[amount for amount in amounts if amount.is_money or ask.detail == "price"],
        percents=[readings(number)[-1] for number in _PERCENT.findall(undated)],
        days=max(lengths, default=None),
        words=ask.words,
    )


def _kind(ask: Ask) -> str:
    if ask.detail not in _CHANGES:
        return ask.detail
    down, other = _CHANGES[ask.detail]
    if lexicon.DOWN.search(ask.words):
        return down
    is_change = lexicon.UP.search(ask.words) or lexicon.CHANGED.search(ask.words)
    # "We never added those" is not borne out by the record of adding them.
    return other if is_change and not lexicon.DENIED.search(ask.words) else ask.detail


def describe(ask: Ask) -> str:
    claimable = CLAIMABLE.get(_kind(ask))
    return claimable.what if claimable else "an agreement"


def is_borne_out(
    ask: Ask,
    *,
    today: date,
    language: str,
    invoice: InvoiceSummary,
    timelines: Sequence[SubscriptionTimeline],
    customer: CustomerRecord,
    plans: Sequence[PlanRecord] = (),
    due: Sequence[ExpectedLine] = (),
) -> bool:
    """Only the asked invoice's subscription counts."""
    claim = claim_in(ask, today, language)
    if claim.kind in _CHANGES.get(ask.detail, ()) and lexicon.PROMISED.search(ask.words):
        return False  # The record of a change says nothing of what was promised for it.
    return bool(ask.words and claim.kind in CLAIMABLE) and any(
        came_in_time(claim, timeline, invoice)
        and CLAIMABLE[claim.kind].agrees(claim, Records(timeline, invoice, customer, plans, due))
        for timeline in timelines
        if invoice.subscription_id in (None, timeline.id)
    )


def came_in_time(claim: Claim, timeline: SubscriptionTimeline, invoice: InvoiceSummary) -> bool:
    """A record that is later than claimed must not have missed the invoice by being so."""
    days = CLAIMABLE[claim.kind].recorded_on(timeline)
    if not (claimed := claim.by_date):
        return any(day <= invoice.period_end for day in days)
    return any(
        day - LEEWAY <= claimed and not claimed < invoice.period_start <= day for day in days
    )


def not_on_record(
    claims: Sequence[Claim], timelines: Sequence[SubscriptionTimeline], invoice: InvoiceSummary
) -> list[str]:
    """The claims of which there is no timely record at all, whatever their figures."""
    relevant = [t for t in timelines if invoice.subscription_id in (None, t.id)]
    return [
        CLAIMABLE[claim.kind].what
        for claim in claims
        if not any(came_in_time(claim, timeline, invoice) for timeline in relevant)
    ]
