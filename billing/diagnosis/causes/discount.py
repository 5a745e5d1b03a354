"""A coupon was left out, or taken wrongly."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import partial
from itertools import combinations
from typing import TypeVar

from billing.diagnosis.cause import WORDING, Cause, Stage, Wording
from billing.diagnosis.scene import Distortion, Effect, Scene
from billing.engine.contract import Contract
from billing.engine.coupons import discounts_of
from billing.engine.policy import CouponScope
from billing.engine.pricing import Discount
from billing.engine.totals import Basis
from billing.money import percent_text
from billing.sentences import Details, translatable

T = TypeVar("T")
MAX_COUPONS_TO_COMBINE = 4


def _some_of(coupons: Sequence[T]) -> Iterator[Sequence[T]]:
    """The fewest first."""
    sizes = range(1, len(coupons) + 1)
    for size in sizes if len(coupons) <= MAX_COUPONS_TO_COMBINE else (1, len(coupons)):
        yield from combinations(coupons, size)


def _each_coupon(
    details: Details, chosen: Sequence[Discount], change: Callable[[Discount], Sequence[Discount]]
) -> Distortion:
    ids = {(coupon.subscription_id, coupon.id) for coupon in chosen}

    def distort(basis: Basis) -> Basis:
        coupons = [
            each
            for coupon in basis.coupons
            for each in (change(coupon) if (coupon.subscription_id, coupon.id) in ids else [coupon])
        ]
        return basis._replace(coupons=coupons)

    return Distortion(details, basis=distort)


def _named(coupons: Sequence[Discount]) -> Details:
    details = {
        "coupon": ", ".join(coupon.id for coupon in coupons),
        "since_date": str(coupons[0].since_date),
    }
    return details | ({WORDING: "several"} if len(coupons) > 1 else {})


def _worthless(coupons: Sequence[Discount]) -> Distortion:
    ids = frozenset(coupon.id for coupon in coupons)

    def distort(contract: Contract) -> Contract:
        listed = contract.catalogue.coupons
        changed = {id_: listed[id_]._replace(value=Decimal()) for id_ in ids}
        return replace(
            contract, catalogue=replace(contract.catalogue, coupons={**listed, **changed})
        )

    return Distortion(_named(coupons), contract=distort, replay_key=("coupons", ids))


def _left_out(scene: Scene) -> Iterator[Distortion]:
    if scene.is_whole:
        for chosen in _some_of(scene.case.basis.coupons):
            yield _each_coupon(_named(chosen), chosen, lambda _: ())
    elif inside := next((charge for charge in scene.charges if charge.coupon_inside), None):
        yield from map(_worthless, _some_of(scene.due.coupons_on(inside.segment.period.start)))


COUPON_NOT_APPLIED = Cause(
    "coupon_not_applied",
    "Coupon left out",
    proof="leaving out coupon {coupon}",
    explanation=translatable("We left out the discount that you have had since {since_date}."),
    suspect=_left_out,
    rests_on="coupon {coupon} in force since {since_date}",
    stages=(Stage.LINES, Stage.DISCOUNT),
    wordings={
        "several": Wording(
            "leaving out coupons {coupon}",
            translatable("We left out more than one of your discounts."),
        )
    },
)


def _on_fees_only(scene: Scene) -> Iterator[Distortion]:
    percentages = [c for c in scene.case.basis.coupons if c.rate is not None and not c.fees_only]
    for chosen in _some_of(percentages):
        yield _each_coupon({}, chosen, lambda coupon: [coupon._replace(fees_only=True)])


def _both_bases(effect: Effect) -> Details:
    pairs = list(zip(effect.before.discounts, effect.after.discounts, strict=True))
    right, billed = next((pair for pair in pairs if pair[0].base != pair[1].base), pairs[0])
    return {
        "coupon_percent": percent_text(right.coupon.rate or Fraction()),
        "billed_base_amount": effect.scene.money(billed.base),
        "right_base_amount": effect.scene.money(right.base),
    }


COUPON_WRONG_BASE = Cause(
    "coupon_wrong_base",
    "Coupon on the fee only",
    proof="taking {coupon_percent} of {billed_base_amount} instead of {right_base_amount}",
    explanation=translatable(
        "We took your {coupon_percent} discount off the regular fee of {billed_base_amount} "
        "only, instead of the whole subtotal of {right_base_amount}."
    ),
    suspect=_on_fees_only,
    describe=_both_bases,
    stages=(Stage.DISCOUNT,),
    convention={"coupon_scope": CouponScope.FEES_ONLY},
)


def _taken_again(scene: Scene) -> Iterator[Distortion]:
    coupons = scene.case.basis.coupons
    for chosen in _some_of(coupons):
        details = _named(chosen)
        yield _each_coupon(details, chosen, lambda c: [c, c._replace(shares_base=False)])
        yield _each_coupon(details, chosen, lambda c: [c, c._replace(shares_base=True)])
        if len(coupons) > 1:
            yield _with_coupons(details, chosen, lambda _: 0)


def _with_coupons(
    details: Details, added: Sequence[Discount], order: Callable[[Discount], int]
) -> Distortion:
    return Distortion(
        details,
        basis=lambda basis: basis._replace(coupons=sorted([*basis.coupons, *added], key=order)),
    )


COUPON_APPLIED_TWICE = Cause(
    "coupon_applied_twice",
    "Coupon taken twice",
    proof="taking coupon {coupon} twice",
    explanation=translatable("A discount was taken twice on this invoice."),
    suspect=_taken_again,
    stages=(Stage.DISCOUNT,),
)


def _kept_after_its_end(scene: Scene) -> Iterator[Distortion]:
    for due in scene.case.dues.values():
        in_force = {run.coupon.id for run in due.runs_on(scene.case.day)}
        begun = {run.coupon.id: run for run in due.coupon_runs if run.since_date <= scene.case.day}
        given = discounts_of(due.contract, begun.values())
        places = {coupon.id: index for index, coupon in enumerate(given)}
        for chosen in _some_of([coupon for coupon in given if coupon.id not in in_force]):
            yield _with_coupons(_named(chosen), chosen, partial(_place_of, places))


def _place_of(places: dict[str, int], coupon: Discount) -> int:
    return places.get(coupon.id, 0)


COUPON_OVERSTAYED = Cause(
    "coupon_overstayed",
    "Coupon taken after its end",
    proof="taking coupon {coupon} after its end",
    explanation=translatable("A discount that had ended was still taken on this invoice."),
    suspect=_kept_after_its_end,
    stages=(Stage.DISCOUNT,),
)
