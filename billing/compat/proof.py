"""`billing.diagnosis.proof`, over `search`."""

from collections.abc import Sequence

from billing.compat.case import Case
from billing.compat.matching import rebilled
from billing.compat.slips import Slips
from billing.diagnosis.cause import Cause, Fault
from billing.diagnosis.replays import BUDGET, OutOfBudgetError, Replays
from billing.diagnosis.search import MAX_CAUSES, faults_of, smallest_proofs

__all__ = ["MAX_CAUSES", "MAX_REPLAYS", "Hypothesis", "prove"]

MAX_REPLAYS = BUDGET
Hypothesis = Sequence[tuple[Cause, Slips]]


def prove(case: Case) -> list[Fault]:
    """Empty when no set of causes reproduces the invoice."""
    current, replays = rebilled(case.replay, [case.invoice]).cases.get(case.invoice.id), Replays()
    try:
        proofs = smallest_proofs(current, replays) if current else []
    except OutOfBudgetError:
        return []
    return faults_of(proofs[0], replays) if proofs else []
