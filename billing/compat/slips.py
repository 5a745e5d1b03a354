"""`billing.engine.slips`: ways to make a `Replay` go wrong on purpose."""

from typing import NamedTuple

from billing.engine.records import TaxRate
from billing.money import Exact


class Slips(NamedTuple):
    divide_by_thirty: bool = False
    omit_unused_time: bool = False
    date_changes_in_utc: bool = False
    ignored_seat_changes: frozenset[str] = frozenset()
    ignored_plan_changes: frozenset[str] = frozenset()
    fee_price: Exact | None = None
    fee_price_on_prorations: bool = False
    omit_coupon: bool = False
    coupon_on_fee_only: bool = False
    tax_rates: tuple[TaxRate, ...] | None = None
    ignore_exemption: bool = False
    tax_before_discount: bool = False
    charge_despite: frozenset[str] = frozenset()
    prorate_despite: frozenset[str] = frozenset()

    def combined_with(self, other: "Slips") -> "Slips":
        merged = []
        for mine, theirs, neutral in zip(self, other, NO_SLIPS, strict=True):
            if isinstance(mine, frozenset) and isinstance(theirs, frozenset):
                theirs |= mine
            merged.append(mine if theirs == neutral else theirs)
        return Slips._make(merged)


NO_SLIPS = Slips()
