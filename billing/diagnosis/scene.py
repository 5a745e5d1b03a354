"""What a cause may look at, and how it says that a billing system may have gone wrong."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Any, NamedTuple

from billing.engine.cases import Case
from billing.engine.charges import Charge
from billing.engine.contract import Contract, Step
from billing.engine.due import Due
from billing.engine.records import BilledLine, Event, Plan
from billing.engine.segments import CHANGE_ROLES, Role, Segment
from billing.engine.totals import Basis, Bill
from billing.money import Exact, price_text
from billing.sentences import Details


class Distortion(NamedTuple):
    """A change to the input of one stage of the engine, which then works as it always does."""

    details: Details = {}
    contract: Callable[[Contract], Contract] | None = None
    replay_key: Hashable = None  # Equal for equal changes to a contract, so replays are shared.
    segments: Callable[[list[Segment]], list[Segment]] | None = None
    basis: Callable[[Basis], Basis] | None = None


@dataclass(frozen=True)
class Scene:
    """One item on one invoice, or with `is_whole`, the invoice's discount and tax."""

    case: Case
    due: Due
    item_id: str | None
    charges: Sequence[Charge]
    lines: Sequence[BilledLine]  # Those that could be its own.
    is_whole: bool = False

    @property
    def contract(self) -> Contract:
        return self.due.contract

    @cached_property
    def day(self) -> date:
        own = (day for id_, day in self.case.holding.days if id_ == self.contract.subscription.id)
        return max(own, default=self.case.day)

    @cached_property
    def earlier(self) -> list[Segment]:
        """The item's whole-period segments before this invoice, in order."""
        own = (s for s in self.due.segments if s.item_id == self.item_id and s.due_date < self.day)
        return sorted((s for s in own if s.role not in CHANGE_ROLES), key=lambda s: s.due_date)

    def steps(self, types: Iterable[str]) -> list[Step]:
        """The item's events that could show on this invoice, in any time zone."""
        wanted, last_day = set(types), self.day + timedelta(days=1)
        return [
            step
            for step in self.contract.steps
            if step.event.type in wanted
            and step.day <= last_day
            and self.contract.item_of(step.event) == self.item_id
        ]

    def is_recent(self, step: Step) -> bool:
        return not self.earlier or step.day >= self.earlier[-1].start_date - timedelta(days=1)

    def with_role(self, *roles: Role) -> list[Charge]:
        return [charge for charge in self.charges if charge.role in roles]

    def money(self, minor: Exact) -> str:
        return price_text(minor, self.case.invoice.currency)


class Effect(NamedTuple):
    """One proven distortion at work: the bill without it and with it."""

    scene: Scene
    before: Bill
    after: Bill

    def on_item(self, bill: Bill, *roles: Role) -> list[Charge]:
        item = (self.scene.contract.subscription.id, self.scene.item_id)
        return [c for c in bill.charges if c.role in roles and c.segment[:2] == item]


def under_rules(details: Details, **choices: Any) -> Distortion:
    """The billing system followed another policy."""
    return Distortion(
        details,
        contract=lambda contract: replace(contract, policy=replace(contract.policy, **choices)),
        replay_key=tuple(choices.items()),
    )


def with_events(
    details: Details, key: Hashable, seen_as: Callable[[Event], Event | None]
) -> Distortion:
    """The billing system saw the events differently, or with None, not at all."""

    def distort(contract: Contract) -> Contract:
        return replace(contract, events=list(filter(None, map(seen_as, contract.events))))

    return Distortion(details, contract=distort, replay_key=key)


def without_events(details: Details, steps: Iterable[Step]) -> Distortion:
    ids = frozenset(step.event.id for step in steps)
    return with_events(details, ids, lambda event: None if event.id in ids else event)


def each_segment(
    details: Details,
    change: Callable[[Segment], Segment | None],
    where: Callable[[Segment], bool] = lambda _: True,
) -> Distortion:
    def distort(segments: list[Segment]) -> list[Segment]:
        return list(filter(None, (change(each) if where(each) else each for each in segments)))

    return Distortion(details, segments=distort)


def on_other_plan(
    scene: Scene, details: Details, change: Callable[[Plan], Plan]
) -> list[Distortion]:
    """The item was priced by other rules: on its fee or usage alone, or on its prorations too."""

    def replanned(segment: Segment) -> Segment:
        return segment._replace(plan=change(segment.plan))

    variants = [each_segment(details, replanned)]
    if scene.with_role(*CHANGE_ROLES):
        variants.append(each_segment(details, replanned, lambda s: s.role not in CHANGE_ROLES))
    return variants
