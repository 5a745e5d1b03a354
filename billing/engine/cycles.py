"""Where a subscription's periods are counted from, and when its billing starts."""

from datetime import date, datetime, time
from typing import NamedTuple, Self

from billing.engine.contract import Contract
from billing.engine.periods import Period, Schedule
from billing.engine.policy import MonthLength, TrialEnd
from billing.engine.proration import Clock, DayClock, SecondClock
from billing.engine.records import Plan


class Anchor(NamedTuple):
    from_date: date
    day_of_month: int
    turnover: time  # In UTC. It matters only to a policy that counts seconds.

    @classmethod
    def at(cls, moment: datetime, day: date) -> Self:
        return cls(day, day.day, moment.time())

    @classmethod
    def given(cls, moment: datetime, contract: Contract) -> Self:
        is_in_utc = contract.counts_seconds or moment.time() == time()
        return cls.at(moment, moment.date() if is_in_utc else contract.customer.local_date(moment))


class Cycle(NamedTuple):
    """One item's run of periods."""

    anchor: Anchor
    schedule: Schedule
    clock: Clock
    opened: int  # The position of its very start, which may lie inside its first day.

    @classmethod
    def of(
        cls, contract: Contract, plan: Plan, anchor: Anchor, start: date, opened: int | None = None
    ) -> Self:
        months, days = plan.length
        clock: Clock = SecondClock(anchor.turnover)
        if not contract.counts_seconds:
            length = contract.policy.month_length if months else MonthLength.ACTUAL
            clock = DayClock(
                contract.customer,
                fixed_months=length == MonthLength.THIRTY_DAYS,
                over_thirty=length == MonthLength.ACTUAL_OVER_THIRTY,
            )
        schedule = Schedule(start, anchor.day_of_month, months, None, days, anchor.from_date)
        return cls(anchor, schedule, clock, clock.boundary(start) if opened is None else opened)

    @property
    def length(self) -> tuple[int, int]:
        return self.schedule.months, self.schedule.days

    def period_on(self, day: date) -> Period:
        period = self.schedule.containing(day)
        assert period
        return period

    def turns_on(self, day: date) -> bool:
        return self.period_on(day).full_start == day


def first_cycle(contract: Contract, plan: Plan) -> Cycle:
    subscription, (creation, *later) = contract.subscription, contract.steps
    start, trial_end = subscription.start_date, subscription.trial_end
    turnover, opened = creation.event.effective_at.time(), None
    anchor = Anchor(start, subscription.anchor_day or start.day, turnover)
    if moment := creation.event.anchor_at:
        anchor = Anchor.given(moment, contract)
        opened = creation.position if creation.day == start else None
    cycle = Cycle.of(contract, plan, anchor, start, opened)
    if not trial_end or trial_end <= start:
        return cycle

    if anchored := [step for step in later if step.event.anchor_at and step.day <= trial_end]:
        step = anchored[-1]
        assert step.event.anchor_at
        anchor = Anchor.given(step.event.anchor_at, contract)
        opened = step.position if step.day == trial_end else None
        return Cycle.of(contract, plan, anchor, trial_end, opened)
    if not cycle.turns_on(trial_end):
        if contract.policy.trial_end == TrialEnd.FREE_TO_PERIOD_END:
            trial_end = cycle.period_on(trial_end).end
        elif anchor.from_date == start:
            anchor = Anchor(trial_end, subscription.anchor_day or trial_end.day, anchor.turnover)
    return Cycle.of(contract, plan, anchor, trial_end)
