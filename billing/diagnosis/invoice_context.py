"""An invoice among the account's others."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from billing.diagnosis.check import InvoiceCheck
from billing.engine.charges import Charge
from billing.engine.contract import Step
from billing.engine.records import EventType
from billing.engine.segments import FEE_ROLES, Role, Segment
from billing.money import Exact, price_text


class InvoiceContext(NamedTuple):
    check: InvoiceCheck
    previous: InvoiceCheck | None  # The last renewal before this one of the same items.
    others: Sequence[InvoiceCheck]

    def money(self, minor: Exact) -> str:
        return price_text(minor, self.check.invoice.currency)

    def charges(self, *roles: Role) -> list[Charge]:
        return _charges(self.check, *roles)

    def pairs(self, *roles: Role) -> Iterator[tuple[Charge, Charge]]:
        """Each item's charge on the invoice before, and on this one."""
        old = {charge.segment[:2]: charge for charge in _charges(self.previous, *roles)}
        return ((old[c.segment[:2]], c) for c in self.charges(*roles) if c.segment[:2] in old)

    def fees(self) -> tuple[Charge, Charge] | None:
        return next(self.pairs(Role.FEE), None)

    def steps(self, charge: Charge, *types: EventType) -> list[Step]:
        assert self.check.case
        contract = self.check.case.dues[charge.segment.subscription_id].contract
        return [step for step in contract.steps if step.event.type in types]

    def segment_before(self, charge: Charge) -> Segment | None:
        """The item's last regular charge before this one, whether or not it was invoiced."""
        assert self.check.case
        segments = self.check.case.dues[charge.segment.subscription_id].segments
        own = (
            s for s in segments if s.item_id == charge.segment.item_id and s.role in REGULAR_ROLES
        )
        earlier = (segment for segment in own if segment.start_date < charge.start_date)
        return max(earlier, key=lambda segment: segment.start_date, default=None)


REGULAR_ROLES = (*FEE_ROLES, Role.METERED)


def _charges(check: InvoiceCheck | None, *roles: Role) -> list[Charge]:
    charges = check.expected.charges if check and check.expected else ()
    return [charge for charge in charges if charge.role in roles]


def context_of(check: InvoiceCheck, account: Iterable[InvoiceCheck]) -> InvoiceContext:
    others = [other for other in account if other is not check]
    case, items = check.case, {charge.segment[:2] for charge in _charges(check, *Role)}
    earlier = [
        (other.case.day, index)
        for index, other in enumerate(others)
        if case
        and other.case
        and other.is_sent
        and other.case.day < case.day
        and any(charge.segment[:2] in items for charge in _charges(other, *REGULAR_ROLES))
    ]
    previous = others[max(earlier)[1]] if earlier else None
    return InvoiceContext(check, previous, others)
