"""Usage was counted wrongly."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from billing.diagnosis.cause import WORDING, Cause, Wording
from billing.diagnosis.scene import Distortion, Effect, Scene, each_segment, under_rules
from billing.engine.charges import Charge
from billing.engine.policy import Zone
from billing.engine.records import Aggregation, LineKind
from billing.engine.segments import Role
from billing.money import quantity_text
from billing.sentences import Details, translatable

# Beyond this, a multiple is more likely another unit than a repeat.
MAX_TIMES = 9
_REPEATS_COUNT = {"counts_repeated_keys": True}
_IN_UTC = {"usage_zone": Zone.UTC}


def _metered(scene: Scene) -> list[Charge]:
    return [charge for charge in scene.charges if charge.metered][-1:]


def _altered(details: Details, charge: Charge, **fields: Any) -> Distortion:
    return each_segment(
        details, lambda s: s._replace(**fields), lambda s: s.key == charge.segment.key
    )


def _both_quantities(effect: Effect) -> Details:
    right, billed = (effect.on_item(bill, Role.METERED) for bill in (effect.before, effect.after))
    return {
        "plan": (right or billed)[0].plan.name,
        "right_units": quantity_text(sum(charge.seats for charge in right)),
        "billed_units": quantity_text(sum(charge.seats for charge in billed)),
    }


def _counted_again(scene: Scene) -> Iterator[Distortion]:
    for charge in _metered(scene):
        if charge.metered and charge.metered.repeats:
            yield under_rules({}, **_REPEATS_COUNT)
        if not charge.seats or charge.plan.aggregation != Aggregation.SUM:
            continue
        stated = [line.quantity for line in scene.lines if line.kind == LineKind.USAGE]
        ratios = {Fraction(q, charge.seats) for q in (*stated, sum(filter(None, stated))) if q}
        for times in range(2, MAX_TIMES + 1):
            if times in ratios or times == 2 or (times == 3 and None in stated):
                details = {WORDING: "all", "times": str(times)}
                yield _altered(details, charge, quantity=times * charge.seats)


USAGE_COUNTED_TWICE = Cause(
    "usage_counted_twice",
    "Usage counted twice",
    proof="counting repeated events of {plan} ({billed_units} units, not {right_units})",
    explanation=translatable(
        "We counted some of your {plan} usage more than once, and billed {billed_units} units "
        "instead of {right_units}."
    ),
    suspect=_counted_again,
    describe=_both_quantities,
    convention=_REPEATS_COUNT,
    wordings={
        "all": Wording(
            "counting all usage of {plan} {times} times ({billed_units} units, not {right_units})",
            translatable(
                "We counted your {plan} usage {times} times, and billed {billed_units} units "
                "instead of {right_units}."
            ),
        )
    },
)


def _period_before_added(scene: Scene) -> Iterator[Distortion]:
    earlier = [segment for segment in scene.earlier if segment.role == Role.METERED]
    for charge in _metered(scene) if earlier else ():
        yield _altered({}, charge, window=(earlier[-1].window[0], charge.segment.window[1]))


USAGE_BILLED_AGAIN = Cause(
    "usage_billed_again",
    "Earlier usage billed again",
    proof="adding the period before to {plan} ({billed_units} units, not {right_units})",
    explanation=translatable(
        "We added the {plan} usage of the period before, and billed {billed_units} units instead "
        "of {right_units}."
    ),
    suspect=_period_before_added,
    describe=_both_quantities,
)


def _cut_in_utc(scene: Scene) -> Iterator[Distortion]:
    if _metered(scene) and not scene.contract.counts_seconds:
        zone = scene.contract.customer.profile_on(scene.day).timezone
        yield under_rules({"zone": zone.rpartition("/")[2].replace("_", " ")}, **_IN_UTC)


USAGE_WRONG_PERIOD = Cause(
    "usage_wrong_period",
    "Usage cut in UTC",
    proof="cutting the period of {plan} in UTC ({billed_units} units, not {right_units})",
    explanation=translatable(
        "We began and ended the period for {plan} in UTC instead of your time zone ({zone}), and "
        "billed {billed_units} units instead of {right_units}."
    ),
    suspect=_cut_in_utc,
    describe=_both_quantities,
    moves_money=True,
    convention=_IN_UTC,
)


def _summed_instead(scene: Scene) -> Iterator[Distortion]:
    for charge in _metered(scene):
        if charge.plan.aggregation in (Aggregation.MAX, Aggregation.LAST):
            summed = charge.plan._replace(aggregation=Aggregation.SUM)
            yield _altered({WORDING: charge.plan.aggregation}, charge, plan=summed)


WRONG_AGGREGATION = Cause(
    "wrong_aggregation",
    "Readings summed",
    proof="summing the readings of {plan} to {billed_units} instead of taking the largest",
    explanation=translatable(
        "We added up your {plan} readings to {billed_units}, but only the largest counts, which "
        "was {right_units}."
    ),
    suspect=_summed_instead,
    describe=_both_quantities,
    wordings={
        Aggregation.LAST: Wording(
            "summing the readings of {plan} to {billed_units} instead of taking the latest",
            translatable(
                "We added up your {plan} readings to {billed_units}, but only the latest counts, "
                "which was {right_units}."
            ),
        )
    },
)


def _left_out(scene: Scene) -> Iterator[Distortion]:
    if _metered(scene):
        yield each_segment({}, lambda _: None, lambda segment: segment.role == Role.METERED)


USAGE_NOT_BILLED = Cause(
    "usage_not_billed",
    "Usage not billed",
    proof="leaving out {right_units} units of {plan}",
    explanation=translatable("Your {plan} usage is not on this invoice."),
    suspect=_left_out,
    describe=_both_quantities,
)
