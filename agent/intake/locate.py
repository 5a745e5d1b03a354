"""Matches a message's clues against the customer's invoices. It never touches an amount owed."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal

from pydantic import BaseModel

from agent.intake.clues import Ask, AskKind, Reading, When
from agent.intake.lexicon import REFERENCE
from agent.intake.quoting import plain
from agent.tools.results import InvoiceSummary
from billing.engine.records import InvoiceStatus

NEAR = Decimal("0.10")
NEAR_ENOUGH_TO_OUTRANK_A_DATE = Decimal("0.03")
# A card statement shows a charge a few days after the invoice.
STATEMENT_DELAY = timedelta(days=5)
REMEMBERED = timedelta(days=190)  # Nobody asks about an older event without saying when it was.
_DIGITS = re.compile(r"\d+")
_CODE = re.compile(r"(?<![\w/-])[A-Z]{1,10}[/_-]?\d[\w/-]{0,60}", re.ASCII | re.IGNORECASE)
_MONEY = re.compile(r"(?:usd|eur|gbp|jpy|chf|cny|rmb|kwd)\d", re.IGNORECASE)
_NOT_COUNTING = ("void", "draft")

Invoices = Sequence[InvoiceSummary]


class Location(BaseModel):
    asked: list[str] = []  # One invoice, unless several were named.
    also_fitting: list[str] = []
    clue: str = "none"
    unmatched_amount: bool = False
    unknown_references: list[str] = []  # Quoted as invoice numbers, and none of this customer's.


def locate(reading: Reading, invoices: Invoices, invoice_id: str | None = None) -> Location:
    """`invoices` come newest first, so that the first of equals is the latest."""
    if invoice_id:
        return Location(asked=[invoice_id], clue="request")
    # Of a withdrawn or unsent invoice and another, the customer means the one that counts.
    invoices = sorted(invoices, key=lambda invoice: invoice.status in _NOT_COUNTING)
    if not invoices:
        return Location()
    location = _best(reading, invoices)
    location.unknown_references = _unknown(reading, invoices)
    return location


def _best(reading: Reading, invoices: Invoices) -> Location:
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
    counting = [invoice for invoice in invoices if invoice.status not in _NOT_COUNTING]
    fits = (i for ask in reading.asks for i in _fitting(ask, reading.topics, counting))
    meant = next(fits, None)
    return Location(
        asked=[(meant or invoices[0]).id],
        clue="question" if meant else "none",
        unmatched_amount=_quotes_money(reading),
    )


def _fitting(ask: Ask, topics: Sequence[str], invoices: Invoices) -> Invoices:
    """The invoices of which the question could be asked, where it names none."""
    recent = [i for i in invoices if invoices[0].issue_date - i.issue_date <= REMEMBERED]
    match ask.kind, ask.detail:
        case AskKind.CHECK_BILL, "duplicate":
            return [i for i in recent if i.succeeded_payments + i.failed_payments > 1]
        case AskKind.EXPLAIN_BILL, "change":
            return _changed(recent, invoices, must_rise="increase" in topics)
        case AskKind.PAYMENT_STATUS, "credit" | "refund_route":
            return [invoice for invoice in invoices if invoice.has_money_back]
        case AskKind.PAYMENT_STATUS | AskKind.PAYMENT_NOT_ON_RECORD, _:
            unpaid = [invoice for invoice in invoices if invoice.status == InvoiceStatus.OPEN]
            return unpaid or [invoice for invoice in recent[:2] if invoice.failed_payments]
    return []


def _changed(recent: Invoices, invoices: Invoices, *, must_rise: bool) -> Invoices:
    """Those that differ from their subscription's invoice before."""
    last: dict[str | None, Decimal] = {}
    step = {}
    for invoice in reversed(invoices):
        total = Decimal(invoice.total)
        step[invoice.id] = total - last.get(invoice.subscription_id, total)
        last[invoice.subscription_id] = total
    return [i for i in recent if step[i.id] > 0 or (step[i.id] and not must_rise)]


def _unknown(reading: Reading, invoices: Invoices) -> list[str]:
    """Codes that are called an invoice or look like this customer's. "#4471" may be an order."""
    names = {plain(name).casefold() for i in invoices for name in (i.id, i.number)}
    shapes = {_DIGITS.sub("0", name) for name in names}
    called = [m["reference"] for m in REFERENCE.finditer(reading.text) if m["noun"]]
    codes = [code for code in called if _CODE.match(code) and not _MONEY.match(code)]
    for code in (*_CODE.findall(reading.text), *set(called) & set(reading.references)):
        codes += [code] * (_DIGITS.sub("0", code.casefold()) in shapes)
    return [
        code
        for code in dict.fromkeys(each.rstrip("/_-") for each in codes)
        if len(code) > 3 and not any(code.casefold().lstrip("0") in name for name in names)
    ]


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
    near_and_dated = dated(near)
    yield "near_amount", _compared(money, near_and_dated)
    yield "near_amount", sorted(near_and_dated, key=lambda invoice: off_by[invoice.id])
    yield "near_amount", [i for i in nearest if off_by[i.id] <= NEAR_ENOUGH_TO_OUTRANK_A_DATE]
    yield "date", dated(invoices)
    yield "near_amount", nearest


def _compared(money: Sequence[Decimal], invoices: Invoices) -> Invoices:
    """Rounded totals of two invoices are a comparison, and the question is about the later."""
    nearest = {
        min(invoices, key=lambda invoice: abs(abs(Decimal(invoice.total)) - value)).id
        for value in (money if invoices else ())
    }
    return [invoice for invoice in invoices if invoice.id in nearest] if len(nearest) > 1 else []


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
