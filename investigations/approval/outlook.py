"""What approving a draft would meet, by the books as they are now. It changes nothing."""

from typing import NamedTuple

from billing.credit_notes import drafting, issuing
from billing.diagnosis.remedies import warnings
from billing.errors import RefusedError
from billing.ledger.books import CheckedAccount
from billing.models import CreditNote, User
from investigations.approval import controls, payouts


class Outlook(NamedTuple):
    at_stake: int
    is_stale: bool
    warnings: list[str]
    obstacle: RefusedError | None


def of(note: CreditNote, user: User, account: CheckedAccount) -> Outlook:
    at_stake, check = controls.amount_at_stake(note), account.checks.get(note.invoice.external_id)
    is_stale, obstacle = not drafting.is_current(note, account), None
    try:
        controls.require_may_approve(note, user, at_stake)
        if check and not is_stale:
            if check.balance.open_chargeback:
                raise RefusedError("open_chargeback", "A chargeback is open on this invoice.")
            issuing.require_issuable(note, as_record=bool(payouts.provider_for(note)))
    except RefusedError as error:
        obstacle = error
    found = list(warnings(check, account.checks.values())) if check else []
    return Outlook(at_stake, is_stale, found, obstacle)
