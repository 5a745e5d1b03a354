"""A story as ledger rows, printed by its billing system's habits."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal

from scenarios.generator.contracts.biller import Line
from scenarios.generator.contracts.invoicing import Bill, Key, Placed
from scenarios.generator.contracts.price_list import PRODUCTS, coded
from scenarios.generator.contracts.stories import Story
from scenarios.generator.ledger import Row, Tables, customer_row


class Account:
    def __init__(self, story: Story, number: int) -> None:
        self.story, self.number, self.customer_id = story, number, f"C-{number:04d}"
        self.currency = story.deal.market.currency
        self.ids = {key: f"INV-{number:04d}-{n:02d}" for n, key in enumerate(story.billed, 1)}
        self.void_id = f"{self.ids[story.asked]}V"
        self.covered = story.deal.rounded(story.billed[story.asked].total / 5)
        self.rows: Tables = defaultdict(list)
        self.rows["customers"].append(customer_row(story.deal.market, number))
        for index in range(len(story.deals)):
            self._agreed(index)
        for key, bill in story.billed.items():
            self._billed(key, self._with_credit_for_asked(key, bill))

    def _subscription_id(self, index: int) -> str:
        return f"S-{self.number:04d}{'-B' * index}"

    def _agreed(self, index: int) -> None:
        deal, id_ = self.story.deals[index], self._subscription_id(index)
        self.rows["subscriptions"].append(
            {
                "id": id_,
                "customer_id": self.customer_id,
                "start_date": deal.start,
                "billing_anchor_day": deal.anchor_day,
                "trial_end": deal.trial_end,
            }
        )
        self.rows["subscription_events"] += [
            {
                "id": f"{id_}-E{number}",
                "subscription_id": id_,
                "type": each.type,
                "effective_at": (each.at if each.at.hour else each.at.date()).isoformat(),
                "item_id": each.item,
                "plan_id": each.product and coded(each.product, self.currency),
                "quantity": each.quantity,
                "unit_price": each.price,
                "coupon_id": each.coupon and coded(each.coupon, self.currency),
                "billing": each.billing,
            }
            for number, each in enumerate(deal.happenings, 1)
        ]
        self.rows["usage"] += [
            {
                "id": f"{id_}-U{number}",
                "subscription_id": id_,
                "meter": each.meter,
                "quantity": each.quantity,
                "occurred_at": each.at.isoformat(),
                "event_key": each.key,
            }
            for number, each in enumerate(deal.readings, 1)
        ]

    def _with_credit_for_asked(self, key: Key, bill: Bill) -> Bill:
        story = self.story
        following = next((each for each in story.billed if each > story.asked), None)
        if story.twist != "credited_on_next" or key != following:
            return bill
        amount = -story.difference(story.asked)
        return bill._replace(
            lines=[
                *bill.lines,
                (0, Line("adjustment", "", "", amount, Decimal(1), None, key[0], None)),
            ]
        )

    def _billed(self, key: Key, bill: Bill) -> None:
        twist, id_ = self.story.twist if key == self.story.asked else "", self.ids[key]
        applied = self.covered if twist in ("balance", "overcollected") else Decimal()
        self._invoice(
            id_, key[0], bill, "paid", applied, bill.total - applied * (twist == "balance")
        )
        if twist == "paid_void_invoice":
            self._invoice(self.void_id, key[0], bill, "void", applied, bill.total)
        if twist == "goodwill":
            note = {"id": f"{id_}-C", "invoice_id": id_, "amount": self.covered, "status": "issued"}
            self.rows["credit_notes"].append(
                note | {"purpose": "goodwill", "settlement": "balance"}
            )

    def _invoice(
        self, id_: str, day: date, bill: Bill, status: str, applied: Decimal, paid: Decimal
    ) -> None:
        is_consolidated = self.story.habits.grouping == "customer"
        lines = [
            self._line_row(line)
            | {"subscription_id": self._subscription_id(index) * is_consolidated}
            for index, line in self._printed(bill)
        ]
        lines += [{"kind": "discount", "amount": -amount} for amount in bill.discounts]
        if bill.tax is not None:
            lines.append({"kind": "tax", "amount": bill.tax, "tax_code": bill.tax_code})
        self.rows["invoice_lines"] += [
            {"id": f"{id_}-L{number}", "invoice_id": id_, **line}
            for number, line in enumerate(lines, 1)
        ]
        index, last = bill.lines[-1]
        issued_at = self.story.deal.at(day, 23, 50 if status == "paid" else 40).isoformat()
        self.rows["invoices"].append(
            {
                "id": id_,
                "customer_id": self.customer_id,
                "subscription_id": "" if is_consolidated else self._subscription_id(index),
                "period_start": last.start,
                "period_end": last.end or last.start,
                "issued_at": issued_at,
                "status": status,
                "subtotal": bill.subtotal,
                "discount": sum(bill.discounts),
                "tax": bill.tax or 0,
                "total": bill.total,
                "currency": self.currency,
                "balance_applied": applied,
            }
        )
        if paid > 0:
            payment = {"id": f"{id_}-P", "invoice_id": id_, "amount": paid, "status": "succeeded"}
            self.rows["payments"].append(payment | {"attempted_at": issued_at})

    def _printed(self, bill: Bill) -> Iterator[Placed]:
        habits, netted = self.story.habits, set()
        for index, line in bill.lines:
            if line.kind == "proration" and habits.nets_prorations:
                same = [
                    n
                    for i, n in bill.lines
                    if (i, *n[:2], n.start) == (index, *line[:2], line.start)
                ]
                if (index, line.item, line.start) not in netted:
                    netted.add((index, line.item, line.start))
                    yield index, same[-1]._replace(amount=sum((n.amount for n in same), Decimal()))
            elif len(line.parts) > 1 and habits.prints_tiers_apart:
                amounts = [self.story.deal.rounded(part.amount) for part in line.parts[:-1]]
                for part, amount in zip(
                    line.parts, [*amounts, line.amount - sum(amounts)], strict=True
                ):
                    yield index, line._replace(amount=amount, quantity=part.units, price=part.price)
            elif line.amount or not habits.omits_zero_lines:
                yield index, line

    def _line_row(self, line: Line) -> Row:
        habits = self.story.habits
        return {
            "kind": line.kind,
            "description": PRODUCTS[line.product].name if line.product else "",
            "plan_id": coded(line.product, self.currency)
            if line.product and habits.names_plans
            else "",
            "quantity": line.quantity,
            "unit_amount": line.price,
            "amount": line.amount,
            "period_start": line.start,
            "period_end": line.end and line.end - timedelta(habits.prints_last_day),
        }
