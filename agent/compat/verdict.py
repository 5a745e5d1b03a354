"""The released `is_made_good`. The diagnosis now decides that."""

from billing.diagnosis.recomputation import Recomputation


def is_made_good(result: Recomputation) -> bool:
    return result.is_made_good
