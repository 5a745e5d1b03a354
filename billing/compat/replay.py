"""`billing.engine.replay`: one subscription, one invoice at a time, over `Due`."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from datetime import date, datetime
from typing import NamedTuple

from billing.compat.bill import with_slips
from billing.compat.history import Change, History, Step, Terms, as_seen
from billing.compat.slips import NO_SLIPS, Slips
from billing.engine import totals
from billing.engine.cases import basis_of
from billing.engine.charges import Charge
from billing.engine.contract import Contract, UnderivableError
from billing.engine.cycles import Anchor, Cycle, first_cycle
from billing.engine.due import Due
from billing.engine.periods import Period
from billing.engine.policy import ChangeBilling, Policy, Zone
from billing.engine.quotes import Hold, holds_on, whole_period
from billing.engine.records import (
    COUPON_EVENTS,
    Catalogue,
    Coupon,
    Customer,
    EventType,
    Invoice,
    Price,
    Subscription,
)
from billing.engine.segments import CHANGE_ROLES, Role, Segment
from billing.engine.totals import Bill, Carried

__all__ = ["ChangeWindow", "CouponRun", "Replay", "Slot", "UnderivableError"]


class ChangeWindow(NamedTuple):
    """The changes on an invoice of their own: those of one day, between two earlier invoices."""

    day: date
    after: datetime | None = None
    until: datetime | None = None

    def holds(self, step: Step) -> bool:
        return step.day == self.day and self.spans(step.event.effective_at)

    def spans(self, moment: datetime) -> bool:
        return (not self.after or self.after < moment) and (not self.until or moment <= self.until)


class Slot(NamedTuple):
    """What one invoice is for: a period's renewal, or changes within it that are billed at once."""

    period: Period
    carried: Sequence[tuple[str, int]] = ()
    window: ChangeWindow | None = None
    invoice: Invoice | None = None  # Read only for its snapshot of the tax status.


class CouponRun(NamedTuple):
    coupon: Coupon
    since_date: date


