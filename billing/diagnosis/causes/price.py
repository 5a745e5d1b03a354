"""The right quantity was priced wrongly."""

from collections.abc import Iterator
from functools import partial

from billing.diagnosis.cause import WORDING, Cause, Wording
from billing.diagnosis.scene import (
    Distortion,
    Effect,
    Scene,
    on_other_plan,
    under_rules,
)
from billing.engine.policy import Minimums
from billing.engine.records import TIERED_MODELS, LineKind, Plan, Price, PriceModel
from billing.engine.segments import CHANGE_ROLES, Role, Segment
from billing.money import Exact, quantity_text
from billing.sentences import Details, translatable

_PRICED = (Role.FEE, Role.METERED)
_ON_TOP = {"minimums": Minimums.ON_TOP}


def _repriced(segments: list[Segment], price: Exact, *, prorations_too: bool) -> list[Segment]:
    plan_ids = {segment.plan.id for segment in segments if segment.role in _PRICED}
    return [
        segment._replace(price=Price(price, None))
        if segment.plan.id in plan_ids and (prorations_too or segment.role in _PRICED)
        else segment
        for segment in segments
    ]


def _billed_prices(scene: Scene) -> Iterator[Distortion]:
    lines = (line for line in scene.lines if line.kind in (LineKind.RECURRING, LineKind.USAGE))
    stated = {line.unit_amount for line in lines if line.unit_amount is not None}
    for price in sorted(stated - {charge.price.amount for charge in scene.with_role(*_PRICED)}):
        for too in (False, True) if scene.with_role(*CHANGE_ROLES) else (False,):
            yield Distortion(segments=partial(_repriced, price=price, prorations_too=too))


def _both_prices(effect: Effect) -> Details:
    agreed, billed = (effect.on_item(bill, *_PRICED)[0] for bill in (effect.before, effect.after))
    is_seat = agreed.role == Role.FEE and agreed.plan.model == PriceModel.PER_UNIT
    return {
        "plan": agreed.plan.name,
        "billed_price": effect.scene.money(billed.price.amount),
        "agreed_price": effect.scene.money(agreed.price.amount),
        "since_date": str(agreed.price.since_date),
    } | ({} if is_seat and not effect.scene.item_id else {WORDING: "unit"})


WRONG_PLAN_PRICE = Cause(
    "wrong_plan_price",
    "Wrong price",
    proof="pricing a seat at {billed_price} instead of {agreed_price}",
    explanation=translatable(
        "We charged {billed_price} a seat, but your price for {plan} is {agreed_price}."
    ),
    suspect=_billed_prices,
    describe=_both_prices,
    rests_on="price {agreed_price} for {plan} since {since_date}",
    last_resort=True,
    wordings={
        "unit": Wording(
            "pricing {plan} at {billed_price} instead of {agreed_price}",
            translatable(
                "We priced {plan} at {billed_price}, but your price for it is {agreed_price}."
            ),
        )
    },
)


def _other_model(plan: Plan) -> Plan:
    if plan.model not in TIERED_MODELS:
        return plan
    (other,) = TIERED_MODELS - {plan.model}
    return plan._replace(model=other)


def _first_tier_only(plan: Plan) -> Plan:
    return plan._replace(
        tiers=[(day, [tiers[0]._replace(up_to=None)]) for day, tiers in plan.tiers]
    )


def _other_tiers(scene: Scene) -> Iterator[Distortion]:
    for plan in [charge.plan for charge in scene.charges if charge.plan.model in TIERED_MODELS][
        -1:
    ]:
        yield from on_other_plan(scene, {"plan": plan.name, WORDING: plan.model}, _other_model)
        yield from on_other_plan(scene, {"plan": plan.name}, _first_tier_only)


TIERS_MISAPPLIED = Cause(
    "tiers_misapplied",
    "Tiers misapplied",
    proof="pricing all of {plan} at its first tier",
    explanation=translatable("We charged every unit of {plan} at the price of its first tier."),
    suspect=_other_tiers,
    wordings={
        PriceModel.GRADUATED: Wording(
            "pricing all of {plan} at the tier reached instead of slice by slice",
            translatable(
                "We charged all of {plan} at the price of one tier, but each tier has its own."
            ),
        ),
        PriceModel.VOLUME: Wording(
            "pricing {plan} slice by slice instead of all at the tier reached",
            translatable(
                "We charged {plan} tier by tier, but the price of the tier that you reached "
                "applies to every unit."
            ),
        ),
    },
)


def _no_allowance(scene: Scene) -> Iterator[Distortion]:
    for plan in [charge.plan for charge in scene.charges if charge.plan.included][-1:]:
        details = {"plan": plan.name, "included_units": quantity_text(plan.included)}
        yield from on_other_plan(scene, details, lambda each: each._replace(included=0))


INCLUDED_IGNORED = Cause(
    "included_ignored",
    "Included units billed",
    proof="billing the {included_units} included units of {plan}",
    explanation=translatable(
        "{plan} includes {included_units} units at no charge, but we billed them too."
    ),
    suspect=_no_allowance,
)


def _minimum_on_top(scene: Scene) -> Iterator[Distortion]:
    for charge in [charge for charge in scene.charges if charge.plan.minimum][-1:]:
        details = {"plan": charge.plan.name, "minimum_amount": scene.money(charge.plan.minimum)}
        yield under_rules(details, **_ON_TOP)


MINIMUM_ADDED = Cause(
    "minimum_added",
    "Minimum added on top",
    proof="adding the minimum of {minimum_amount} on top of {plan}",
    explanation=translatable(
        "We added the minimum of {minimum_amount} for {plan} on top, although what you use "
        "counts towards it."
    ),
    suspect=_minimum_on_top,
    convention=_ON_TOP,
)
