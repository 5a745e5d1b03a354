"""Matches a message's clues against the customer's invoices. It never touches an amount owed."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal

from pydantic import BaseModel

from agent.intake import Reading, When
from agent.intake.quoting import plain
from agent.tools.results import InvoiceSummary

NEAR = Decimal("0.10")
NEAR_ENOUGH_TO_OUTRANK_A_DATE = Decimal("0.03")
# A card statement shows a charge a few days after the invoice.
STATEMENT_DELAY = timedelta(days=5)
_NOT_COUNTING = ("void", "draft")

Invoices = Sequence[InvoiceSummary]


class Location(BaseModel):
    asked: list[str] = []  # One invoice, unless several were named.
    also_fitting: list[str] = []
    clue: str = "none"
    unmatched_amount: bool = False


def locate(reading: Reading, invoices: Invoices, invoice_id: str | None = None) -> Location:
    """`invoices` come newest first, so that the first of equals is the latest."""
    if invoice_id:
        return Location(asked=[invoice_id], clue="request")
    # Of a withdrawn or unsent invoice and another, the customer means the one that counts.
    invoices = sorted(invoices, key=lambda invoice: invoice.status in _NOT_COUNTING)
    if not invoices:
        return Location()
    for source in filter(None, (reading, reading.quoted)):
        if named := _named(source, invoices):
            return Location(asked=[invoice.id for invoice in named], clue="number")
        for clue, fitting in _fits(source, invoices):
            if fitting:
                live = [
                    invoice.id for invoice in fitting[1:] if invoice.status not in _NOT_COUNTING
                ]
                return Location(
                    asked=[fitting[0].id],
                    also_fitting=live if len(live) == 1 else [],
                    clue=clue,
                    unmatched_amount=clue != "amount" and _quotes_money(reading),
                )
    return Location(asked=[invoices[0].id], unmatched_amount=_quotes_money(reading))


def _quotes_money(reading: Reading) -> bool:
    return any(amount.is_money for amount in reading.amounts)


def _fits(reading: Reading, invoices: Invoices) -> Iterator[tuple[str, Invoices]]:
    """From the strongest clue to the weakest."""

    def dated(candidates: Invoices) -> Invoices:
        return _dated(reading.whens, candidates)

    quoted = {value for amount in reading.amounts for value in amount.readings}
    exact = [invoice for invoice in invoices if abs(Decimal(invoice.total)) in quoted]
    yield "amount", dated(exact) or exact

    money = [value for amount in reading.amounts if amount.is_money for value in amount.readings]
    off_by = {
        invoice.id: min(abs(total - value) / total for value in money)
        for invoice in invoices
        if money and (total := abs(Decimal(invoice.total)))
    }
    near = [invoice for invoice in invoices if off_by.get(invoice.id, 1) <= NEAR]
    least = min(off_by.values(), default=None)
    nearest = [invoice for invoice in near if off_by[invoice.id] == least]
    yield "near_amount", sorted(dated(near), key=lambda invoice: off_by[invoice.id])
    yield "near_amount", [i for i in nearest if off_by[i.id] <= NEAR_ENOUGH_TO_OUTRANK_A_DATE]
    yield "date", dated(invoices)
    yield "near_amount", nearest


def _dated(whens: Sequence[When], invoices: Invoices) -> Invoices:
    def days(invoice: InvoiceSummary) -> list[date]:
        return [invoice.issue_date, invoice.issued_at.date(), *invoice.payment_dates]

    tests: list[Callable[[InvoiceSummary, When], bool]] = [
        lambda i, when: when.first <= i.issue_date <= when.last,
        lambda i, when: any(when.first <= day <= when.last for day in [i.period_start, *days(i)]),
        lambda i, when: when.first - STATEMENT_DELAY <= i.issue_date <= when.last,
    ]
    second_readings = [when.second_reading for when in whens if when.second_reading]
    for readings in (whens, second_readings):
        for test in tests:
            if found := [i for i in invoices if any(test(i, when) for when in readings)]:
                return found
    return [
        invoice
        for invoice in invoices
        if any(invoice.period_start <= when.first < invoice.period_end for when in whens)
    ]


def _named(reading: Reading, invoices: Invoices) -> Invoices:
    text = reading.text.casefold()
    references = {reference.casefold() for reference in reading.references}
    spans = {}
    for invoice in invoices:
        for name in {plain(invoice.id).casefold(), plain(invoice.number).casefold()}:
            # A short number could be anything, so it needs a word such as "invoice" before it.
            if name not in text or (len(name) < 5 and name.isdigit() and name not in references):
                continue
            edges = rf"(?<![a-z0-9])(?<!\d[.,]){re.escape(name)}(?![a-z0-9]|[.,/-]\d)"
            if match := re.search(edges, text):
                spans[invoice.id] = match.span()
    # "A-1" inside "A-1 copy" is not named itself.
    whole = {
        id_
        for id_, (start, end) in spans.items()
        if not any(a <= start and end <= b and (a, b) != (start, end) for a, b in spans.values())
    }
    return [invoice for invoice in invoices if invoice.id in whole] or _by_serial(reading, invoices)


def _by_serial(reading: Reading, invoices: Invoices) -> Invoices:
    """'Invoice 45' for INV-00045, where only one invoice ends so."""
    serials = {reference.lstrip("0") for reference in reading.references if reference.isdigit()}
    found = [
        invoice
        for invoice in invoices
        if (serial := re.search(r"[1-9]\d*$", invoice.number)) and serial[0] in serials
    ]
    return found if len(found) == 1 else []
