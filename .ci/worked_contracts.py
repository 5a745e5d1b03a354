"""Writes published contract cases as subscriptions, and has the engine bill them."""

import json
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

from billing.diagnosis.balance import balance_of
from billing.engine import policy, records
from billing.engine.cases import bill_alone
from billing.engine.contract import Contract
from billing.engine.due import Due
from billing.engine.segments import Role
from billing.money import exact

AT_LEAST = 55
START, NEXT = date(2026, 2, 1), date(2026, 3, 1)
POLICIES = {each.name: each for each in policy.SHIPPED}


class NotModelledError(Exception):
    pass


def cents(text):
    return exact(Decimal(text) * 100)


def at(day, hour=0):
    return datetime.combine(date.fromisoformat(str(day)), time(hour), UTC)


def plan_of(id_, price, every="1 month", aggregate=None):
    if aggregate not in (None, *records.Aggregation):
        raise NotModelledError(aggregate)
    count, interval = every.split()
    tiers = [
        records.Tier(
            each["up_to"], cents(each["unit"]), cents(each.get("flat", 0)), each.get("block")
        )
        for each in price.get("tiers", ())
    ]
    return records.Plan(
        *(id_, id_, interval, "USD", cents(price.get("unit") or price.get("amount") or 0)),
        interval_count=int(count),
        model=price["model"],
        package_size=price.get("size"),
        meter=id_ if aggregate else "",
        aggregation=aggregate or "sum",
        included=exact(str(price.get("free", 0))),
        tiers=[(date.min, tiers)],
    )


class Subscription:
    def __init__(self, rules, start, tax=0):
        self.rules, self.start, self.tax, self.trial_end = rules, start, tax, None
        self.plans, self.coupons, self.usage, self.events = {}, {}, defaultdict(list), []

    def happen(self, type_, moment, **fields):
        self.events.append(records.Event(f"{len(self.events):03d}", type_, moment, **fields))

    def take(self, plan, day, **fields):
        self.plans[plan.id] = plan
        type_ = "add_item" if self.events else "create"
        self.happen(type_, at(day), plan_id=plan.id, item_id=plan.id, **fields)

    def give(self, coupon):
        id_, kind = f"C{len(self.coupons)}", "percent" if "percent" in coupon else "amount"
        only = frozenset(coupon.get("only", ()))
        self.coupons[id_] = records.Coupon(id_, kind, Decimal(coupon[kind]), plan_ids=only)
        self.happen("add_coupon", at(self.start), coupon_id=id_)

    def due(self, until):
        rates = {"R": [records.TaxRate("T", "R", Fraction(str(self.tax)) / 100, date.min)]}
        catalogue = records.Catalogue(self.plans, self.coupons, rates, {})
        customer = records.Customer("C", "USD", [records.Profile(date.min, "R", False, "UTC")])
        subscription = records.Subscription(
            "S", self.start, self.events, trial_end=self.trial_end, usage=self.usage
        )
        return Due(Contract.of(catalogue, customer, subscription, self.rules), until)

    def bill(self, day):
        due = self.due(day)
        return bill_alone(due, day, due.charges_on(day))


def to_collect(total, balance):
    """The balance is an input: the engine does not keep it."""
    invoice = records.Invoice("I", "S", START, NEXT, at(START), "open", total, "USD", [])
    return balance_of(invoice._replace(balance_applied=min(balance, max(total, 0)))).to_collect


def rules_of(case, **choices):
    return replace(POLICIES.get(case["system"], policy.DEFAULT), **choices)


def price(case):
    for quantity, amount in zip(
        case["given"]["quantities"], case["expected"]["amounts"], strict=True
    ):
        subscription = Subscription(rules_of(case, fee_timing="in_advance"), START)
        subscription.take(
            plan_of("p", case["given"]["price"]), START, quantity=exact(str(quantity))
        )
        yield subscription.bill(START).total, cents(amount)


