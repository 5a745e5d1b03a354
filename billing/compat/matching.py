"""`billing.diagnosis.matching`, over the reconciliation of the whole account."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from billing.compat.case import Case, as_released
from billing.compat.replay import Replay
from billing.engine.account import Rebilled, rebill
from billing.engine.records import CARRIED_KINDS, DERIVED_KINDS, Account, Invoice


class Match(NamedTuple):
    """Without a case or an obstacle, the invoice only carries lines beside the regular one."""

    invoice: Invoice
    case: Case | None = None
    obstacle: str = ""
    duplicate_of: Invoice | None = None


def rebilled(replay: Replay, invoices: Sequence[Invoice]) -> Rebilled:
    account = Account(replay.customer, {replay.subscription.id: replay.subscription}, invoices)
    return rebill(account, replay.catalogue, invoices, policy=replay.policy)


def match_invoices(replay: Replay, invoices: Sequence[Invoice]) -> Iterator[Match]:
    """`invoices` are the subscription's live ones, the earliest issued first."""
    reconciliation, cases = rebilled(replay, invoices)
    for holding in reconciliation.holdings:
        invoice, case = holding.invoice, cases.get(holding.invoice.id)
        released = case and as_released(case)
        if released and (holding.charges or released.slot.period.start == invoice.period_start):
            yield Match(invoice, released, "", holding.copy_of.invoice if holding.copy_of else None)
        else:
            obstacle = "its dates are not one of the subscription's billing periods"
            yield unmatched(invoice, holding.obstacle or obstacle)


def unmatched(invoice: Invoice, obstacle: str) -> Match:
    is_empty = not invoice.total and not any(line.amount for line in invoice.lines)
    only_carries = invoice.has_line(CARRIED_KINDS) and not invoice.has_line(DERIVED_KINDS)
    return Match(invoice, obstacle="" if is_empty or only_carries else obstacle)
