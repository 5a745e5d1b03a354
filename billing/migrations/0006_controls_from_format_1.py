"""Gives stored books what an import now would."""

from datetime import timedelta
from typing import Any

from django.db import migrations

from billing.currencies import second_approver_from


def add_thresholds(apps: Any, schema_editor: Any) -> None:
    """Dollars and euros had one from the start, so theirs is missing only on purpose."""
    thresholds = apps.get_model("billing", "ApprovalThreshold").objects
    for currency in apps.get_model("billing", "Currency").objects.exclude(code__in=["USD", "EUR"]):
        amount = second_approver_from(currency.code)
        thresholds.get_or_create(currency=currency.code, defaults={"amount": amount})


def date_earlier_notes(apps: Any, schema_editor: Any) -> None:
    """An imported note that ours was issued on top of cannot be ours coming back."""
    theirs = apps.get_model("billing", "ImportedCreditNote").objects
    for ours in apps.get_model("billing", "CreditNote").objects.filter(status="issued").iterator():
        known = (ours.inputs or {}).get("invoice", {}).get("credits", []).count(ours.amount)
        alike = theirs.filter(invoice=ours.invoice_id, amount=ours.amount, billsleuth_number="")
        earlier = list(alike.order_by("pk").values_list("pk", flat=True)[:known])
        undated = theirs.filter(pk__in=earlier, loaded_at=None)
        undated.update(loaded_at=ours.drafted_at - timedelta(seconds=1))


class Migration(migrations.Migration):
    dependencies = [("billing", "0005_note_matches")]

    operations = [
        migrations.RunPython(add_thresholds, migrations.RunPython.noop),
        migrations.RunPython(date_earlier_notes, migrations.RunPython.noop),
    ]
