"""`billing.engine.history`: one item's state at any time, as a look-up. It bills nothing."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Generic, NamedTuple, TypeVar

from billing.compat.slips import Slips
from billing.engine.proration import Clock
from billing.engine.quotes import Hold
from billing.engine.records import PRORATED_CHANGES, Event, EventType, Price
from billing.money import Exact

__all__ = ["Change", "History", "Hold", "Step", "T", "Terms", "Track"]

T = TypeVar("T")


class Terms(NamedTuple):
    plan_id: str
    seats: Exact
    since_date: date
    negotiated: Price | None

    def after(self, event: Event, day: date) -> "Terms":
        terms = self
        if event.plan_id and event.plan_id != self.plan_id:
            terms = terms._replace(plan_id=event.plan_id, since_date=day, negotiated=None)
        if event.quantity is not None:
            terms = terms._replace(seats=event.quantity)
        if event.unit_price is not None:
            terms = terms._replace(negotiated=Price(event.unit_price, day))
        return terms


class Step(NamedTuple):
    position: int
    day: date
    event: Event


class Change(NamedTuple):
    step: Step
    old: Terms
    new: Terms


class Track(Generic[T]):
    """A value that steps change. `before` leaves out a step on the position itself."""

    def __init__(self, initial: T) -> None:
        self.positions: list[int] = []
        self.values = [initial]

    def add(self, position: int, value: T) -> None:
        self.positions.append(position)
        self.values.append(value)

    def before(self, position: int) -> T:
        return self.values[bisect_left(self.positions, position)]


def as_seen(event: Event, slips: Slips) -> Event | None:
    """The event without whatever the suspected billing system missed."""
    seen = event
    if event.id in slips.ignored_plan_changes:
        seen = seen._replace(plan_id=None, unit_price=None)
    if event.id in slips.ignored_seat_changes:
        seen = seen._replace(quantity=None)
    return None if seen is not event and not seen.plan_id and seen.quantity is None else seen


class History:
    def __init__(
        self,
        opening: Terms,
        events: Sequence[Event],
        *,
        clock: Clock,
        change_clock: Clock,
        slips: Slips,
    ) -> None:
        self.opening = opening
        self.terms = Track(opening)
        self.term_steps: list[Step] = []
        self.cancelled: Track[Step | None] = Track(None)
        self.paused: Track[Step | None] = Track(None)
        self.coupon_steps: list[Step] = []
        self.steps: list[Step] = []
        for event in events:
            if seen := as_seen(event, slips):
                dating = change_clock if event.type in PRORATED_CHANGES else clock
                moment = event.effective_at
                self.steps.append(Step(dating.position_of(moment), dating.day_of(moment), seen))
        self.steps.sort(key=lambda step: step.position)
        for step in self.steps:
            self._apply(step)

    def _apply(self, step: Step) -> None:
        match step.event.type:
            case EventType.CANCEL:
                self.cancelled.add(step.position, self.cancelled.values[-1] or step)
            case EventType.REACTIVATE:
                self.cancelled.add(step.position, None)
            case EventType.PAUSE:
                self.paused.add(step.position, self.paused.values[-1] or step)
            case EventType.RESUME:
                self.paused.add(step.position, None)
            case EventType.APPLY_COUPON | EventType.REMOVE_COUPON:
                self.coupon_steps.append(step)
            case _:
                self.terms.add(step.position, self.terms.values[-1].after(step.event, step.day))
                self.term_steps.append(step)

    def changes(self, start: int, end: int) -> Iterator[Change]:
        """Plan and seat changes in [start, end). A `price_change` waits for the next period."""
        first, last = (bisect_left(self.terms.positions, edge) for edge in (start, end))
        terms = self.terms.values[first]
        for step in self.term_steps[first:last]:
            if step.event.type in PRORATED_CHANGES:
                old, terms = terms, terms.after(step.event, step.day)
                yield Change(step, old, terms)
