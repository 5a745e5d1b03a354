"""Runs the engine's arithmetic on amounts that Stripe, Kill Bill and Lago have published."""

import json
import sys
from datetime import UTC, date, datetime
from fractions import Fraction
from pathlib import Path

from billing.engine.periods import Period
from billing.engine.pricing import Discount, discount_on, spread, tax_on
from billing.engine.proration import SecondClock, Share, actual_days, thirty_day_months
from billing.engine.records import TaxRate

AT_LEAST = 35


def percent_off(percent):
    return Discount("", rate=Fraction(percent) / 100)


def share_of(line):
    if "fraction" in line:
        return Share(*line["fraction"], "part")
    if "unit" not in line:
        return Share(1, 1, "part")
    if line["unit"] == "second":
        start, end = (datetime.fromtimestamp(edge, UTC) for edge in line["period"])
        period, clock = Period(start.date(), end.date(), start.date()), SecondClock(end.time())
        whole, tail = (clock.rest_of(period, line[edge]) for edge in ("from", "to"))
    else:
        start, end = map(date.fromisoformat, line["period"])
        count = actual_days if line["unit"] == "day" else thirty_day_months
        days = (date.fromisoformat(line[edge]) for edge in ("from", "to"))
        whole, tail = (count(day, Period(start, end, start)) for day in days)
    return whole._replace(used=whole.used - tail.used)


def amount_of(line):
    full = line["unit_amount"] * line.get("quantity", 1)
    full -= discount_on(full, Discount("", amount=line.get("baked_amount_off", 0)))
    full -= discount_on(full, percent_off(line.get("baked_percent_off", 0)))
    return share_of(line).of(full) * (-1 if line.get("credit") else 1)


def rates_of(terms):
    return [
        TaxRate(key, "", Fraction(terms[key]) / 100, date.min, inclusive=key == "tax_inclusive")
        for key in ("tax_inclusive", "tax_exclusive")
        if key in terms
    ]


def reproduces(case):
    inputs = case["inputs"]
    amounts = [amount_of(line) for line in inputs["lines"]]
    nets = [
        amount - discount_on(amount, percent_off(line.get("percent_off", [0])[0]))
        for amount, line in zip(amounts, inputs["lines"], strict=True)
    ]
    coupon = Discount("", amount=inputs.get("amount_off", 0))
    if "percent_off" in inputs:
        coupon = percent_off(inputs["percent_off"][0])
    parts = spread(discount_on(sum(nets), coupon), nets)
    nets = [net - part for net, part in zip(nets, parts, strict=True)]
    taxes = [tax_on(n, rates_of(inputs | x)) for n, x in zip(nets, inputs["lines"], strict=True)]
    due = 0 if inputs.get("customer_exempt") else 1
    lines = [
        {"amount": amount, "discount": amount - net, "tax": due * sum(each.amounts)}
        for amount, net, each in zip(amounts, nets, taxes, strict=True)
    ]
    if inputs.get("tax_rounding") == "invoice":
        taxes = [tax_on(sum(nets), rates_of(inputs))]
    tax = due * sum(sum(each.amounts) for each in taxes)
    return (
        sum(nets) - sum(each.included for each in taxes) + tax == case["expected_total"]
        and tax == case.get("expected_tax_total", tax)
        and all(a.items() <= b.items() for a, b in zip(case["expected_lines"], lines, strict=True))
    )


cases = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))["cases"]
missed = [case for case in cases if not reproduces(case)]
print(f"worked cases: {len(cases) - len(missed)}/{len(cases)}; missed {[c['id'] for c in missed]}")
sys.exit(len(cases) - len(missed) < AT_LEAST or any(c["system"] == "stripe" for c in missed))
