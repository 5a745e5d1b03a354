"""What part of a period is left, and what that part costs."""

from datetime import UTC, date, datetime, time
from typing import NamedTuple, Protocol
from zoneinfo import ZoneInfo

from billing.engine.periods import Period, month_number
from billing.engine.records import Customer
from billing.money import round_ratio


class Share(NamedTuple):
    used: int
    length: int
    unit: str

    def of(self, full_amount: int) -> int:
        return round_ratio(full_amount * self.used, self.length)


def actual_days(first: date, period: Period) -> Share:
    return Share((period.end - first).days, period.full_days, "day")


def thirty_day_months(first: date, period: Period) -> Share:
    """Kill Bill's fixed month: every month that the span leaves counts as 30 days."""
    length = 30 * (month_number(period.end) - month_number(period.full_start))
    used = 30 * (month_number(period.end) - month_number(first)) + period.end.day - first.day
    return Share(length if first == period.full_start else min(used, length), length, "day")


def actual_over_thirty(first: date, period: Period) -> Share:
    months = month_number(period.end) - month_number(period.full_start)
    return Share((period.end - first).days, 30 * months, "day")


class Clock(Protocol):
    """Puts events and period boundaries on one integer line, in the policy's unit."""

    def day_of(self, moment: datetime) -> date: ...

    def position_of(self, moment: datetime) -> int: ...

    def moment_of(self, position: int) -> datetime: ...

    def boundary(self, day: date) -> int: ...

    def rest_of(self, period: Period, position: int) -> Share: ...


class DayClock(NamedTuple):
    customer: Customer | None  # None dates everything in UTC.
    fixed_months: bool
    over_thirty: bool = False

    def day_of(self, moment: datetime) -> date:
        return self.customer.local_date(moment) if self.customer else moment.date()

    def position_of(self, moment: datetime) -> int:
        return self.day_of(moment).toordinal()

    def moment_of(self, position: int) -> datetime:
        day = date.fromordinal(position)
        zone = ZoneInfo(self.customer.profile_on(day).timezone) if self.customer else UTC
        return datetime.combine(day, time(), zone)

    def boundary(self, day: date) -> int:
        return day.toordinal()

    def rest_of(self, period: Period, position: int) -> Share:
        count = thirty_day_months if self.fixed_months else actual_days
        count = actual_over_thirty if self.over_thirty else count
        return count(date.fromordinal(position), period)


class SecondClock(NamedTuple):
    """Periods turn over in UTC, at the time of day when the subscription was created."""

    turnover: time

    def day_of(self, moment: datetime) -> date:
        return moment.date()

    def position_of(self, moment: datetime) -> int:
        return int(moment.timestamp())

    def moment_of(self, position: int) -> datetime:
        return datetime.fromtimestamp(position, UTC)

    def boundary(self, day: date) -> int:
        return self.position_of(datetime.combine(day, self.turnover, UTC))

    def rest_of(self, period: Period, position: int) -> Share:
        end = self.boundary(period.end)
        return Share(end - position, end - self.boundary(period.full_start), "second")
