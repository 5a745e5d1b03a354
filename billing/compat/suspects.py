"""`billing.diagnosis.suspects`: the `Slips` that could have altered an invoice, and their facts."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

from billing.compat.bill import Bill, Role
from billing.compat.case import Case
from billing.compat.history import Hold, Step
from billing.compat.slips import Slips
from billing.engine.policy import MonthLength, ProrationUnit
from billing.engine.records import PLAN_CHANGES, LineKind, TaxRate
from billing.money import percent_text
from billing.sentences import Details


class Effect(NamedTuple):
    """One proven cause at work: the bill without it and with it."""

    case: Case
    slips: Slips
    before: Bill
    after: Bill


Suspect = Callable[[Case], Iterator[Slips]]
Describe = Callable[[Effect], Details]


def _may_prorate(case: Case) -> bool:
    return case.slot.period.is_short or any(map(case.is_recent, case.changes_so_far()))


def _counts_days(case: Case) -> bool:
    return case.replay.policy.proration_unit == ProrationUnit.DAY


def thirty_days(case: Case) -> Iterator[Slips]:
    actual_months = case.replay.policy.month_length == MonthLength.ACTUAL
    if _counts_days(case) and actual_months and _may_prorate(case):
        yield Slips(divide_by_thirty=True)


def period_length(effect: Effect) -> Details:
    slot = effect.case.slot
    period = effect.case.replay.prorated_period(slot) or slot.period
    return {"days": str(period.full_days)}


def no_unused_time(case: Case) -> Iterator[Slips]:
    if _may_prorate(case):
        yield Slips(omit_unused_time=True)


def _recent_in_other_day(case: Case) -> list[Step]:
    recent = filter(case.is_recent, case.changes_so_far())
    return [step for step in recent if step.event.effective_at.date() != step.day]


def utc_dates(case: Case) -> Iterator[Slips]:
    if _counts_days(case) and _recent_in_other_day(case):
        yield Slips(date_changes_in_utc=True)


def misdated_change(effect: Effect) -> Details:
    case = effect.case
    steps = _recent_in_other_day(case)
    billed_from = {line.period_start for line in case.invoice.lines}
    step = next((s for s in steps if s.event.effective_at.date() in billed_from), steps[-1])
    zone = case.replay.customer.profile_on(step.day).timezone
    return {
        "change": step.event.type.replace("quantity_", "seat "),
        "utc_date": step.event.effective_at.date().isoformat(),
        "local_date": step.day.isoformat(),
        "zone": zone.rpartition("/")[2].replace("_", " "),
    }


def _one_or_all(case: Case, steps: list[Step]) -> Iterator[frozenset[str]]:
    """Of the older changes only the last can still show: each overwrote the one before."""
    older = [step for step in steps if not case.is_recent(step)]
    for step in steps[max(len(older) - 1, 0) :]:
        yield frozenset({step.event.id})
    if len(steps) > 1:
        yield frozenset(step.event.id for step in steps)


def seat_changes_missed(case: Case) -> Iterator[Slips]:
    steps = [step for step in case.changes_so_far() if step.event.quantity is not None]
    for ids in _one_or_all(case, steps):
        yield Slips(ignored_seat_changes=ids)


def plan_changes_missed(case: Case) -> Iterator[Slips]:
    steps = [step for step in case.changes_so_far() if step.event.plan_id]
    with_seats = {
        step.event.id
        for step in steps
        if step.event.type in PLAN_CHANGES and step.event.quantity is not None
    }
    for ids in _one_or_all(case, steps):
        yield Slips(ignored_plan_changes=ids)
        if ids & with_seats:
            yield Slips(ignored_plan_changes=ids, ignored_seat_changes=ids & with_seats)


def _last_missed(case: Case, ids: frozenset[str]) -> Step:
    """The last of them that is not on the renewal day, which only the next invoice shows."""
    steps = [step for step in case.changes_so_far() if step.event.id in ids]
    return next((s for s in reversed(steps) if s.day < case.slot.period.start), steps[-1])


def missed_seats(effect: Effect) -> Details:
    step = _last_missed(effect.case, effect.slips.ignored_seat_changes)
    return {"seats": str(step.event.quantity), "change_date": step.day.isoformat()}


def missed_plan(effect: Effect) -> Details:
    step = _last_missed(effect.case, effect.slips.ignored_plan_changes)
    plan = effect.case.replay.catalogue.plans[step.event.plan_id or ""]
    return {"plan": plan.name, "change_date": step.day.isoformat()}


def billed_price(case: Case) -> Iterator[Slips]:
    fees = case.billed_fees
    if len(fees) == 1 and fees[0].unit_amount is not None:
        yield Slips(fee_price=fees[0].unit_amount)
        if _may_prorate(case):
            yield Slips(fee_price=fees[0].unit_amount, fee_price_on_prorations=True)


def both_prices(effect: Effect) -> Details:
    agreed, billed = effect.before.fee, effect.after.fee
    assert agreed
    assert billed
    return {
        "plan": agreed.plan.name,
        "billed_price": effect.case.money(billed.price.amount),
        "agreed_price": effect.case.money(agreed.price.amount),
        "since_date": str(agreed.price.since_date),
    }


def no_coupon(case: Case) -> Iterator[Slips]:
    if case.expected.coupon:
        yield Slips(omit_coupon=True)


def coupon_in_force(effect: Effect) -> Details:
    run = effect.case.replay.coupon_run(effect.case.slot.period)
    assert run
    return {"coupon": run.coupon.id, "since_date": run.since_date.isoformat()}


def coupon_on_fee_only(case: Case) -> Iterator[Slips]:
    if case.expected.coupon and case.expected.coupon.rate is not None:
        yield Slips(coupon_on_fee_only=True)


def both_discount_bases(effect: Effect) -> Details:
    coupon = effect.before.coupon
    assert coupon
    return {
        "coupon_percent": percent_text(coupon.rate or Fraction()),
        "billed_base_amount": effect.case.money(effect.after.discount_base),
        "right_base_amount": effect.case.money(effect.before.discount_base),
    }


def _rates_of(case: Case, region: str) -> Iterator[Slips]:
    catalogue, stated = case.replay.catalogue, case.billed_tax_codes
    history = catalogue.tax_rates.get(region, ())
    sets: dict[tuple[TaxRate, ...], None] = {(rate,): None for rate in history}
    if case.replay.policy.several_tax_rates:
        sets = {catalogue.rates_on(region, rate.valid_from): None for rate in history}
    in_force = catalogue.rates_on(case.profile.tax_region, case.slot.period.start)
    for rates in sets:
        if rates != in_force and stated in (set(), {rate.code for rate in rates}):
            yield Slips(tax_rates=rates)


def rate_of_other_dates(case: Case) -> Iterator[Slips]:
    return _rates_of(case, case.profile.tax_region)


def rate_of_other_region(case: Case) -> Iterator[Slips]:
    for region in sorted(case.replay.catalogue.tax_rates.keys() - {case.profile.tax_region}):
        yield from _rates_of(case, region)


def both_rates(effect: Effect) -> Details:
    case, billed = effect.case, effect.slips.tax_rates or ()
    right = case.replay.catalogue.rates_on(case.profile.tax_region, case.slot.period.start)
    return {
        "billed_percent": percent_text(sum((rate.rate for rate in billed), Fraction())),
        "right_percent": percent_text(sum((rate.rate for rate in right), Fraction())),
        "billed_region": billed[0].region,
        "region": case.profile.tax_region,
        "period_date": case.slot.period.start.isoformat(),
    }


def exemption_missed(case: Case) -> Iterator[Slips]:
    if case.profile.tax_exempt:
        yield Slips(ignore_exemption=True)


def tax_charged(effect: Effect) -> Details:
    return {
        "tax_amount": effect.case.money(effect.case.invoice.sum_of(LineKind.TAX)),
        "period_date": effect.case.slot.period.start.isoformat(),
    }


def tax_on_subtotal(case: Case) -> Iterator[Slips]:
    if case.expected.coupon:
        yield Slips(tax_before_discount=True)


def both_tax_bases(effect: Effect) -> Details:
    return {
        "billed_base_amount": effect.case.money(effect.after.tax_base),
        "right_base_amount": effect.case.money(effect.before.tax_base),
    }


def unused_time(effect: Effect) -> Details:
    credits = [charge for charge in effect.before.charges if charge.role == Role.UNUSED_TIME]
    return {"unused_amount": effect.case.money(-sum(charge.amount for charge in credits))}


def _hold_date(case: Case, hold: Hold) -> str | None:
    periods = (case.slot.period, case.replay.prorated_period(case.slot))
    days = (case.replay.holds(period).get(hold) for period in periods if period)
    return next((day.isoformat() for day in days if day), None)


def billed_despite(hold: Hold) -> Suspect:
    def suspect(case: Case) -> Iterator[Slips]:
        if _hold_date(case, hold):
            yield Slips(charge_despite=frozenset({hold}))
            yield Slips(charge_despite=frozenset({hold}), prorate_despite=frozenset({hold}))

    return suspect


def held_since(hold: Hold) -> Describe:
    return lambda effect: {"hold_date": _hold_date(effect.case, hold) or ""}
