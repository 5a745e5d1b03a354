"""Which coupons are in force on a day."""

from collections.abc import Iterable, Iterator
from datetime import date
from fractions import Fraction
from typing import NamedTuple

from billing.engine.contract import Contract, Step, UnderivableError
from billing.engine.cycles import first_cycle
from billing.engine.due_dates import Calendar
from billing.engine.periods import add_months
from billing.engine.policy import CouponScope, Stacking
from billing.engine.pricing import Discount
from billing.engine.records import COUPON_EVENTS, Coupon, CouponKind, EventType
from billing.money import to_minor

# A coupon's months may be counted from the start date, or from the end of the trial.
TRIAL_READING = "coupon months in the trial"


class CouponRun(NamedTuple):
    coupon: Coupon
    since_date: date
    until_date: date = date.max  # The first renewal without it is on or after this day.


def coupon_runs(contract: Contract, calendar: Calendar) -> list[CouponRun]:
    """In the order given."""
    runs: list[CouponRun] = []

    def give(coupon_id: str, since: date) -> None:
        coupon = contract.catalogue.coupons[coupon_id]
        months = None if since == date.max else coupon.duration_months
        runs.append(CouponRun(coupon, since, add_months(since, months) if months else date.max))

    def end(coupon_id: str | None, until: date) -> None:
        for index, run in enumerate(runs):
            if coupon_id in (None, run.coupon.id):
                runs[index] = run._replace(until_date=min(run.until_date, until))

    if not calendar.renewals:
        return runs
    if opening := contract.subscription.coupon_id or contract.events[0].coupon_id:
        give(opening, _first_day(contract, calendar))
    for step in contract.steps:
        event = step.event
        if event.type in COUPON_EVENTS:
            day = _acts_from(step, contract, calendar)
            end(None if event.type == EventType.APPLY_COUPON else event.coupon_id, day)
            if event.type != EventType.REMOVE_COUPON and event.coupon_id:
                give(event.coupon_id, day)
    return runs


def _first_day(contract: Contract, calendar: Calendar) -> date:
    """A trial of whole periods uses up a coupon's months; a shorter one delays them."""
    start, billing_start = contract.subscription.start_date, calendar.renewals[0].day
    if billing_start == start:
        return start
    plan = contract.catalogue.plans[contract.events[0].plan_id or ""]
    keeps_cycle = first_cycle(contract, plan).anchor.from_date == start
    return start if keeps_cycle != (TRIAL_READING in contract.readings) else billing_start


def _acts_from(step: Step, contract: Contract, calendar: Calendar) -> date:
    first = calendar.renewals[0]
    if step.event.type != EventType.REMOVE_COUPON:
        if step.day <= contract.subscription.start_date and not contract.counts_seconds:
            return _first_day(contract, calendar)
        if step.position < first.position or (
            step.day == first.day and not contract.counts_seconds
        ):
            return first.day
    is_read_otherwise = step.event.id in contract.readings
    for renewal in calendar.renewals:
        if renewal.day in (step.day, step.scheduled_date):
            is_in_time = step.scheduled_date == renewal.day or step.position < renewal.position
            if is_in_time != is_read_otherwise:
                return renewal.day
        elif renewal.position > step.position:
            return renewal.day
    return date.max


def discounts_of(contract: Contract, runs: Iterable[CouponRun]) -> list[Discount]:
    """In the order in which they are taken: those limited to plans first."""
    ordered = sorted(runs, key=lambda run: not run.coupon.plan_ids)
    return list(_stacked(contract, (_discount(contract, run) for run in ordered)))


def _stacked(contract: Contract, discounts: Iterable[Discount]) -> Iterator[Discount]:
    before = None
    for discount in discounts:
        is_added = (
            contract.policy.stacking == Stacking.ADDED
            and before is not None
            and None not in (before.rate, discount.rate)
            and before.plan_ids == discount.plan_ids
        )
        yield discount._replace(shares_base=is_added)
        before = discount


def _discount(contract: Contract, run: CouponRun) -> Discount:
    coupon, currency = run.coupon, contract.customer.currency
    discount = Discount(
        coupon.id, None, 0, contract.subscription.id, coupon.plan_ids, run.since_date
    )
    if coupon.kind == CouponKind.PERCENT:
        fees_only = contract.policy.coupon_scope == CouponScope.FEES_ONLY
        return discount._replace(rate=Fraction(coupon.value) / 100, fees_only=fees_only)
    if coupon.currency not in ("", currency):
        raise UnderivableError(f"coupon {coupon.id} is in {coupon.currency}")
    try:
        return discount._replace(amount=to_minor(coupon.value, currency))
    except ValueError as error:
        raise UnderivableError(f"coupon {coupon.id}: {error}") from error
