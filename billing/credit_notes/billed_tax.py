"""The tax rates that an invoice was billed at. A rate is named only if it gives the billed tax."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from fractions import Fraction
from typing import NamedTuple

from billing.diagnosis.check import InvoiceCheck, Verdict
from billing.engine.records import AS_INVOICED, Invoice, LineKind, TaxRate
from billing.ledger.books import CheckedAccount
from billing.models import InvoiceLine
from billing.money import percent_text

_PERCENT = re.compile(r"(?<![0-9.,])([0-9]{1,2}(?:[.,][0-9]{1,6})?)\s?%")


class BilledTax(NamedTuple):
    code: str
    rate: Fraction | None  # None where the books do not say, as when a provider worked it out.
    amount: int


def billed_taxes(check: InvoiceCheck, account: CheckedAccount) -> list[BilledTax]:
    """One for each rate. Their amounts give the rates' proportions."""
    invoice = check.invoice
    amounts: Counter[str] = Counter()
    for line in invoice.lines:
        if line.kind == LineKind.TAX and line.amount:
            amounts[line.tax_code] += line.amount
    if not (tax := amounts.total()):
        return []

    step = account.catalogue.rounding_steps.get(invoice.currency, 1)
    rates = _proven_rates(check, account) or next(
        (
            rates
            for rates in _rates_on_record(check, account, set(amounts))
            if _gives(invoice, sum(rate.rate for rate in rates), tax, step * len(rates))
        ),
        (),
    )
    if rates := [rate for rate in rates if rate.rate]:
        if {rate.code for rate in rates} == set(amounts):
            return [BilledTax(rate.code, rate.rate, amounts[rate.code]) for rate in rates]
        whole = sum(rate.rate for rate in rates)
        return [BilledTax(r.code, r.rate, round(tax * r.rate / whole)) for r in rates]
    return list(_as_printed(invoice, step))


def _proven_rates(check: InvoiceCheck, account: CheckedAccount) -> Sequence[TaxRate]:
    """Those of the replay that gave the invoice."""
    if not check.case or check.doubt or check.verdict not in (Verdict.RIGHT, Verdict.FAULTY):
        return ()
    for details in (fault.details for fault in check.faults):
        if "billed_region" in details:
            return next(
                rates
                for rates in _ever_in_force(account, details["billed_region"])
                if percent_text(sum((r.rate for r in rates), Fraction()))
                == details["billed_percent"]
            )
    return check.case.basis.rates


def _ever_in_force(account: CheckedAccount, region: str) -> Iterator[Sequence[TaxRate]]:
    history = account.catalogue.tax_rates.get(region, ())[::-1]
    yield from (account.catalogue.rates_on(region, rate.valid_from) for rate in history)
    yield from ((rate,) for rate in history)


def _rates_on_record(
    check: InvoiceCheck, account: CheckedAccount, codes: set[str]
) -> Iterator[Sequence[TaxRate]]:
    """Those that the invoice names, then the customer's own. Never another region's by chance."""
    invoice, catalogue, customer = check.invoice, account.catalogue, account.account.customer
    day: date = check.case.day if check.case else customer.local_date(invoice.issued_at)
    region = customer.profile_on(day).tax_region
    own = catalogue.rates_on(invoice.tax_region if region == AS_INVOICED else region, day)
    ever = (rates for name in catalogue.tax_rates for rates in _ever_in_force(account, name))
    yield from (rates for rates in (own, *ever) if {rate.code for rate in rates} == codes)
    yield own


def _as_printed(invoice: Invoice, step: int) -> Iterator[BilledTax]:
    """Each tax line, with the percentage in its description where the figures bear that out."""
    lines = InvoiceLine.objects.filter(invoice__external_id=invoice.id, kind=LineKind.TAX)
    for line in lines.exclude(amount=0).order_by("pk"):
        stated = (Fraction(p.replace(",", ".")) / 100 for p in _PERCENT.findall(line.description))
        rate = next((rate for rate in stated if _gives(invoice, rate, line.amount, step)), None)
        yield BilledTax(line.tax_code, rate, line.amount)


def _gives(invoice: Invoice, rate: Fraction | int, tax: int, step: int) -> bool:
    """Before or after the discount, and rounded once or on every line."""
    net = invoice.total - invoice.sum_of(LineKind.TAX)
    roundings = sum(line.kind not in (LineKind.TAX, LineKind.DISCOUNT) for line in invoice.lines)
    return any(
        2 * abs(base * Fraction(rate) - tax) <= step * max(roundings, 2)
        for base in (net, net - invoice.sum_of(LineKind.DISCOUNT))
    )
