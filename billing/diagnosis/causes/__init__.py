"""Every way a billing system is known to go wrong. The order breaks ties between proofs."""

from billing.diagnosis.cause import Cause, Fault
from billing.diagnosis.causes import discount, lifecycle, payments, price, proration, tax, usage
from billing.diagnosis.causes.lifecycle import DUPLICATE_INVOICE, MISSING_INVOICE
from billing.diagnosis.causes.payments import DUPLICATE_CHARGE

__all__ = [
    "CAUSES",
    "DUPLICATE_CHARGE",
    "DUPLICATE_INVOICE",
    "MISSING_INVOICE",
    "Cause",
    "Fault",
    "label_of",
]

CAUSES = {
    cause.name: cause
    for module in (proration, lifecycle, price, usage, discount, tax, payments)
    for cause in vars(module).values()
    if isinstance(cause, Cause)
}

_VERDICT_LABELS = {
    "no_error": "No error",
    "unexplained": "Unexplained difference",
    "unverifiable": "Cannot be verified",
    "not_billing": "Not about a bill",
}


def label_of(root_cause: str) -> str:
    cause = CAUSES.get(root_cause)
    return cause.label if cause else _VERDICT_LABELS.get(root_cause, root_cause)
