"""What a quantity costs for one whole period. Nothing is rounded here."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from billing.engine.contract import UnderivableError
from billing.engine.records import TIERED_MODELS, Plan, PriceModel, Tier
from billing.money import Exact


class Slice(NamedTuple):
    """The units that one price applies to."""

    units: Exact
    tier: Tier
    above: Exact = 0  # Where the tier begins.

    @property
    def billed_units(self) -> Exact:
        """Begun packages, where the price is for a package."""
        size = self.tier.package_size
        return -(-self.units // size) if size else self.units

    @property
    def amount(self) -> Exact:
        return self.billed_units * self.tier.unit_price + self.tier.flat_price


def slices_of(plan: Plan, unit_price: Exact, quantity: Exact, day: date) -> list[Slice]:
    units = max(quantity - plan.included, 0)
    if plan.model not in TIERED_MODELS:
        size = plan.package_size if plan.model == PriceModel.PACKAGE else None
        return [Slice(units, Tier(None, unit_price, package_size=size))]
    reached = list(_reached(plan.tiers_on(day), units))
    if not reached or sum(each.units for each in reached) < units:
        raise UnderivableError(f"plan {plan.id} has no tier for this quantity on {day}")
    return reached if plan.model == PriceModel.GRADUATED else [reached[-1]._replace(units=units)]


def _reached(tiers: Sequence[Tier], units: Exact) -> Iterator[Slice]:
    """The first tier is reached even at zero."""
    above: Exact = 0
    for tier in tiers:
        top = units if tier.up_to is None else min(units, tier.up_to)
        yield Slice(top - above, tier, above)
        if top == units:
            return
        above = top
