"""Prices what has not been billed yet."""

from datetime import date
from enum import StrEnum

from billing.engine.charges import Charge
from billing.engine.contract import Contract
from billing.engine.cycles import Anchor, Cycle, first_cycle
from billing.engine.due import Due
from billing.engine.records import EventType, Plan, PriceModel
from billing.engine.segments import CHANGE_ROLES, Role, Segment
from billing.money import Exact


class Hold(StrEnum):
    """Why no fee is due for a period."""

    CANCEL = "cancel"
    PAUSE = "pause"
    TRIAL = "trial"


def next_invoice_day(contract: Contract, after: date) -> tuple[Due, date]:
    """After the subscription's end, the day on which it would have renewed."""
    subscription = contract.subscription
    first = max(subscription.start_date, subscription.trial_end or date.min)
    due = Due(contract, max(after, first))
    days = {*due.calendar.segments, *(renewal.day for renewal in due.calendar.renewals)}
    if (day := min((each for each in days if each > after), default=None)) is None:
        cycle = first_cycle(contract, contract.catalogue.plans[contract.events[0].plan_id or ""])
        day = cycle.period_on(max(after, cycle.schedule.start_date)).end
    return Due(contract, day), day


def holds_on(contract: Contract, day: date) -> dict[Hold, date]:
    """Whatever makes the period from this day free, with the day that it rests on."""
    holds: dict[Hold, date] = {}
    for step in contract.steps:
        if step.day < day or contract.holds_for_renewal(step, day):
            match step.event.type:
                case EventType.CANCEL | EventType.CANCEL_NOW:
                    holds.setdefault(Hold.CANCEL, step.day)
                case EventType.PAUSE:
                    holds.setdefault(Hold.PAUSE, step.day)
                case EventType.REACTIVATE:
                    holds.pop(Hold.CANCEL, None)
                case EventType.RESUME:
                    holds.pop(Hold.PAUSE, None)
    if (trial_end := contract.subscription.trial_end) and day < trial_end:
        holds[Hold.TRIAL] = trial_end
    return holds


def whole_period(due: Due, day: date, plan: Plan, quantity: Exact | None = None) -> Charge:
    """On any plan. An item that is on it keeps its terms; else it takes the first item's place."""
    contract = due.contract
    own_item = contract.item_of(contract.events[0])
    latest = {
        segment.item_id: segment
        for segment in sorted(due.segments, key=lambda each: each.start_date)
        if segment.role not in CHANGE_ROLES
        and segment.item_id is not None
        and segment.start_date <= day
    }
    same = next((segment for segment in latest.values() if segment.plan.id == plan.id), None)
    like = same or latest.get(own_item)
    price = plan.price_on(day)
    if same and (
        same.start_date == day or same.price.amount != plan.price_on(same.period.start).amount
    ):
        plan, price = same.plan, same.price
    if quantity is None:
        is_metered = plan.meter or plan.model == PriceModel.COMMITMENT
        quantity = 0 if is_metered else (like and like.quantity) or 1
    anchor = Anchor(day, day.day, contract.events[0].effective_at.time())
    period = Cycle.of(contract, plan, anchor, day).period_on(day)
    return due.price(
        Segment(
            contract.subscription.id,
            own_item,
            Role.FEE,
            plan,
            price,
            quantity,
            period,
            day,
            period.end,
            day,
        )
    )
