"""A date alone, where a time is wanted, is the start of the customer's own day."""

from datetime import UTC, date, datetime, time
from functools import lru_cache
from zoneinfo import ZoneInfo

from billing import models
from billing.importers.cells import time_text
from billing.importers.schema import Kind
from billing.importers.staging import Staging


def place_bare_dates(staging: Staging) -> None:
    db = staging.db
    db.create_function("start_of_day", 2, _start_of_day, deterministic=True)
    db.execute(
        "CREATE TABLE zones AS SELECT customer_id, valid_from, timezone FROM customer_changes "
        "WHERE timezone <> ''"
    )
    stored = models.CustomerChange.objects.exclude(timezone="")
    rows = stored.values_list("customer__external_id", "valid_from", "timezone")
    db.executemany("INSERT INTO zones VALUES (?, ?, ?)", [(c, str(d), z) for c, d, z in rows])
    db.execute("CREATE INDEX zones_key ON zones (customer_id)")
    for raw in staging.raw.values():
        table = raw.table
        for name in (column.name for column in table.columns if column.kind is Kind.TIME):
            db.execute(
                f"UPDATE {table.name} AS t SET {name} = start_of_day({name}, coalesce("
                f"(SELECT timezone FROM zones z WHERE z.customer_id = {table.customer} "
                f"AND valid_from <= t.{name} ORDER BY valid_from DESC LIMIT 1), "
                f"(SELECT timezone FROM customers c WHERE c.id = {table.customer}), 'UTC')) "
                f"WHERE length({name}) = 10"
            )


@lru_cache(maxsize=4096)
def _start_of_day(day: str, zone: str) -> str:
    return time_text(
        datetime.combine(date.fromisoformat(day), time(), ZoneInfo(zone)).astimezone(UTC)
    )
