"""A segment is one item over one span of time, at one quantity and price, due on one day."""

from datetime import date
from enum import StrEnum
from typing import NamedTuple

from billing.engine.periods import Period
from billing.engine.proration import Share
from billing.engine.records import Event, LineKind, Plan, Price
from billing.money import Exact


class Role(StrEnum):
    FEE = "fee"
    FIRST_PERIOD = "first_period"
    UNUSED_TIME = "unused_time"
    REMAINING_TIME = "remaining_time"
    USED_TIME = "used_time"  # Part of a period, billed in arrears.
    METERED = "metered"
    SHORTFALL = "shortfall"
    ONE_OFF = "one_off"


KINDS = dict.fromkeys(Role, LineKind.PRORATION) | {
    Role.FEE: LineKind.RECURRING,
    Role.METERED: LineKind.USAGE,
    Role.SHORTFALL: LineKind.USAGE,
    Role.ONE_OFF: LineKind.ONE_OFF,
}
FEE_ROLES = frozenset({Role.FEE, Role.FIRST_PERIOD, Role.USED_TIME})
CHANGE_ROLES = frozenset({Role.UNUSED_TIME, Role.REMAINING_TIME})


class Segment(NamedTuple):
    subscription_id: str
    item_id: str | None  # None for a one-off charge.
    role: Role
    plan: Plan
    price: Price
    quantity: Exact | None  # None: the meter says.
    period: Period
    start_date: date
    end_date: date
    due_date: date
    share: Share | None = None
    window: tuple[int, int] = (0, 0)  # Which usage counts, as positions on the policy's clock.
    event: Event | None = None  # What began or ended it, if that was no renewal.
    caveat: str = ""

    @property
    def key(self) -> tuple[object, ...]:
        """The same in any replay of the subscription."""
        event_id = self.event.id if self.event else None
        return self.subscription_id, self.item_id, self.role, event_id, self.period.start