def invoice(case):
    given, expected = case["given"], case["expected"]
    rates = {line.get("tax", 0) for line in given["lines"]}
    if len(rates) > 1:
        raise NotModelledError("a tax rate for each line")
    rules = rules_of(
        case,
        tax_rounding=given.get("tax_rounding", "line"),
        tax_halves=given.get("tax_ties", "up"),
        stacking="added" if given.get("stacking") == "full_amount" else "compounded",
        coupon_spread=given.get("split", "rounded_down"),
    )
    subscription = Subscription(rules, START, rates.pop())
    for line in given["lines"]:
        plan = plan_of(line["id"], line["price"], aggregate=line.get("aggregate"))
        subscription.take(plan, START, quantity=exact(str(line.get("quantity", 1))))
        for day, quantity in enumerate(line.get("usage", ())):
            subscription.usage[plan.id].append(
                records.Usage(at(START + timedelta(day)), exact(str(quantity)))
            )
    for coupon in given.get("coupons", ()):
        subscription.give(coupon)
    bill = subscription.bill(NEXT)
    found = {
        "lines": [charge.amount for charge in bill.charges],
        "line_discounts": bill.discount,
        "discount": bill.discount,
        "line_taxes": bill.tax,
        "tax": bill.tax,
        "total": bill.total,
        "due": to_collect(bill.total, cents(given.get("credit", 0))),
    }
    for name in expected.keys() & found.keys():
        figures = (
            list(map(cents, expected[name])) if name.startswith("line") else cents(expected[name])
        )
        yield found[name], sum(figures) if name.startswith("line_") else figures


def subscriptions_of(case):
    """Items on one anchor share a subscription. One that starts as another ends takes its place."""
    given = case["given"]
    items, timings = given["items"], {item["timing"] for item in given["items"]}
    timing = "in_arrears" if "arrears" in timings else "in_advance"
    rules = rules_of(case, fee_timing=timing, change_billing="at_once")
    by_anchor, owners = {}, {}
    for item in items:
        if "reopen_periods" in item:
            raise NotModelledError("usage that is reported late")
        plan = plan_of(item["id"], item["price"], item["every"], item.get("aggregate"))
        start, anchor = date.fromisoformat(item["start"]), at(item["anchor"])
        before = next(
            (each for each in items if each["id"] in owners and each.get("end") == item["start"]),
            None,
        )
        if before:
            subscription, item_id = owners[item["id"]] = owners.pop(before["id"])
            subscription.plans[plan.id] = plan
            moved = anchor if item["anchor"] != before["anchor"] else None
            subscription.happen(
                "upgrade", at(start, 12), plan_id=plan.id, item_id=item_id, anchor_at=moved
            )
            continue
        is_new = anchor not in by_anchor
        subscription = by_anchor.setdefault(anchor, Subscription(rules, start, given.get("tax", 0)))
        subscription.take(plan, start, anchor_at=anchor if is_new and anchor != at(start) else None)
        owners[item["id"]] = subscription, plan.id
        for row in item.get("usage", ()):
            subscription.usage[plan.id].append(
                records.Usage(at(row["date"], 6), exact(str(row["quantity"])))
            )
            if row["date"] < item["start"]:
                subscription.start, subscription.trial_end = date.fromisoformat(row["date"]), start
    if minimum := given.get("minimum"):
        plan = plan_of("minimum", {"model": "commitment"}, minimum["every"])
        plan = plan._replace(minimum=cents(minimum["amount"]), covers=frozenset(minimum["covers"]))
        subscription.take(plan, minimum["start"])
        items, owners["minimum"] = [*items, minimum | {"id": "minimum"}], (subscription, "minimum")
    for item in items:
        if "end" in item and item["id"] in owners:
            subscription, item_id = owners[item["id"]]
            subscription.happen(
                "remove_item", at(item.get("end_billed_on", item["end"])), item_id=item_id
            )
    return by_anchor.values()