class Replay:
    def __init__(
        self, catalogue: Catalogue, customer: Customer, subscription: Subscription, policy: Policy
    ) -> None:
        self.catalogue, self.customer = catalogue, customer
        self.subscription, self.policy = subscription, policy
        self._contract = Contract.of(catalogue, customer, subscription, policy)
        self.creation, *self.events = self._contract.events
        start, plan_id = subscription.start_date, self.creation.plan_id or ""
        self.opening = Terms(plan_id, 1, start, None).after(self.creation, start)
        self.opened_by = self.creation if self.creation.anchor_at else None
        cycle = first_cycle(self._contract, catalogue.plans[plan_id])
        self.schedule, self.clock = cycle.schedule, cycle.clock
        if cycle.anchor.from_date == start:  # The trial, if any, is a run of free periods.
            self.schedule = self.schedule._replace(start_date=start)

    def cycles(self) -> list["Replay"]:
        """This replay, and one more for each time that the billing cycle started afresh."""
        cycles, history = [self], self.history()
        for step in history.term_steps:
            if step.event.anchor_at:
                plan = self.catalogue.plans[history.terms.before(step.position + 1).plan_id]
                anchor = Anchor.given(step.event.anchor_at, self._contract)
                cycle, later = Cycle.of(self._contract, plan, anchor, step.day), copy(self)
                later.opened_by, later.schedule, later.clock = (
                    step.event,
                    cycle.schedule,
                    cycle.clock,
                )
                cycles.append(later)
        return cycles

    def start_of(self, period: Period) -> int:
        if self.opened_by and period.start == self.schedule.start_date:
            return self.clock.position_of(self.opened_by.effective_at)
        return self.clock.boundary(period.start)

    def bills_changes(self, how: ChangeBilling) -> bool:
        return how in (self.policy.change_billing, *(event.billing for event in self.events))

    def may_open_prorated(self, period: Period) -> bool:
        return period.is_short or self.start_of(period) > self.clock.boundary(period.start)

    def history(self, slips: Slips = NO_SLIPS) -> History:
        changes = self._contract.clock_in(Zone.UTC) if slips.date_changes_in_utc else self.clock
        return History(
            self.opening, self.events, clock=self.clock, change_clock=changes, slips=slips
        )

    def bill(self, slot: Slot, slips: Slips = NO_SLIPS) -> Bill:
        day = slot.window.day if slot.window else slot.period.start
        fees = self._due(day, slips, slips.charge_despite)
        changes = self._due(day, slips, slips.prorate_despite)
        segments = [
            *(s for s in changes.segments_on(day) if s.role in CHANGE_ROLES),
            *(s for s in fees.segments_on(day) if s.role not in CHANGE_ROLES),
        ]
        plan_ids = {segment.plan.id for segment in segments if segment.role == Role.FEE}
        charges = [
            fees.price(_slipped(segment, slips, plan_ids))
            for segment in segments
            if self._belongs(segment, slot)
            and not (slips.omit_unused_time and segment.role == Role.UNUSED_TIME)
        ]
        return self.total_up(charges, slot, slips)

    def _belongs(self, segment: Segment, slot: Slot) -> bool:
        event = segment.event
        if event is None or event.anchor_at or segment.due_date != segment.start_date:
            return slot.window is None
        is_at_once = (event.billing or self.policy.change_billing) == ChangeBilling.AT_ONCE
        return (
            is_at_once and slot.window.spans(event.effective_at) if slot.window else not is_at_once
        )

    def _due(self, day: date, slips: Slips, despite: frozenset[str] = frozenset()) -> Due:
        dropped = {*despite, *(COUPON_EVENTS if slips.omit_coupon else ())}
        seen = (as_seen(event, slips) for event in self.events if event.type not in dropped)
        subscription, creation = self.subscription, self.creation
        if Hold.TRIAL in despite:
            subscription = subscription._replace(trial_end=None)
        if slips.omit_coupon:
            subscription, creation = (
                subscription._replace(coupon_id=None),
                creation._replace(coupon_id=None),
            )
        policy = (
            replace(self.policy, change_zone=Zone.UTC) if slips.date_changes_in_utc else self.policy
        )
        events = [creation, *filter(None, seen)]
        return Due(
            replace(self._contract, subscription=subscription, policy=policy, events=events), day
        )

    def quote(self, slot: Slot, plan_id: str, seats: int | None = None) -> Bill:
        day = slot.period.start
        due = self._due(day, NO_SLIPS, frozenset({EventType.CANCEL, EventType.PAUSE}))
        return self.total_up([whole_period(due, day, self.catalogue.plans[plan_id], seats)], slot)

    def total_up(self, charges: Sequence[Charge], slot: Slot, slips: Slips = NO_SLIPS) -> Bill:
        day, carried = slot.period.start, [Carried(*line) for line in slot.carried]
        basis = basis_of({self._due(day, slips): day}, charges, carried, slot.invoice)
        is_exempt = basis.is_exempt and not slips.ignore_exemption
        basis = basis._replace(rates=slips.tax_rates or basis.rates, is_exempt=is_exempt)
        return totals.total_up(charges, with_slips(basis, slips))

    def holds(self, period: Period) -> dict[Hold, date]:
        return holds_on(self._contract, period.start)

    def coupon_run(self, period: Period) -> CouponRun | None:
        runs = self._due(period.start, NO_SLIPS).runs_on(period.start)
        return CouponRun(*runs[0][:2]) if runs else None

    def prorated_period(self, slot: Slot) -> Period | None:
        """The period whose changes this invoice bills."""
        if slot.window:
            return slot.period
        is_next = self.bills_changes(ChangeBilling.NEXT_INVOICE)
        return self.schedule.before(slot.period) if is_next else None

    def changes(self, slot: Slot, slips: Slips = NO_SLIPS) -> list[Change]:
        if (period := self.prorated_period(slot)) is None:
            return []
        wanted = ChangeBilling.AT_ONCE if slot.window else ChangeBilling.NEXT_INVOICE
        span = self.start_of(period), self.clock.boundary(period.end)
        return [
            change
            for change in self.history(slips).changes(*span)
            if (change.step.event.billing or self.policy.change_billing) == wanted
            and not change.step.event.anchor_at
            and (not slot.window or slot.window.holds(change.step))
        ]

    def caveat(self, slot: Slot) -> str:
        day = slot.window.day if slot.window else slot.period.start
        own = (segment.caveat for segment in self._due(day, NO_SLIPS).segments_on(day))
        return self._contract.caveat_on(day) or next(filter(None, own), "")


def _slipped(segment: Segment, slips: Slips, fee_plan_ids: set[str]) -> Segment:
    if slips.divide_by_thirty and segment.share:
        segment = segment._replace(share=segment.share._replace(length=30))
    is_repriced = segment.role == Role.FEE or (
        slips.fee_price_on_prorations and segment.plan.id in fee_plan_ids
    )
    if slips.fee_price is not None and is_repriced:
        segment = segment._replace(price=Price(slips.fee_price, None))
    return segment
