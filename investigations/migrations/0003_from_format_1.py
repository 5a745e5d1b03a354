"""Format 1 stored amounts with Babel's decimals, which are not ISO 4217's and vary by its version.

This finds out what each currency was stored with, rescales it to ISO's, and records that. It is
here, not in `billing`, because findings and sweeps hold amounts too.
"""

import os
from collections import Counter
from typing import Any

from babel.numbers import get_currency_precision
from django.apps.registry import Apps
from django.core.management.base import CommandError
from django.db import migrations
from django.db.models import Expression, ExpressionWrapper, F, Sum

# Where ISO 4217 of 1 January 2026 has decimals, and some version of Babel has none.
ISO_DIGITS = dict.fromkeys(
    [
        "AFN",
        "ALL",
        "COP",
        "HUF",
        "IDR",
        "IRR",
        "KPW",
        "LAK",
        "LBP",
        "MGA",
        "MMK",
        "MRO",
        "PKR",
        "RSD",
        "SLL",
        "SOS",
        "STD",
        "SYP",
        "TMM",
        "YER",
        "ZMK",
        "ZWD",
    ],
    2,
) | {"IQD": 3}

AMOUNTS = {
    "billing.Plan": ("currency", "unit_price"),
    "billing.PlanPrice": ("plan__currency", "unit_price"),
    "billing.SubscriptionEvent": ("subscription__customer__currency", "unit_price"),
    "billing.Invoice": ("currency", "subtotal discount tax total"),
    "billing.InvoiceLine": ("invoice__currency", "unit_amount amount"),
    "billing.Payment": ("invoice__currency", "amount refunded_amount"),
    "billing.ImportedCreditNote": ("invoice__currency", "amount"),
    "billing.AcceptedDifference": ("invoice__currency", "difference overpaid"),
    "billing.ApprovalThreshold": ("currency", "amount"),
    "billing.ApprovalLimit": ("currency", "amount"),
    "billing.CreditNote": ("currency", "amount proven_amount net tax returned_before"),
    "billing.Approval": ("credit_note__currency", "amount"),
    "investigations.Finding": ("invoice__currency", "billed expected"),
    "investigations.SweepFinding": ("currency", "share owed"),
}


def stated_digits() -> dict[str, int]:
    text = os.environ.get("BILLSLEUTH_STORED_DIGITS", "")
    try:
        pairs = (pair.split("=") for pair in text.replace(" ", "").split(",") if pair)
        stated = {code.upper(): int(digits) for code, digits in pairs}
    except ValueError:
        stated = {"": -1}
    if any(
        code not in ISO_DIGITS or digits not in (0, ISO_DIGITS[code])
        for code, digits in stated.items()
    ):
        raise CommandError(f"BILLSLEUTH_STORED_DIGITS is {text!r}; write it as HUF=2,IDR=0.")
    return stated


def written_digits(apps: Apps, currency: str) -> int | None:
    """The first investigation wrote its amounts as text, with the decimals of its day."""
    findings = apps.get_model("investigations.Finding").objects.filter(invoice__currency=currency)
    if finding := findings.select_related("investigation", "invoice").order_by("pk").first():
        examined = (finding.investigation.brief or {}).get("invoices", {})
        if result := examined.get(finding.invoice.external_id, {}).get("result"):
            return len(result["billed_total"].partition(".")[2])
    return None


def follow_iso(apps: Apps, schema_editor: object) -> None:
    in_use = set()
    for label in ("Customer", "Plan", "Invoice", "ApprovalThreshold", "ApprovalLimit"):
        rows = apps.get_model("billing", label).objects
        in_use.update(rows.values_list("currency", flat=True).distinct())
    stated = stated_digits()
    for currency in sorted(in_use):
        sources = (
            stated.get(currency),
            written_digits(apps, currency),
            get_currency_precision(currency),
        )
        stored = next(each for each in sources if each is not None)
        digits = ISO_DIGITS.get(currency, stored)
        was_whole = stored < digits
        if was_whole:
            rescale(apps, currency, 10**digits)
        # Until now every line was rounded to a whole unit. What was right must stay right.
        apps.get_model("billing.Currency").objects.create(
            code=currency, digits=digits, bills_whole_units=was_whole
        )


def rescale(apps: Apps, currency: str, factor: int) -> None:
    for label, (currency_path, names) in AMOUNTS.items():
        model = apps.get_model(label)
        rows = model.objects.filter(**{currency_path: currency})
        rows.update(**{name: scaled(model, name, factor) for name in names.split()})


def scaled(model: Any, name: str, factor: int) -> Expression:
    return ExpressionWrapper(F(name) * factor, output_field=model._meta.get_field(name))


def add_up_undercharges(apps: Apps, schema_editor: object) -> None:
    """Earlier findings hold them already."""
    totals: Counter[int] = Counter()
    findings = apps.get_model("investigations.Finding").objects.filter(expected__gt=F("billed"))
    for pk, billed, expected, causes in findings.values_list(
        "investigation", "billed", "expected", "causes"
    ):
        totals[pk] += (expected or 0) - billed if set(causes) - {"duplicate_charge"} else 0
    for pk, total in totals.items():
        apps.get_model("investigations.Investigation").objects.filter(pk=pk).update(
            undercharge=total
        )

    swept = apps.get_model("investigations.SweepFinding").objects
    proven = swept.exclude(cause__in=["unexplained", "unverifiable", "duplicate_charge"])
    for row in proven.values("run", "invoice").annotate(total=Sum("share")).filter(total__lt=0):
        swept.filter(run=row["run"], invoice=row["invoice"]).update(undercharge=-row["total"])


def complete_killbill(apps: Apps, schema_editor: object) -> None:
    """These choices are new, so nobody has set them yet."""
    apps.get_model("billing.BillingPolicy").objects.filter(name="killbill").update(
        interval_change="keeps_the_anchor", end_day="usage", idle_meter_is_free=True
    )


class Migration(migrations.Migration):
    dependencies = [("billing", "0002_contracts"), ("investigations", "0002_undercharges")]

    operations = [
        migrations.RunPython(follow_iso),
        migrations.RunPython(add_up_undercharges),
        migrations.RunPython(complete_killbill),
    ]
