"""Disputes whose asks are given, so that a test of the answers does not depend on the reader."""

from datetime import UTC, datetime

from billing.models import Invoice
from investigations.disputes.reports import report_on
from investigations.models import Dispute
from tests.kit.company import file, ledger, run

MARCH_10 = datetime(2026, 3, 10, tzinfo=UTC)


def asking(*labels, message="About our account.", invoice=None, language=""):
    """Labels are `kind` or `kind.detail`. It is 10 March."""
    named = invoice and Invoice.objects.get(external_id=invoice)
    dispute = file(message, received_at=MARCH_10, invoice=named)
    asks = [
        {"kind": kind, "detail": detail, "words": message}
        for kind, _, detail in (label.partition(".") for label in labels)
    ]
    Dispute.objects.filter(pk=dispute.pk).update(corrected_asks=asks, corrected_language=language)
    return run(dispute)


def outcomes(dispute):
    return {ask["kind"]: ask["outcome"] for ask in report_on(dispute.pk)["asks"]}


def paragraphs(reply):
    return reply.split("\n\n")[1:-1]


def unpaid(*months, status="open", tables=None):
    tables = tables or ledger(months=())
    ids = [f"C-1/{month}" for month in months]
    for invoice in tables["invoices"]:
        invoice["status"] = status if invoice["id"] in ids else invoice["status"]
    tables["payments"] = [row for row in tables["payments"] if row["invoice_id"] not in ids]
    return tables
