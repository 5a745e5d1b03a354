"""Discount and tax arithmetic."""

from collections.abc import Callable, Sequence
from datetime import date
from fractions import Fraction
from typing import NamedTuple

from billing.engine.records import TaxRate
from billing.money import Exact, round_ratio


class Rounding(NamedTuple):
    step: int = 1  # In minor units.
    halves_down: bool = False

    def times(self, amount: Exact, factor: Exact) -> int:
        numerator = amount.numerator * factor.numerator
        denominator = amount.denominator * factor.denominator * self.step
        if self.halves_down:
            steps = (2 * abs(numerator) + denominator - 1) // (2 * denominator)
            return (steps if numerator >= 0 else -steps) * self.step
        return round_ratio(numerator, denominator) * self.step


HALF_UP = Rounding()


class Discount(NamedTuple):
    """A coupon in one customer's currency: a rate, or else a fixed amount."""

    id: str
    rate: Fraction | None = None
    amount: int = 0
    subscription_id: str = ""
    plan_ids: frozenset[str] = frozenset()
    since_date: date | None = None
    fees_only: bool = False
    shares_base: bool = False  # It is taken of the same amount as the coupon before it.


def discount_on(base: Exact, coupon: Discount | None, rounding: Rounding = HALF_UP) -> int:
    if coupon is None or base <= 0:
        return 0
    if coupon.rate is not None:
        return rounding.times(base, coupon.rate)
    return min(coupon.amount, int(base))


def spread(discount: int, amounts: Sequence[Exact]) -> list[int]:
    """Split pro rata over the positive amounts, rounded down; the last one takes the rest."""
    weights = [max(amount, 0) for amount in amounts]
    if not discount:
        return [0] * len(weights)
    parts = [discount * weight // sum(weights) for weight in weights]
    last = max(index for index, weight in enumerate(weights) if weight)
    parts[last] += discount - sum(parts)
    return parts


def spread_exactly(discount: int, amounts: Sequence[Exact]) -> list[Fraction]:
    weights = [max(amount, 0) for amount in amounts]
    return [Fraction(discount * weight, sum(weights) or 1) for weight in weights]


Spread = Callable[[int, Sequence[Exact]], Sequence[Exact]]


class TaxAmounts(NamedTuple):
    amounts: list[int]  # One for each rate.
    included: int  # The part of them that was inside the base already.


def tax_on(base: Exact, rates: Sequence[TaxRate], rounding: Rounding = HALF_UP) -> TaxAmounts:
    """Inclusive rates come out of the base first; exclusive ones apply to what is left."""
    inside = [rate for rate in rates if rate.inclusive]
    if not inside:
        return TaxAmounts([rounding.times(base, rate.rate) for rate in rates], 0)
    gross_factor = 1 + sum(rate.rate for rate in inside)
    extracted = {rate: rounding.times(base, rate.rate / gross_factor) for rate in inside}
    included = sum(extracted.values())
    amounts = [extracted.get(rate, rounding.times(base - included, rate.rate)) for rate in rates]
    return TaxAmounts(amounts, included)


def tax_by_line(
    bases: Sequence[Exact], rates: Sequence[TaxRate], rounding: Rounding = HALF_UP
) -> TaxAmounts:
    taxes = [tax_on(base, rates, rounding) for base in bases]
    return TaxAmounts(
        [sum(each.amounts[index] for each in taxes) for index in range(len(rates))],
        sum(each.included for each in taxes),
    )
