"""Positions for a picture of one subscription's periods, changes, invoices and payments."""

from dataclasses import dataclass, field
from datetime import date

from billing.engine.records import Event, EventType, PaymentStatus
from billing.engine.timeline import timeline_of
from billing.ledger.books import CheckedAccount
from billing.money import to_major
from billing.sentences import english_date

INVOICES_EACH_SIDE = 2


@dataclass(frozen=True)
class Mark:
    left: str  # Per cent of the width.
    label: str
    title: str
    tone: str = ""
    width: str = ""
    row: int = 0  # Marks that would overlap go below one another.


@dataclass
class Lane:
    name: str
    marks: list[Mark] = field(default_factory=list)
    _ends: list[float] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return len(self._ends) or 1

    def add(self, left: float, label: str, title: str, tone: str = "", width: float = 0) -> None:
        row = next(
            (row for row, end in enumerate(self._ends) if end <= left + 0.01), len(self._ends)
        )
        self._ends[row : row + 1] = [left + (width or 3 + 1.05 * len(label))]
        self.marks.append(
            Mark(f"{left:.2f}", label, title, tone, f"{width:.2f}" if width else "", row)
        )


def timeline(account: CheckedAccount, invoice_id: str) -> list[Lane]:
    if (focus := account.checks.get(invoice_id)) is None:
        return []
    ids, customer = focus.invoice.subscription_ids, account.account.customer
    checks = [c for c in account.checks.values() if c is focus or c.invoice.subscription_ids & ids]
    index = checks.index(focus)
    checks = checks[max(index - INVOICES_EACH_SIDE, 0) : index + INVOICES_EACH_SIDE + 1]
    first = min(check.invoice.period_start for check in checks)
    last = max(check.invoice.period_end for check in checks)

    def position(day: date) -> float:
        return min(max((day - first).days / ((last - first).days or 1), 0), 1) * 100

    periods, changes, invoices, payments = map(Lane, ("Periods", "Changes", "Invoices", "Payments"))
    for start, end in sorted({(c.invoice.period_start, c.invoice.period_end) for c in checks}):
        tone = "focus" if start == focus.invoice.period_start else ""
        title = f"{english_date(start)} to {english_date(end)}"
        periods.add(
            position(start), f"{start.day} {start:%b}", title, tone, position(end) - position(start)
        )
    subscriptions = [each for id_, each in account.account.subscriptions.items() if id_ in ids]
    events = (event for subscription in subscriptions for event in timeline_of(subscription))
    for event in sorted(events, key=lambda each: each.effective_at):
        if first <= (day := customer.local_date(event.effective_at)) <= last:
            label = f"{_describe(event, account)}, {day.day} {day:%b}"
            changes.add(
                min(position(day), 85), label, f"{event.effective_at:%Y-%m-%d %H:%M} UTC", "change"
            )
    for check in checks:
        invoice = check.invoice
        tone = (
            "bad"
            if check.faults
            else "void"
            if check.left_out
            else "good"
            if not check.root_causes
            else ""
        )
        total = f"{to_major(invoice.total, invoice.currency):,f}"
        day = customer.local_date(invoice.issued_at)
        invoices.add(
            min(position(day), 90), total, f"{invoice.shown_number}: {check.verdict}", tone
        )
        for payment in invoice.payments:
            day = customer.local_date(payment.attempted_at or invoice.issued_at)
            went_well = payment.status == PaymentStatus.SUCCEEDED
            label = f"{to_major(payment.amount, invoice.currency):,f}"
            label += "" if went_well else f" {payment.status.replace('_', ' ')}"
            payments.add(
                min(position(day), 90), label, english_date(day), "" if went_well else "void"
            )
    return [periods, changes, invoices, payments]


def _describe(event: Event, account: CheckedAccount) -> str:
    plan = account.catalogue.plans[event.plan_id].name if event.plan_id else ""
    what = event.type.replace("_", " ").capitalize()
    if event.type in (EventType.ADD_ITEM, EventType.REMOVE_ITEM, EventType.ONE_OFF):
        return f"{what}: {plan or event.item_id}".rstrip(": ")
    seats = "" if event.quantity is None else f"{event.quantity} {event.item_id or 'seats'}"
    return " ".join(filter(None, (plan, seats))) or what
