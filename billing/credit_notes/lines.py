"""A note's lines: what goes back for each cause, and the tax in it at each billed rate."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from billing.credit_notes.billed_tax import BilledTax
from billing.diagnosis.cause import Fault, Stage
from billing.diagnosis.check import InvoiceCheck
from billing.diagnosis.remedies import REMEDIES, Purpose, faults_behind
from billing.engine.records import LineKind
from billing.models import CreditNote
from billing.money import multiply, round_ratio


class Line(NamedTuple):
    description: str
    net: int
    taxes: Sequence[BilledTax] = ()


def lines_of(note: CreditNote, check: InvoiceCheck, billed: Sequence[BilledTax]) -> list[Line]:
    """They add up to the note's amount.

    A proven credit returns the tax that was overcharged; any other, tax as it was billed.
    """
    if not REMEDIES[note.remedy].reverses_revenue:
        return [Line("Refund of a second payment", note.amount)]
    billed_tax = check.invoice.sum_of(LineKind.TAX)
    if note.purpose == Purpose.OVERCHARGE and note.amount <= note.proven_amount and check.expected:
        excess = billed_tax - check.expected.sums()[LineKind.TAX]
        tax = round_ratio(note.amount * excess, check.proven_difference)
        return list(_by_cause(note.amount - tax, tax, check, billed))
    tax = round_ratio(note.amount * billed_tax, check.invoice.total)
    description = "Goodwill credit" if note.purpose == Purpose.GOODWILL else "Correction"
    return [Line(description, note.amount - tax, _at_each_rate(tax, billed))]


def _by_cause(
    net: int, tax: int, check: InvoiceCheck, billed: Sequence[BilledTax]
) -> Iterator[Line]:
    """What was charged too much goes back with its tax. The rest of the tax was itself wrong."""
    faults = faults_behind(check, Purpose.OVERCHARGE)
    in_tax = [fault for fault in faults if Stage.TAX in fault.cause.stages]
    in_charges = [fault for fault in faults if Stage.TAX not in fault.cause.stages]
    if in_charges:
        its_tax = _tax_on(net, check, billed) if in_tax else tax
        yield from _shared(in_charges, net, its_tax, billed)
        net, tax = 0, tax - its_tax
    yield from _shared(in_tax, net, tax, _overcharged(check, billed))


def _tax_on(net: int, check: InvoiceCheck, billed: Sequence[BilledTax]) -> int:
    tax = check.invoice.sum_of(LineKind.TAX)
    return sum(
        multiply(net, each.rate)
        if each.rate is not None
        else _split(net, [each.amount, check.invoice.total - tax - each.amount])[0]
        for each in billed
    )


def _overcharged(check: InvoiceCheck, billed: Sequence[BilledTax]) -> Sequence[BilledTax]:
    """Of several rates, only one may have been wrong."""
    right: Counter[str] = Counter()
    for rate, amount in check.expected.taxes if check.expected else ():
        right[rate.code] += amount
    excess = [each._replace(amount=each.amount - right[each.code]) for each in billed]
    return [each for each in excess if each.amount > 0] or billed


def _shared(
    faults: Sequence[Fault], net: int, tax: int, billed: Sequence[BilledTax]
) -> Iterator[Line]:
    shares = [fault.share for fault in faults]
    for fault, its_net, its_tax in zip(
        faults, _split(net, shares), _split(tax, shares), strict=True
    ):
        if its_net or its_tax:
            yield Line(fault.cause.label, its_net, _at_each_rate(its_tax, billed))


def _at_each_rate(tax: int, billed: Sequence[BilledTax]) -> list[BilledTax]:
    # Tax that was due and left off the invoice lowers a credit, at no billed rate.
    billed = billed or ([BilledTax("", None, tax)] if tax else [])
    parts = _split(tax, [each.amount for each in billed])
    return [each._replace(amount=part) for each, part in zip(billed, parts, strict=True)]


def _split(amount: int, weights: Sequence[int]) -> list[int]:
    """In proportion, and to the last cent. A weight may be negative."""
    if not (whole := sum(weights)):
        weights, whole = [1] * len(weights), len(weights)
    sign = 1 if whole > 0 else -1
    marks = (round_ratio(sign * amount * so_far, abs(whole)) for so_far in accumulate(weights))
    return [end - start for start, end in pairwise([0, *marks])]
