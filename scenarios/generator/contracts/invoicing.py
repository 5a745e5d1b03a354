"""Groups a day's lines into invoices, and adds discount and tax to each."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from scenarios.generator.catalogue import RATES
from scenarios.generator.contracts.biller import Biller, Line
from scenarios.generator.contracts.deals import Deal
from scenarios.generator.contracts.price_list import COUPONS, in_currency

Key = tuple[date, str]  # An invoice's day, and which of that day's it is.
Placed = tuple[int, Line]  # With the number of its deal.


@dataclass(frozen=True)
class Habits:
    """How one billing system groups and prints. None of it changes what is owed."""

    grouping: str = "subscription"  # Or: customer, item, kind.
    names_plans: bool = True
    prints_tiers_apart: bool = False
    omits_zero_lines: bool = False
    nets_prorations: bool = False
    prints_last_day: bool = False


class Bill(NamedTuple):
    lines: Sequence[Placed]
    discounts: Sequence[Decimal]
    tax: Decimal | None
    tax_code: str

    @property
    def subtotal(self) -> Decimal:
        return sum((line.amount for _, line in self.lines), Decimal())

    @property
    def total(self) -> Decimal:
        return self.subtotal - sum(self.discounts) + (self.tax or 0)


def invoices_of(
    deals: Sequence[Deal], habits: Habits, bugs: Collection[str] = ()
) -> dict[Key, Bill]:
    billers = [Biller(deal, bugs).run() for deal in deals]
    groups: dict[Key, list[Placed]] = defaultdict(list)
    for number, biller in enumerate(billers):
        for day, lines in _with_repeats(biller, bugs):
            for line in lines:
                by = {
                    "customer": "",
                    "item": f"{number} {line.item}",
                    "kind": f"{number} {line.kind}",
                }
                groups[day, by.get(habits.grouping, str(number))].append((number, line))
    spent: set[tuple[int, date]] = set()  # A fixed coupon is given once a day.
    return {key: _bill(key[0], groups[key], billers, bugs, spent) for key in sorted(groups)}


def _with_repeats(biller: Biller, bugs: Collection[str]) -> Iterator[tuple[date, list[Line]]]:
    before: list[Line] = []
    for day, lines in sorted(biller.invoiced.items()):
        again = [line for line in before if line.kind == "one_off" and "one_off_repeated" in bugs]
        twice = [line for line in lines if line.kind == "recurring" and "duplicate_line" in bugs]
        yield day, [*lines, *again, *twice[-1:]]
        before = lines


def _bill(
    day: date,
    lines: Sequence[Placed],
    billers: Sequence[Biller],
    bugs: Collection[str],
    spent: set[tuple[int, date]],
) -> Bill:
    discounts = []
    for number in sorted({number for number, _ in lines}):
        own = [line for its, line in lines if its == number]
        has_fixed = (number, day) not in spent and sum(line.amount for line in own) > 0
        discounts += _discounts(billers[number], day, own, bugs, has_fixed)
        spent.update([(number, day)] * has_fixed)
    deal, bill = billers[0].deal, Bill(lines, discounts, None, "")
    if "tax_omitted" in bugs:
        return bill
    rate = next(
        r for r in RATES if r.region == deal.market.country and r.valid_from <= day <= r.valid_to
    )
    return bill._replace(tax=deal.rounded(bill.total * rate.rate), tax_code=rate.code)


def _discounts(
    biller: Biller, day: date, lines: Sequence[Line], bugs: Collection[str], has_fixed: bool
) -> list[Decimal]:
    deal, first = biller.deal, biller.deal.first_day
    renewal = max(each for each in biller.renewals if each <= day)
    age = (renewal.year - first.year) * 12 + renewal.month - first.month - (renewal.day < first.day)
    given = [COUPONS[each.coupon] for each in deal.happenings if each.coupon]
    running = [
        c for c in given if c.months is None or age < c.months or "coupon_overstayed" in bugs
    ]
    running = sorted(running, key=lambda coupon: not coupon.only)
    if "coupon_not_applied" in bugs:
        running = running[1:]
    if "coupon_applied_twice" in bugs:
        running += running[-1:]
    left, taken = sum((line.amount for line in lines), Decimal()), []
    for coupon in running:
        own = sum((line.amount for line in lines if line.product == coupon.only), Decimal())
        base = max(own if coupon.only else left, Decimal())
        fixed = deal.rounded(in_currency(coupon.amount, deal.market.currency)) * has_fixed
        taken.append(
            deal.rounded(base * coupon.percent / 100) if coupon.percent else min(fixed, base)
        )
        left -= taken[-1]
    return [amount for amount in taken if amount]
