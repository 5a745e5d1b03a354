"""A new price, region or exemption that comes without a date counts from the day of the import.

The stored row keeps its first value, and each later one becomes an inferred, dated change.
"""

from datetime import date
from typing import Any

from django.db.models import QuerySet

from billing import models
from billing.importers.schema import Table
from billing.importers.staging import Row, in_staged_form

_HISTORIES: dict[str, tuple[Any, str]] = {
    "customers": (models.CustomerChange, "customer_id"),
    "plans": (models.PlanPrice, "plan_id"),
}


def _inferred(table: Table, pks: list[int]) -> QuerySet[Any]:
    model, owner = _HISTORIES[table.name]
    changes: QuerySet[Any] = model.objects.filter(**{f"{owner}__in": pks})
    return changes.filter(origin=models.Origin.INFERRED).order_by("valid_from")


def as_last_imported(table: Table, rows: list[Row]) -> list[Row]:
    """Stored rows with their latest inferred values, so that the same file changes nothing."""
    if table.name not in _HISTORIES:
        return rows
    by_pk = {row[0]: list(row) for row in rows}
    dated = [column.name for column in table.columns if column.dated]
    owner = _HISTORIES[table.name][1]
    for pk, *values in _inferred(table, list(by_pk)).values_list(owner, *dated):
        for name, value in zip(dated, values, strict=True):
            if value not in (None, ""):
                by_pk[pk][1 + table.names.index(name)] = in_staged_form(value)
    return [tuple(row) for row in by_pk.values()]


def change_from(table: Table, pk: int, name: str, value: Any, day: date) -> None:
    model, owner = _HISTORIES[table.name]
    model.objects.update_or_create(
        **{owner: pk}, valid_from=day, origin=models.Origin.INFERRED, defaults={name: value}
    )


def correct(table: Table, pk: int, name: str, value: Any) -> None:
    """Replaces the value last imported, and leaves any before it."""
    changes = [c for c in _inferred(table, [pk]) if getattr(c, name) not in (None, "")]
    if value is None:  # The plan has gone over to tiers.
        changes = []
    model, row = (type(changes[-1]), changes[-1].pk) if changes else (table.model, pk)
    model.objects.filter(pk=row).update(**{name: value})
