"""More was collected than was owed. These are seen in the payments, not in a replay."""

from collections.abc import Iterator

from billing.diagnosis.balance import Balance
from billing.diagnosis.cause import Cause, Fault, Stage
from billing.engine.records import Invoice, PaymentStatus
from billing.money import amount_text
from billing.sentences import translatable

DUPLICATE_CHARGE = Cause(
    "duplicate_charge",
    "Paid twice",
    proof="{payments} payments collected {paid_amount} for a total of {total_amount}",
    explanation=translatable(
        "We collected {paid_amount} in {payments} payments, although the invoice is for "
        "{total_amount}."
    ),
    stages=(Stage.PAYMENT,),
)
OVERCOLLECTED = Cause(
    "overcollected",
    "Collected despite a credit",
    proof="all {total_amount} was collected, although {covered_amount} was covered already",
    explanation=translatable(
        "We collected the full {total_amount}, although your balance or a credit note had "
        "already covered {covered_amount}."
    ),
    stages=(Stage.PAYMENT,),
)
PAID_VOID_INVOICE = Cause(
    "paid_void_invoice",
    "Payment kept on a void invoice",
    proof="{paid_amount} was kept on it, and its replacement {replacement} was paid too",
    explanation=translatable(
        "It was withdrawn and replaced by invoice {replacement}, which you paid too, but we kept "
        "the {paid_amount} that you had paid on it."
    ),
    stages=(Stage.PAYMENT,),
)


def surplus_faults(invoice: Invoice, balance: Balance) -> Iterator[Fault]:
    """They add up to the surplus, or there are none."""

    def money(minor: int) -> str:
        return amount_text(minor, invoice.currency)

    covered = max(invoice.total, 0) - balance.to_collect
    took_all = any(
        each.amount == invoice.total and each.status != PaymentStatus.FAILED
        for each in invoice.payments
    )
    ignored = (
        min(covered, balance.overpaid) if took_all or balance.collected == invoice.total else 0
    )
    again = balance.overpaid - ignored
    if again and balance.payments < 2:
        return
    if again:
        details = {
            "payments": str(balance.payments),
            "paid_amount": money(balance.collected),
            "total_amount": money(invoice.total),
        }
        yield Fault(DUPLICATE_CHARGE, again, details)
    if ignored:
        details = {"total_amount": money(invoice.total), "covered_amount": money(covered)}
        yield Fault(OVERCOLLECTED, ignored, details)


def kept_on_void(invoice: Invoice, balance: Balance, replacement: Invoice) -> Fault:
    paid = amount_text(balance.overpaid, invoice.currency)
    details = {"paid_amount": paid, "replacement": replacement.shown_number}
    return Fault(PAID_VOID_INVOICE, balance.overpaid, details)
