"""Part of a period was charged or credited wrongly."""

from collections.abc import Iterator
from dataclasses import replace

from billing.diagnosis.cause import WORDING, Cause, Wording
from billing.diagnosis.scene import Distortion, Effect, Scene, each_segment, under_rules
from billing.engine.contract import ITEM_CHANGES, Contract
from billing.engine.policy import MonthLength, PartPeriods, UnusedTime, Zone
from billing.engine.segments import Role, Segment
from billing.sentences import Details, translatable

_OVER_THIRTY = {"month_length": MonthLength.ACTUAL_OVER_THIRTY}
_IN_UTC = {"change_zone": Zone.UTC}
AFTER_CANCELLING = "after_cancelling"


def _thirty_days(scene: Scene) -> Iterator[Distortion]:
    part = next((charge for charge in scene.charges if charge.share), None)
    recent = any(map(scene.is_recent, scene.steps(ITEM_CHANGES)))
    segment = part.segment if part else scene.earlier[-1] if scene.earlier and recent else None
    if segment and (months := segment.plan.length[0]) and not scene.contract.counts_seconds:
        details = {"days": str(segment.period.full_days)}
        if months > 1:
            details |= {WORDING: "several_months", "assumed": str(30 * months)}
        yield under_rules(details, **_OVER_THIRTY)


PRORATION_WRONG_DAYS = Cause(
    "proration_wrong_days",
    "Prorated over 30 days",
    proof="dividing by 30 days instead of the period's {days}",
    explanation=translatable(
        "We worked out the part-period charges over 30 days, but that period had {days}."
    ),
    suspect=_thirty_days,
    convention=_OVER_THIRTY,
    wordings={
        "several_months": Wording(
            "dividing by {assumed} days instead of the period's {days}",
            translatable(
                "We worked out the part-period charges over {assumed} days, but that period had "
                "{days}."
            ),
        )
    },
)


def _no_unused_time(scene: Scene) -> Iterator[Distortion]:
    if scene.with_role(Role.UNUSED_TIME) or any(map(scene.is_recent, scene.steps(ITEM_CHANGES))):
        yield each_segment({}, lambda _: None, lambda segment: segment.role == Role.UNUSED_TIME)


def _unused_time(effect: Effect) -> Details:
    credits = effect.on_item(effect.before, Role.UNUSED_TIME)
    return {"unused_amount": effect.scene.money(-sum(charge.amount for charge in credits))}


PRORATION_MISSING_CREDIT = Cause(
    "proration_missing_credit",
    "Unused time not credited",
    proof="leaving out the {unused_amount} credit for unused time",
    explanation=translatable(
        "When your subscription changed, we did not deduct the {unused_amount} that you had "
        "already been billed for the rest of that period."
    ),
    suspect=_no_unused_time,
    describe=_unused_time,
    convention={"unused_time": UnusedTime.NOT_CREDITED},
    wordings={
        AFTER_CANCELLING: Wording(
            "never issuing the credit of {unused_amount} that was due on {due_date}",
            translatable(
                "The rest of that period was unused from {due_date}, but we never credited the "
                "{unused_amount} that was due for it."
            ),
        )
    },
)


def _utc_dates(scene: Scene) -> Iterator[Distortion]:
    recent = filter(scene.is_recent, scene.steps(ITEM_CHANGES))
    steps = [step for step in recent if step.event.effective_at.date() != step.day]
    if not steps:
        return
    billed_from = {line.period_start for line in scene.lines}
    step = next((s for s in steps if s.event.effective_at.date() in billed_from), steps[-1])
    zone = scene.contract.customer.profile_on(step.day).timezone
    details = {
        "change": step.event.type.replace("quantity_", "seat ").replace("_item", " of an item"),
        "utc_date": step.event.effective_at.date().isoformat(),
        "local_date": step.day.isoformat(),
        "zone": zone.rpartition("/")[2].replace("_", " "),
    }
    yield under_rules(details, **_IN_UTC)

    # In UTC a change may fall on a renewal day, and may then be billed in either way.
    ids = frozenset(each.event.id for each in steps)

    def other_way(contract: Contract) -> Contract:
        policy = replace(contract.policy, change_zone=Zone.UTC)
        return replace(contract, policy=policy, readings=contract.readings ^ ids)

    yield Distortion(details, contract=other_way, replay_key=(Zone.UTC, ids))


TIMEZONE_CHANGE_DATE = Cause(
    "timezone_change_date",
    "Change dated in UTC",
    proof="dating the {change} {utc_date} (UTC) instead of {local_date} ({zone})",
    explanation=translatable(
        "You changed your subscription on {local_date} in your time zone ({zone}), but we "
        "counted the change from {utc_date}."
    ),
    suspect=_utc_dates,
    moves_money=True,
    convention=_IN_UTC,
)


def _as_whole(segment: Segment) -> Segment:
    share = segment.share
    return segment._replace(share=share._replace(used=share.length)) if share else segment


def _whole_periods(scene: Scene) -> Iterator[Distortion]:
    parts = scene.with_role(Role.FIRST_PERIOD, Role.REMAINING_TIME, Role.USED_TIME)
    if parts:
        details = {"plan": parts[0].plan.name, "start_date": parts[0].start_date.isoformat()}
        yield each_segment(details, _as_whole, lambda segment: segment.role != Role.UNUSED_TIME)
        if scene.with_role(Role.UNUSED_TIME):
            yield each_segment(details, _as_whole)


PRORATION_SKIPPED = Cause(
    "proration_skipped",
    "Whole period for a part",
    proof="charging a whole period of {plan} for the part from {start_date}",
    explanation=translatable(
        "We charged a whole period of {plan}, although only the part from {start_date} was due."
    ),
    suspect=_whole_periods,
    convention={"part_periods": PartPeriods.WHOLE},
)
