"""`billing.diagnosis.case`."""

from dataclasses import dataclass
from datetime import timedelta

from billing.compat.bill import Bill
from billing.compat.history import Step
from billing.compat.replay import ChangeWindow, Replay, Slot
from billing.engine import cases
from billing.engine.periods import Period
from billing.engine.records import PRORATED_CHANGES, BilledLine, Invoice, LineKind, Profile
from billing.money import Exact, price_text


@dataclass(frozen=True, slots=True)
class Case:
    """One invoice, what it should have been, and the means to bill it again differently."""

    invoice: Invoice
    replay: Replay
    slot: Slot
    expected: Bill

    @property
    def profile(self) -> Profile:
        return self.replay.customer.profile_on(self.slot.period.start)

    @property
    def billed_fees(self) -> list[BilledLine]:
        return [line for line in self.invoice.lines if line.kind == LineKind.RECURRING]

    @property
    def billed_tax_codes(self) -> set[str]:
        lines = self.invoice.lines
        return {line.tax_code for line in lines if line.kind == LineKind.TAX and line.tax_code}

    def money(self, minor: Exact) -> str:
        return price_text(minor, self.invoice.currency)

    def changes_so_far(self) -> list[Step]:
        """Plan and seat changes that could show on this invoice, in any time zone."""
        last_day = self.slot.window.day if self.slot.window else self.slot.period.start
        steps = self.replay.history().term_steps
        return [s for s in steps if s.event.type in PRORATED_CHANGES and s.day <= last_day]

    def is_recent(self, step: Step) -> bool:
        period = self.replay.prorated_period(self.slot) or self.slot.period
        return step.day >= period.start - timedelta(days=1)


def as_released(case: cases.Case) -> Case:
    contract, day = case.contract, case.day
    replay = Replay(contract.catalogue, contract.customer, contract.subscription, contract.policy)
    cycle = next((c for c in reversed(replay.cycles()) if c.schedule.start_date <= day), replay)
    period = cycle.schedule.containing(day) or Period(day, day, day)
    window = None if period.start == day else ChangeWindow(day)
    slot = Slot(period, case.expected.carried, window, case.invoice)
    return Case(case.invoice, cycle, slot, case.expected)
