"""Heights for a picture of one line's usage, day by day."""

from datetime import date
from decimal import Decimal
from typing import NamedTuple

from billing.diagnosis.expected_lines import MeterReading

_RULES = {
    "sum": "Added up",
    "max": "The largest reading",
    "last": "The latest reading",
    "running_sum": "Added up since the start",
}


class Column(NamedTuple):
    day: date
    quantity: Decimal
    repeated: Decimal
    height: str  # Per cent of the chart's, as is the next.
    repeated_height: str


class UsageChart(NamedTuple):
    reading: MeterReading
    rule: str
    columns: list[Column]
    top: Decimal


def chart_of(reading: MeterReading) -> UsageChart:
    days = [
        (date.fromisoformat(day), Decimal(quantity), Decimal(reading.repeated_by_day.get(day, 0)))
        for day, quantity in sorted(reading.days.items())
    ]
    top = max(quantity + repeated for _, quantity, repeated in days)

    def height(quantity: Decimal) -> str:
        return f"{max(quantity, Decimal()) / top * 100 if top > 0 else 0:.1f}"

    columns = [Column(*each, *map(height, each[1:])) for each in days]
    return UsageChart(reading, _RULES[reading.aggregation], columns, top)
