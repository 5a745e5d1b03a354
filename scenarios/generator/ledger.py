"""Stories as ledger rows."""

import csv
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from scenarios.generator import catalogue
from scenarios.generator.biller import Line, total
from scenarios.generator.stories import Story

Row = dict[str, Any]
Tables = dict[str, list[Row]]


def catalogue_rows() -> Tables:
    return {
        "plans": [
            {
                "id": catalogue.plan_id(plan, currency, months),
                "name": plan,
                "interval": "year" if months == 12 else "month",
                "unit_price": catalogue.list_price(plan, currency, months),
                "currency": currency,
            }
            for plan in catalogue.PLANS
            for currency in catalogue.MINOR_UNIT
            for months in (1, 12)
        ],
        "coupons": [
            {
                "id": id_,
                "kind": "percent",
                "value": coupon.percent,
                "duration_months": coupon.months,
            }
            for id_, coupon in catalogue.COUPONS.items()
        ],
        "tax_rates": [
            rate._asdict() | {"valid_to": None if rate.valid_to == date.max else rate.valid_to}
            for rate in catalogue.RATES
        ],
    }


def customer_row(market: catalogue.Market, number: int, *, exempt: bool = False) -> Row:
    return {
        "id": f"C-{number:04d}",
        "name": market.names[number % len(market.names)],
        "email": f"accounts@c{number}.example",
        "country": market.country,
        "timezone": market.timezone,
        "currency": market.currency,
        "tax_region": market.country,
        "tax_exempt": exempt,
    }


def merged(parts: Iterable[Tables]) -> Tables:
    """One ledger, in which every row of a table has the same columns."""
    tables: Tables = defaultdict(list)
    for part in parts:
        for name, rows in part.items():
            tables[name] += rows
    for name, rows in tables.items():
        empty = {column: None for row in rows for column in row}
        tables[name] = [empty | row for row in rows]
    return tables


class Account:
    """One story's rows."""

    def __init__(self, story: Story, number: int) -> None:
        self.story, self.contract, self.number = story, story.contract, number
        self.customer_id, self.subscription_id = f"C-{number:04d}", f"S-{number:04d}"
        self.rows: Tables = defaultdict(list)
        self._agreed()
        for index in range(self.contract.periods):
            if lines := story.billed(index):
                self._billed(index, lines)

    def invoice_id(self, index: int, copy: bool = False) -> str:
        return f"INV-{self.number:04d}-{index + 1:02d}{'B' if copy else ''}"

    def credited(self) -> Decimal:
        story = self.story
        if "credited" in story.twists:
            return story.overcharge(story.asked)
        if "half_credited" in story.twists:
            return self.contract.rounded(story.overcharge(story.asked) / 2)
        return Decimal()

    def _at(self, day: date, minutes: int = 0) -> str:
        morning = datetime.combine(day, time(10), ZoneInfo(self.contract.market.timezone))
        return (morning + timedelta(minutes=minutes)).isoformat()

    def _agreed(self) -> None:
        contract, market = self.contract, self.contract.market
        self.rows["customers"].append(customer_row(market, self.number, exempt=contract.exempt))
        self.rows["subscriptions"].append(
            {
                "id": self.subscription_id,
                "customer_id": self.customer_id,
                "start_date": contract.start,
                "coupon_id": contract.coupon,
                "trial_end": contract.period_start(contract.trial_periods)
                if contract.trial_periods
                else None,
            }
        )
        events = [("create", self._at(contract.start, -30), contract.plan, contract.seats)]
        events += [(e.type, e.at.isoformat(), e.plan, e.seats) for e in contract.events]  # type: ignore[misc]
        self.rows["subscription_events"] += [
            {
                "id": f"{self.subscription_id}-E{index}",
                "subscription_id": self.subscription_id,
                "type": type_,
                "effective_at": moment,
                "plan_id": plan and catalogue.plan_id(plan, market.currency, contract.months),
                "quantity": seats,
            }
            for index, (type_, moment, plan, seats) in enumerate(events, 1)
        ]

    def _billed(self, index: int, lines: list[Line]) -> None:
        twists = self.story.twists if index == self.story.asked else set()
        id_, day, amount = self.invoice_id(index), self.contract.period_start(index), total(lines)
        self._invoice(id_, index, lines, "open" if "unpaid" in twists else "paid")
        first_attempt = {
            "failed_payment": "failed",
            "refunded_duplicate": "refunded",
            "duplicate_charge": "succeeded",
        }
        statuses = [status for twist, status in first_attempt.items() if twist in twists]
        if "unpaid" not in twists and amount > 0:
            self._payments(id_, day, amount, [*statuses, "succeeded"])
        if "duplicate_invoice" in twists:
            self._invoice(
                copy := self.invoice_id(index, copy=True), index, lines, "paid", minutes=4
            )
            self._payments(copy, day, amount, ["succeeded"])
        if twists & {"credited", "half_credited"}:
            self.rows["credit_notes"].append(
                {"id": f"{id_}-C", "invoice_id": id_, "amount": self.credited(), "status": "issued"}
            )

    def _invoice(
        self, id_: str, index: int, lines: list[Line], status: str, minutes: int = 0
    ) -> None:
        sums: dict[str, Decimal] = defaultdict(Decimal)
        for number, line in enumerate(lines, 1):
            sums[line.kind] += line.amount
            self.rows["invoice_lines"].append(
                {
                    "id": f"{id_}-L{number}",
                    "invoice_id": id_,
                    "kind": line.kind,
                    "description": line.description,
                    "quantity": line.quantity,
                    "unit_amount": line.unit_amount,
                    "amount": line.amount,
                    "period_start": line.start,
                    "period_end": line.end,
                    "tax_code": line.tax_code,
                }
            )
        start = self.contract.period_start(index)
        self.rows["invoices"].append(
            {
                "id": id_,
                "customer_id": self.customer_id,
                "subscription_id": self.subscription_id,
                "period_start": start,
                "period_end": self.contract.period_start(index + 1),
                "issued_at": self._at(start, minutes),
                "status": status,
                "subtotal": sums["recurring"] + sums["proration"] + sums["usage"],
                "discount": abs(sums["discount"]),
                "tax": sums["tax"],
                "total": total(lines),
                "currency": self.contract.market.currency,
            }
        )

    def _payments(self, invoice_id: str, day: date, amount: Decimal, statuses: list[str]) -> None:
        self.rows["payments"] += [
            {
                "id": f"{invoice_id}-P{number}",
                "invoice_id": invoice_id,
                "amount": amount,
                "status": status,
                "attempted_at": self._at(day, 30 * number),
            }
            for number, status in enumerate(statuses, 1)
        ]


def write_ledger(folder: Path, parts: Iterable[Tables]) -> None:
    """Streams, so that a ledger may be larger than memory."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as files:
        writers: dict[str, Any] = {}
        for tables in parts:
            for name, rows in tables.items():
                if rows and name not in writers:
                    file = files.enter_context(
                        (folder / f"{name}.csv").open("w", encoding="utf-8", newline="")
                    )
                    writers[name] = csv.writer(file)
                    writers[name].writerow(rows[0])
                for row in rows:
                    writers[name].writerow(row.values())
