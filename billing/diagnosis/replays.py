"""Runs the engine on distorted input, within a budget of work."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from billing.diagnosis.cause import Cause
from billing.diagnosis.scene import Distortion, Scene
from billing.engine.cases import Case
from billing.engine.charges import Charge
from billing.engine.due import Due
from billing.engine.lines import Pairing
from billing.engine.records import BilledLine, LineKind
from billing.engine.segments import CHANGE_ROLES, Segment
from billing.engine.totals import Bill, total_up

# In segments walked or priced for one invoice. It comes to a second or two.
BUDGET = 100_000


class OutOfBudgetError(Exception):
    pass


class Pick(NamedTuple):
    """One cause, striking in one way and place."""

    cause: Cause
    scene: Scene
    distortion: Distortion


class Replays:
    """For one account. A fault that lasts is replayed once for all of its invoices."""

    def __init__(self) -> None:
        self._dues: dict[tuple[object, ...], Due] = {}
        self._left = BUDGET

    def begin(self) -> None:
        self._left = BUDGET

    def spend(self, work: int) -> None:
        self._left -= work + 1
        if self._left < 0:
            raise OutOfBudgetError

    def charges(self, scene: Scene, picks: Sequence[Pick]) -> list[Charge]:
        """What the scene's invoice would hold for its item."""
        due = self._due(scene.due, [pick.distortion for pick in picks if pick.distortion.contract])
        segments = [c.segment for c in scene.charges] if due is scene.due else _held(scene, due)
        for pick in picks:
            if distort := pick.distortion.segments:
                segments = distort(segments)
        self.spend(len(segments) + len(scene.lines))
        return [due.price(segment) for segment in segments]

    def all_charges(self, case: Case, picks: Sequence[Pick]) -> list[Charge]:
        charges = list(case.expected.charges)
        by_scene = defaultdict(list)
        for pick in picks:
            if not pick.scene.is_whole:
                by_scene[id(pick.scene)].append(pick)
        for its_picks in by_scene.values():
            scene = its_picks[0].scene
            charges = [c for c in charges if not any(c is own for own in scene.charges)]
            charges += self.charges(scene, its_picks)
        return sorted(charges, key=lambda charge: charge.role not in CHANGE_ROLES)

    def bill(self, case: Case, charges: Sequence[Charge], picks: Sequence[Pick]) -> Bill:
        basis = case.basis
        for pick in picks:
            if distort := pick.distortion.basis:
                basis = distort(basis)
        self.spend(len(charges))
        return total_up(charges, basis)

    def _due(self, right: Due, distortions: Sequence[Distortion]) -> Due:
        if not distortions:
            return right
        key = (right, frozenset(distortion.replay_key for distortion in distortions))
        if key not in self._dues:
            contract = right.contract
            for distortion in distortions:
                assert distortion.contract
                contract = distortion.contract(contract)
            self.spend(len(contract.events) + sum(map(len, right.calendar.segments.values())))
            self._dues[key] = Due(contract, right.until)
        return self._dues[key]


def _held(scene: Scene, replayed: Due) -> list[Segment]:
    """The replay's segments for this invoice's days, less those that another invoice holds."""
    subscription_id = scene.contract.subscription.id
    days = [day for id_, day in scene.case.holding.days if id_ == subscription_id]
    own = {charge.segment.key: charge for charge in scene.charges}
    elsewhere = {s.key for day in days for s in scene.due.segments_on(day)} - own.keys()
    segments = [
        own[s.key].segment if s.key in own and own[s.key].is_unmetered else s
        for day in days
        for s in replayed.segments_on(day)
        if s.item_id == scene.item_id and s.key not in elsewhere
    ]
    return segments + [c.segment for c in scene.charges if c.segment.due_date not in days]


def scenes_of(case: Case, pairing: Pairing) -> Iterator[Scene]:
    """One for each item that lacks a line, or that a loose line could be for."""
    free = [line for line in case.holding.lines if not line.amount]
    for subscription_id, due in case.dues.items():
        contract = due.contract
        plans: dict[str | None, set[str]] = defaultdict(set, {None: set()})
        for event in contract.events:
            if event.plan_id:
                plans[contract.item_of(event)].add(event.plan_id)
        for item_id, plan_ids in plans.items():
            item = (subscription_id, item_id)
            charges = [c for c in case.expected.charges if c.segment[:2] == item]
            paired = [n for cs, lines in pairing.pairs if cs[0].segment[:2] == item for n in lines]
            loose, unpaid = (
                [line for line in lines if _may_be_for(line, subscription_id, plan_ids)]
                for lines in (pairing.loose_lines, free)
            )
            if loose or any(charge in pairing.loose_charges for charge in charges):
                yield Scene(case, due, item_id, charges, [*paired, *loose, *unpaid])


def _may_be_for(line: BilledLine, subscription_id: str, plan_ids: set[str]) -> bool:
    """An item without plans stands for the one-off charges."""
    if line.subscription_id != subscription_id or (line.kind == LineKind.ONE_OFF) == bool(plan_ids):
        return False
    return not plan_ids or not line.plan_id or line.plan_id in plan_ids
