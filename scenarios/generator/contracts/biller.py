"""A billing system that lives through a deal one day at a time. Its bugs can be switched on."""

from calendar import monthrange
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from math import ceil
from typing import NamedTuple

from scenarios.generator.catalogue import TODAY
from scenarios.generator.contracts.deals import Deal, Happening
from scenarios.generator.contracts.price_list import NEW_TIERS_FROM, PRODUCTS, Product, in_currency

_CHANGES = ("add_item", "remove_item", "upgrade", "quantity_change")
_MISSED = {
    "item_not_removed": "remove_item",
    "quantity_change_ignored": "quantity_change",
    "plan_change_ignored": "upgrade",
}


class Part(NamedTuple):
    units: Decimal
    price: Decimal
    amount: Decimal


class Line(NamedTuple):
    kind: str
    item: str
    product: str
    amount: Decimal
    quantity: Decimal
    price: Decimal | None
    start: date
    end: date | None
    parts: tuple[Part, ...] = ()  # Tier by tier, for a system that prints them apart.


@dataclass
class _Item:
    product: str
    quantity: Decimal
    origin: date  # Its periods are counted from here.
    since: date  # Usage is counted from here.

    def period_on(self, day: date) -> tuple[date, date]:
        product, origin = PRODUCTS[self.product], self.origin

        def boundary(count: int) -> date:
            if product.weeks:
                return origin + timedelta(weeks=count * product.weeks)
            year, month = divmod(origin.year * 12 + origin.month - 1 + count * product.months, 12)
            return date(year, month + 1, min(origin.day, monthrange(year, month + 1)[1]))

        count = -1
        while boundary(count + 1) <= day:
            count += 1
        return boundary(count), boundary(count + 1)


