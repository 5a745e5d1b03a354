"""How much was used in a span of time."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from billing.engine.records import Aggregation, Usage
from billing.money import Exact


class Metered(NamedTuple):
    quantity: Exact
    rows: Sequence[Usage]  # Those that count, in order.
    repeats: Sequence[Usage]  # Rows in the span whose event an earlier row had reported.
    is_in_doubt: bool  # A repeat gives its event another quantity.


class Meter:
    def __init__(self, rows: Sequence[Usage], *, counts_repeats: bool) -> None:
        self.rows: list[Usage] = []
        self.repeats: list[Usage] = []
        first: dict[str, Usage] = {}
        self.doubted_keys: set[str] = set()
        for row in sorted(rows):
            if counts_repeats or not row.event_key or row.event_key not in first:
                first[row.event_key] = row
                self.rows.append(row)
                continue
            self.repeats.append(row)
            if row.quantity != first[row.event_key].quantity:
                self.doubted_keys.add(row.event_key)

    def read(self, start: datetime, end: datetime, aggregation: str) -> Metered:
        since = None if aggregation == Aggregation.RUNNING_SUM else start
        rows = _between(self.rows, since, end)
        quantity = aggregate([row.quantity for row in rows], aggregation)
        is_in_doubt = bool(self.doubted_keys) and any(
            r.event_key in self.doubted_keys for r in rows
        )
        return Metered(quantity, rows, _between(self.repeats, since, end), is_in_doubt)


def aggregate(quantities: Sequence[Exact], aggregation: str) -> Exact:
    if aggregation == Aggregation.MAX:
        return max(quantities, default=0)
    return sum(quantities[-1:] if aggregation == Aggregation.LAST else quantities)


def _between(rows: list[Usage], start: datetime | None, end: datetime) -> list[Usage]:
    return rows[bisect_left(rows, (start,)) if start else 0 : bisect_left(rows, (end,))]