def timeline(case):
    given, expected = case["given"], case["expected"]
    through = date.fromisoformat(given["through"])
    dues = [subscription.due(through) for subscription in subscriptions_of(case)]
    earlier = {item["id"] for item in given["items"] if item.get("billed_earlier")}
    days = sorted({day for due in dues for day in due.calendar.segments if day <= through})
    published = {date.fromisoformat(each["date"]): each for each in expected["invoices"]}
    balance = cents(given.get("credit", 0))
    for day in sorted({*days, *published}):
        lines, tax, total, note = Counter(), 0, 0, 0
        for due in dues:
            charges = [c for c in due.charges_on(day) if c.plan.id not in earlier or c.amount < 0]
            if due.contract.policy.unused_time == "by_credit_note":
                note -= bill_alone(
                    due, day, [c for c in charges if c.role == Role.UNUSED_TIME]
                ).total
                charges = [charge for charge in charges if charge.role != Role.UNUSED_TIME]
            bill = bill_alone(due, day, charges)
            lines.update((charge.plan.id, charge.amount) for charge in charges if charge.amount)
            tax, total = tax + bill.tax, total + bill.total
        due_now = to_collect(total, balance + note)
        balance += note - (total - due_now)
        found = {
            "tax": tax,
            "total": total,
            "credit_note": note,
            "due": due_now,
            "credit_left": balance,
        }
        figures = published.get(day, {"lines": []})
        wanted = Counter(
            (n["item"], cents(n["amount"])) for n in figures["lines"] if cents(n["amount"])
        )
        yield lines & wanted if expected.get("partial") else lines, wanted
        yield from ((found[name], cents(figures[name])) for name in found.keys() & figures.keys())


def high_water(case):
    (first, seats), *changes = case["given"]["quantities"]
    rules = rules_of(case, fee_timing="in_advance", part_periods="increases_only")
    subscription = Subscription(rules, date.fromisoformat(first))
    subscription.take(
        plan_of("p", {"model": "per_unit", "unit": case["given"]["unit"]}), first, quantity=seats
    )
    for day, seats in changes:
        subscription.happen("quantity_change", at(day, 12), quantity=seats)
    for (day, _), total in zip(
        case["given"]["quantities"], case["expected"]["totals"], strict=True
    ):
        yield subscription.bill(date.fromisoformat(day)).total, cents(total)


def fraction(case):
    """Seats at 1.00 are removed the moment that they were renewed."""
    given = case["given"]
    subscription = Subscription(rules_of(case), START)
    subscription.take(plan_of("p", {"model": "per_unit", "unit": 1}), START, quantity=10)
    subscription.give({"percent": int(Fraction(given["discount_share"]) * 100)})
    removed_at = at(NEXT) + timedelta(seconds=1)
    subscription.happen("quantity_change", removed_at, quantity=10 - int(given["amount"]))
    changes = [charge.amount for charge in subscription.bill(NEXT).charges if charge.share]
    yield -sum(changes), cents(case["expected"]["total"])


KINDS = {each.__name__: each for each in (price, invoice, timeline, high_water, fraction)}


def miss_in(case):
    if case["kind"] not in KINDS:
        return f"not modelled: {case['kind']}"
    try:
        pairs = list(KINDS[case["kind"]](case))
    except NotModelledError as error:
        return f"not modelled: {error}"
    wrong = (f"WRONG: {found}, not {wanted}" for found, wanted in pairs if found != wanted)
    return next(wrong, None) if pairs else "WRONG: nothing was compared"


cases = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
missed = {case["id"]: miss for case in cases if (miss := miss_in(case))}
print(f"worked contracts: {len(cases) - len(missed)}/{len(cases)}")
for id_, miss in missed.items():
    print(f"  {id_}: {miss}")
sys.exit(len(cases) - len(missed) < AT_LEAST or any("WRONG" in miss for miss in missed.values()))
