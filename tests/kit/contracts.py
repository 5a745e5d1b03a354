"""Accounts with several items for the pure engine. Amounts are cents, and tax is 10%."""

from dataclasses import replace
from datetime import date
from decimal import Decimal
from fractions import Fraction

from billing.diagnosis.account import diagnose
from billing.diagnosis.remedies import owed
from billing.engine import records
from billing.engine.cases import bill_alone
from billing.engine.contract import Contract
from billing.engine.due import Due
from billing.engine.policy import DEFAULT
from billing.engine.records import BilledLine, Coupon, Plan, Tier, Usage
from tests.kit import accounts
from tests.kit.accounts import event

LADDER = [Tier(10, 10_00), Tier(20, 8_00, 5_00), Tier(None, 5_00)]


def plan(id_, price=0, interval="month", **fields):
    return Plan(id_, id_.capitalize(), interval, "USD", price, **fields)


PLANS = accounts.PLANS | {
    each.id: each
    for each in (
        plan("addon", 31_00),
        plan("quarterly", 27_00, interval_count=3),
        plan("fortnight", 7_00, "week", interval_count=2),
        plan("graduated", model="graduated", tiers=[(date.min, LADDER)]),
        plan("volume", model="volume", tiers=[(date.min, LADDER)]),
        plan("dated", model="volume", tiers=[(date.min, LADDER), (date(2026, 2, 10), [Tier(None, 1_00)])]),
        plan("calls", Fraction(1, 4), meter="calls", included=1000),
        plan("packs", 3_00, model="package", package_size=500, meter="calls"),
        plan("floor", 1, meter="calls", minimum=50_00),
        plan("peak", 10, meter="disk", aggregation="max"),
        plan("latest", 10, meter="disk", aggregation="last"),
        plan("commit", model="commitment", minimum=150_00),
    )
}  # fmt: skip
COUPONS = accounts.COUPONS | {
    "OFF20": Coupon("OFF20", "amount", Decimal(20)),
    "HALF_ADDON": Coupon("HALF_ADDON", "percent", Decimal(50), plan_ids=frozenset({"addon"})),
}


def add(plan_id, moment="2026-01-01T12:01", **fields):
    return event("add_item", moment, plan_id=plan_id, item_id=plan_id, **fields)._replace(
        id=plan_id
    )


def coupon(coupon_id, moment="2026-01-01T12:02"):
    return event("add_coupon", moment, coupon_id=coupon_id)._replace(id=f"{moment} {coupon_id}")


def used(moment, quantity, key=""):
    return Usage(event("", moment).effective_at, quantity, key)


def line(kind, amount, start=None, **fields):
    day = start and date.fromisoformat(start)
    return BilledLine(kind, amount, period_start=day, **fields)


def fee(seats, price, start=None, **fields):
    return line("recurring", seats * price, start, quantity=seats, unit_amount=price, **fields)


def invoice(day, *lines, id_=None, taxed=True, **fields):
    """Paid, with tax on its lines."""
    tax = (Decimal(sum(each.amount for each in lines)) / 10).quantize(1, "ROUND_HALF_UP")
    return accounts.invoice(
        day, *lines, *[accounts.tax(int(tax))] * taxed, id_=id_ or day[5:], **fields
    )


JANUARY, FEBRUARY, MARCH = (invoice(f"2026-0{month}-01", fee(10, 10_00)) for month in (1, 2, 3))


class Deal:
    """Ten seats on Small from 1 January 2026, unless told otherwise."""

    def __init__(self, *events, rules=None, usage=None, **options):
        books = accounts.Books(*events, policy=replace(DEFAULT, **rules or {}), **options)
        self.policy, self.zone = books.policy, options.get("zone", "UTC")
        self.customer = books.customer
        self.subscriptions = {"S": books.subscription._replace(usage=usage or {})}
        self.catalogue = replace(books.catalogue, plans=PLANS, coupons=COUPONS)

    def bill(self, day):
        day = date.fromisoformat(day)
        due = Due(
            Contract.of(self.catalogue, self.customer, self.subscriptions["S"], self.policy), day
        )
        return bill_alone(due, day, due.charges_on(day))

    def amounts(self, day):
        return [charge.amount for charge in self.bill(day).charges]

    def diagnose(self, *invoices, unapplied=(), **options):
        account = records.Account(self.customer, self.subscriptions, invoices, unapplied)
        return diagnose(account, self.catalogue, **options)

    def checks(self, *invoices, **options):
        return self.diagnose(*invoices, **options).checks

    def verdicts(self, *invoices):
        """For each invoice, its causes, or else its verdict."""
        return ["+".join(c.root_causes) or c.verdict for c in self.checks(*invoices).values()]

    def drafts(self, *invoices, **options):
        checks = self.checks(*invoices, **options).values()
        return {(c.invoice.id, remedy.name): amount for c in checks for remedy, amount in owed(c)}