class Biller:
    def __init__(self, deal: Deal, bugs: Collection[str] = ()) -> None:
        self.deal, self.bugs = deal, bugs
        self.origin = deal.first_day.replace(day=deal.anchor_day or deal.first_day.day)
        self.items: dict[str, _Item] = {}
        self.pending: list[Line] = []
        self.invoiced: dict[date, list[Line]] = defaultdict(list)
        self.renewals: list[date] = []

    def run(self) -> "Biller":
        by_day = defaultdict(list)
        for each in sorted(self.deal.happenings, key=lambda happening: happening.at):
            if not self._misses(each):
                in_utc = "timezone_change_date" in self.bugs and each.type in _CHANGES
                day = (each.at.astimezone(UTC) if in_utc else each.at).date()
                by_day[day if each.at.date() > self.deal.start else self.deal.start].append(each)
        day = self.deal.start
        while day <= TODAY:
            self._live(day, by_day[day])
            day += timedelta(1)
        return self

    def _misses(self, happening: Happening) -> bool:
        is_later_item = happening.type == "add_item" and happening.at.date() > self.deal.first_day
        if is_later_item and "item_not_billed" in self.bugs:
            return True
        return happening.type in (_MISSED.get(bug) for bug in self.bugs)

    def _live(self, day: date, happenings: list[Happening]) -> None:
        first_day, later = self.deal.first_day, []
        for each in happenings:
            item = self.items.get(each.item)
            renews = item is not None and item.period_on(day)[0] == day
            is_in_time = renews and (self.deal.is_quick or not each.at.hour)
            if each.type == "one_off":
                assert each.price
                amount = self.deal.rounded(each.price * (each.quantity or 1))
                quantity = Decimal(each.quantity or 1)
                self.pending.append(
                    Line("one_off", "", "", amount, quantity, each.price, day, None)
                )
            elif day <= first_day or (is_in_time and each.type == "quantity_change"):
                self._set(each, first_day)
            else:
                later.append(each)
        if day >= first_day:
            self._renew(day)
        for each in later:
            self._change(each, day)

    def _set(self, happening: Happening, day: date) -> None:
        if happening.type in ("create", "add_item"):
            self.items[happening.item] = _Item("", Decimal(1), self.origin, day)
        if happening.type == "remove_item":
            del self.items[happening.item]
        elif happening.type in (*_CHANGES, "create"):
            item = self.items[happening.item]
            item.product = happening.product or item.product
            item.quantity = Decimal(happening.quantity or item.quantity)

    def _renew(self, day: date) -> None:
        is_first = day == self.deal.first_day
        renewing = {k: i for k, i in self.items.items() if is_first or i.period_on(day)[0] == day}
        if renewing:
            self.renewals.append(day)
            self._send(
                day, [n for key, item in renewing.items() for n in self._renewal(key, item, day)]
            )

    def _send(self, day: date, lines: list[Line]) -> None:
        self.invoiced[day] += [*self.pending, *lines]
        self.pending = []

    def _renewal(self, key: str, item: _Item, day: date) -> Iterator[Line]:
        start, end = item.period_on(day)
        if PRODUCTS[item.product].meter:
            yield from self._usage(key, item, day)
        elif start < day:
            yield self._part(key, item, day, 1)
        else:
            yield self._priced("recurring", key, item, item.quantity, day, end)

    def _change(self, happening: Happening, day: date) -> None:
        key = happening.item
        lines: list[Line] = []
        if happening.type == "cancel_now":
            for key, item in self.items.items():
                lines += self._stop(key, item, day, credits=happening.billing != "never")
            self.items = {}
            self._send(day, lines)
        if happening.type not in _CHANGES:
            return
        old = self.items.get(key)
        old_length = old and PRODUCTS[old.product].months
        lines += self._stop(key, old, day) if old else ()
        self._set(happening, day)
        if (new := self.items.get(key)) and old and PRODUCTS[new.product].months != old_length:
            new.origin = day
            self.renewals.append(day)
            self._send(day, [*lines, *self._renewal(key, new, day)])
            return
        if new and not PRODUCTS[new.product].meter:
            lines.append(self._part(key, new, day, 1))
        (self.invoiced[day] if happening.billing == "at_once" else self.pending).extend(lines)

    def _stop(self, key: str, item: _Item, day: date, credits: bool = True) -> Iterator[Line]:
        if PRODUCTS[item.product].meter:
            yield from self._usage(key, item, day)
        elif credits and "proration_missing_credit" not in self.bugs:
            yield self._part(key, item, day, -1)

    def _part(self, key: str, item: _Item, day: date, sign: int) -> Line:
        start, end = item.period_on(day)
        days = (end - (start if sign > 0 and "proration_skipped" in self.bugs else day)).days
        length = 30 if "proration_wrong_days" in self.bugs else (end - start).days
        whole = self._cost(PRODUCTS[item.product], item.quantity, max(start, self.deal.first_day))[
            0
        ]
        amount = self.deal.rounded(sign * whole * days / length)
        return Line("proration", key, item.product, amount, item.quantity, None, day, end)

    def _usage(self, key: str, item: _Item, day: date) -> Iterator[Line]:
        product, since, item.since = PRODUCTS[item.product], item.since, day
        if since == day or "usage_not_billed" in self.bugs:
            return
        counted_from = since
        if "usage_billed_again" in self.bugs:
            counted_from = max(item.period_on(since - timedelta(1))[0], self.deal.first_day)
        quantities = [
            reading.quantity
            for index, reading in enumerate(self.deal.readings)
            if reading.meter == product.meter
            and counted_from <= self._usage_day(reading.at) < day
            and (
                "usage_counted_twice" in self.bugs
                or not index
                or self.deal.readings[index - 1].key != reading.key
            )
        ]
        if product.aggregation != "sum" and "wrong_aggregation" not in self.bugs:
            quantities = (
                [max(quantities)]
                if quantities and product.aggregation == "max"
                else quantities[-1:]
            )
        yield self._priced("usage", key, item, sum(quantities, Decimal()), since, day)

    def _usage_day(self, moment: datetime) -> date:
        return (moment.astimezone(UTC) if "usage_wrong_period" in self.bugs else moment).date()

    def _priced(
        self, kind: str, key: str, item: _Item, quantity: Decimal, start: date, end: date
    ) -> Line:
        product = PRODUCTS[item.product]
        cost, parts = self._cost(product, quantity, start)
        price = parts[0].price if product.model == "per_unit" else None
        return Line(
            kind, key, item.product, self.deal.rounded(cost), quantity, price, start, end, parts
        )

    def _cost(
        self, product: Product, quantity: Decimal, day: date
    ) -> tuple[Decimal, tuple[Part, ...]]:
        currency, bugs = self.deal.market.currency, self.bugs
        units = max(quantity - (0 if "included_ignored" in bugs else product.included), Decimal())
        ladder = product.new_tiers if product.new_tiers and day >= NEW_TIERS_FROM else product.tiers
        price = product.price * (
            Decimal("1.25") if "wrong_plan_price" in bugs and product.meter else 1
        )
        by_slice = (product.model == "graduated") != ("tiers_misapplied" in bugs)
        parts: list[Part] = []
        done = Decimal()
        for up_to, dollars, flat in ladder or [(None, price, Decimal())]:
            top = units if up_to is None else min(units, Decimal(up_to))
            taken = top - done if by_slice else top
            billed = Decimal(ceil(taken / product.package)) if product.package else taken
            unit = in_currency(dollars, currency)
            part = Part(taken, unit, billed * unit + self.deal.rounded(in_currency(flat, currency)))
            parts, done = [*parts, part] if by_slice else [part], top
            if top == units:
                break
        cost = sum((part.amount for part in parts), Decimal())
        minimum = self.deal.rounded(in_currency(product.minimum, currency))
        return cost + minimum if "minimum_added" in bugs else max(cost, minimum), tuple(parts)
