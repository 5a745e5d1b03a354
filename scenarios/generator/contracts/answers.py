"""The right answer to a story, from what was injected."""

from decimal import Decimal
from typing import Any

from scenarios.generator.contracts.ledger import Account

_MOVE_MONEY = {"timezone_change_date", "usage_wrong_period"}


def answer_to(account: Account) -> dict[str, Any]:
    story, twist = account.story, account.story.twist
    asked, causes = account.ids[story.asked], set(story.bugs)
    differences = {
        account.ids[key]: each for key in story.billed if (each := story.difference(key))
    }
    invoices = sorted(differences) or [asked]
    never_issued = sum(
        (b.total for key, b in story.right.items() if key not in story.billed), Decimal()
    )
    short = -sum((each for each in differences.values() if each < 0), Decimal())

    owed = {}
    for id_, difference in differences.items():
        netted = min(max(difference, Decimal()), short) if causes & _MOVE_MONEY else Decimal()
        short -= netted
        owed[id_, "credit"] = difference - netted
    if twist == "no_closing_invoice":
        causes, owed = {"proration_missing_credit"}, {(asked, "credit"): -never_issued}
    elif twist == "missing_invoice":
        causes, short = {twist}, never_issued
    elif twist == "overcollected":
        causes, owed = {twist}, {(asked, "payment_refund"): account.covered}
    elif twist == "paid_void_invoice":
        invoices = [account.void_id]
        causes, owed = (
            {twist},
            {(account.void_id, "payment_refund"): story.billed[story.asked].total},
        )

    is_for_a_person = twist == "credited_on_next"
    notes = [
        {"invoice_id": id_, "amount": str(amount), "remedy": remedy}
        for (id_, remedy), amount in owed.items()
        if amount > 0 and not is_for_a_person
    ]
    return {
        "kind": story.kind,
        "action": ["credit_note" if notes else "escalate" if is_for_a_person else "explain_only"],
        "root_causes": sorted(causes) or ["no_error"],
        "invoice_ids": invoices,
        "asked_invoice": asked,
        "credit_notes": notes,
        "undercharge": str(story.deal.rounded(short + 0)),
        **({"reason": story.reason} if story.reason else {}),
    }
