"""`billing.engine.bill`, over `charges` and `totals`."""

from collections.abc import Sequence
from dataclasses import replace

from billing.compat.slips import Slips
from billing.engine import totals
from billing.engine.charges import Charge
from billing.engine.policy import Policy
from billing.engine.pricing import Discount
from billing.engine.records import TaxRate
from billing.engine.segments import Role
from billing.engine.totals import NOTHING_DUE, Basis, Bill, Carried

__all__ = ["NOTHING_DUE", "Bill", "Charge", "Role", "total_up"]


def total_up(
    charges: Sequence[Charge],
    carried: Sequence[tuple[str, int]],
    *,
    coupon: Discount | None,
    rates: Sequence[TaxRate],
    exempt: bool,
    policy: Policy,
    slips: Slips,
) -> Bill:
    lines = [Carried(*line) for line in carried]
    basis = Basis(policy, [coupon] if coupon else [], rates, exempt, lines)
    return totals.total_up(charges, with_slips(basis, slips))


def with_slips(basis: Basis, slips: Slips) -> Basis:
    if slips.coupon_on_fee_only:
        basis = basis._replace(coupons=[each._replace(fees_only=True) for each in basis.coupons])
    if slips.tax_before_discount:
        basis = basis._replace(policy=replace(basis.policy, taxes_before_discount=True))
    return basis
