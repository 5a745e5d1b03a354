"""The made-up company's products, in dollars. Other currencies are a multiple of these."""

from datetime import date
from decimal import Decimal
from typing import NamedTuple

from scenarios.generator.catalogue import MINOR_UNIT
from scenarios.generator.ledger import Row, Tables

D = Decimal
Ladder = tuple[tuple[int | None, Decimal, Decimal], ...]  # Up to, unit price and flat price.
NEW_TIERS_FROM = date(2026, 7, 1)
_EXCHANGE = {"USD": D(1), "EUR": D(1), "JPY": D(140), "BHD": D("0.38")}


class Product(NamedTuple):
    name: str
    price: Decimal = D(0)
    months: int = 1
    weeks: int = 0  # In place of months.
    model: str = "per_unit"
    tiers: Ladder = ()
    new_tiers: Ladder = ()
    package: int | None = None
    meter: str = ""
    aggregation: str = "sum"
    included: int = 0
    minimum: Decimal = D(0)


class Coupon(NamedTuple):
    percent: int = 0
    amount: Decimal = D(0)
    months: int | None = None
    only: str = ""


_SEATS: Ladder = ((8, D(19), D(0)), (30, D("15.50"), D(25)), (None, D(11), D(0)))
_EVENTS: Ladder = (
    (20_000, D("0.0031"), D(0)),
    (60_000, D("0.00225"), D(0)),
    (None, D("0.0012"), D(0)),
)
PRODUCTS = {
    "platform": Product("Platform", D(149)),
    "enterprise": Product("Enterprise", D(460)),
    "annual": Product("Platform Annual", D(1490), months=12),
    "quarterly": Product("Platform Quarterly", D(430), months=3),
    "sprint": Product("Sprint Pass", D(21), weeks=2),
    "editor": Product("Editor Seats", D("17.50")),
    "backup": Product("Backup", D(44)),
    "sandbox": Product("Sandbox", D(62)),
    "team": Product("Team Seats", model="graduated", tiers=_SEATS),
    "fleet": Product("Fleet Seats", model="volume", tiers=_SEATS),
    "viewer": Product(
        "Viewer Seats",
        model="graduated",
        tiers=((10, D(6), D(0)), (None, D(4), D(0))),
        new_tiers=((15, D(7), D(0)), (None, D("4.50"), D(0))),
    ),
    "requests": Product("API Requests", D("0.0022"), meter="requests", included=10_000),
    "events": Product("Events", model="graduated", tiers=_EVENTS, meter="events"),
    "messages": Product("Messages", model="volume", tiers=_EVENTS, meter="messages"),
    "mails": Product("Mails", D(4), model="package", package=2500, meter="mails", included=5000),
    "compute": Product("Compute", D("0.0018"), meter="compute", minimum=D(190)),
    "storage": Product("Storage", D("0.0065"), meter="storage", aggregation="max", included=500),
    "contacts": Product("Contacts", D("0.009"), meter="contacts", aggregation="last"),
    "transfer": Product("Data Transfer", D("0.085"), meter="gigabytes"),
}
COUPONS = {
    "DEAL12": Coupon(percent=12),
    "EARLY25": Coupon(percent=25, months=2),
    "EDITORS20": Coupon(percent=20, only="editor"),
    "FLAT40": Coupon(amount=D(40)),
}


def in_currency(dollars: Decimal, currency: str) -> Decimal:
    return dollars * _EXCHANGE[currency]


def coded(key: str, currency: str) -> str:
    return f"{key}/{currency}"


def _whole(dollars: Decimal, currency: str) -> Decimal:
    return in_currency(dollars, currency).quantize(MINOR_UNIT[currency])


def price_list_rows() -> Tables:
    rows: Tables = {"plans": [], "plan_tiers": [], "coupons": []}
    for currency in MINOR_UNIT:
        for key, product in PRODUCTS.items():
            rows["plans"].append(_plan_row(key, product, currency))
            rows["plan_tiers"] += [
                {
                    "plan_id": coded(key, currency),
                    "valid_from": since,
                    "up_to": up_to,
                    "unit_price": in_currency(price, currency),
                    "flat_price": _whole(flat, currency),
                }
                for since, ladder in ((None, product.tiers), (NEW_TIERS_FROM, product.new_tiers))
                for up_to, price, flat in ladder
            ]
        rows["coupons"] += [
            {
                "id": coded(key, currency),
                "kind": "percent" if coupon.percent else "amount",
                "value": coupon.percent or _whole(coupon.amount, currency),
                "duration_months": coupon.months,
                "currency": "" if coupon.percent else currency,
                "plan_ids": coupon.only and coded(coupon.only, currency),
            }
            for key, coupon in COUPONS.items()
        ]
    return rows


def _plan_row(key: str, product: Product, currency: str) -> Row:
    return {
        "id": coded(key, currency),
        "name": product.name,
        "interval": "week" if product.weeks else "month",
        "interval_count": product.weeks or product.months,
        "unit_price": None if product.tiers else in_currency(product.price, currency),
        "currency": currency,
        "model": product.model,
        "package_size": product.package,
        "meter": product.meter,
        "aggregation": product.aggregation,
        "included": product.included,
        "minimum": _whole(product.minimum, currency),
    }
