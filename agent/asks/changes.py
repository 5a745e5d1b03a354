"""What changed since the invoice before. It compares billed lines, and needs no pricing model."""

from collections.abc import Iterable
from decimal import Decimal

from agent.contract import BilledSum, Change, LineChange
from agent.evidence import Evidence, Fact, sourced, total_of
from agent.tools.calls import Called
from agent.tools.results import BilledLine, InvoiceRecord, InvoiceSummary
from billing.engine.records import InvoiceStatus, LineKind

_BY_PLAN = (LineKind.RECURRING, LineKind.USAGE)


def invoice_before(
    invoice: InvoiceSummary, invoices: Iterable[InvoiceSummary]
) -> InvoiceSummary | None:
    """Of several for one period, the latest issued; of one day's, the nearest in amount."""
    earlier = [
        other
        for other in invoices
        if (other.subscription_id, other.currency) == (invoice.subscription_id, invoice.currency)
        and other.period_start < invoice.period_start
        and other.status not in (InvoiceStatus.VOID, InvoiceStatus.DRAFT)
    ]
    return max(
        earlier,
        key=lambda other: (
            other.period_start,
            other.issue_date,
            -abs(Decimal(other.total) - Decimal(invoice.total)),
        ),
        default=None,
    )


def compare(before: InvoiceRecord, now: InvoiceRecord) -> Change:
    # A plan that only one of them names would look like a line gone and another new.
    names_plans = all(
        line.plan_name for line in (*before.lines, *now.lines) if line.kind in _BY_PLAN
    )
    old, new = _sums(before, names_plans), _sums(now, names_plans)
    order = {kind.value: index for index, kind in enumerate(LineKind)}
    return Change(
        previous_number=before.number,
        previous_total=before.total,
        difference=f"{Decimal(now.total) - Decimal(before.total):f}",
        lines=[
            LineChange(kind=key[0], plan=key[1], before=old.get(key), now=new.get(key))
            for key in sorted(old | new, key=lambda key: order[key[0]])
            if old.get(key) != new.get(key)
        ],
    )


def _sums(invoice: InvoiceRecord, names_plans: bool) -> dict[tuple[str, str], BilledSum]:
    groups: dict[tuple[str, str], list[BilledLine]] = {}
    for line in invoice.lines:
        if Decimal(line.amount):
            plan = line.plan_name if names_plans and line.kind in _BY_PLAN else ""
            groups.setdefault((line.kind, plan), []).append(line)
    return {key: _sum(lines) for key, lines in groups.items()}


def _sum(lines: list[BilledLine]) -> BilledSum:
    amount, line = total_of(each.amount for each in lines), lines[0]
    quantity, price = line.exact_quantity, line.unit_amount
    is_product = quantity and price and Decimal(quantity) * Decimal(price) == Decimal(amount)
    if len(lines) == 1 and line.kind in _BY_PLAN and is_product:
        return BilledSum(amount=amount, quantity=quantity, unit_price=price)
    return BilledSum(amount=amount)


def as_evidence(
    change: Change, before: Called[InvoiceRecord], now: Called[InvoiceRecord]
) -> list[Evidence]:
    def of(call: Called[InvoiceRecord], sums: Iterable[BilledSum | None]) -> list[Evidence]:
        facts: list[Fact] = [("billed", "Billed total", call.result.total)]
        for line, billed in zip(change.lines, sums, strict=True):
            name = f"{line.kind} lines {line.plan}".rstrip()
            if billed:
                facts += [
                    (f"billed:{line.kind}", f"Billed {name}", billed.amount),
                    ("billed_quantity", f"Quantity on the {name}", billed.quantity),
                    ("billed_price", f"Unit price on the {name}", billed.unit_price),
                ]
        return sourced(call.tool, call.audit_id, call.result.id, facts)

    difference = ("change", f"Billed less {change.previous_number}'s total", change.difference)
    return [
        *of(before, (line.before for line in change.lines)),
        *of(now, (line.now for line in change.lines)),
        *sourced(now.tool, now.audit_id, now.result.id, [difference]),
    ]
