"""What is paid, and what is open."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from agent import credits
from agent.contract import Brief, NoteState
from agent.evidence import total_of
from agent.tools.results import InvoiceBalance
from agent.write_up import decisions
from agent.write_up.writer import Writer
from billing.diagnosis.reasons import REASONS
from billing.sentences import translatable as _


def payment_status(writer: Writer, brief: Brief, notes: Sequence[NoteState]) -> Iterator[str]:
    balances, still_open = brief.answers.balances, credits.open_amounts(brief, notes)
    asked = [id_ for id_ in brief.asked if id_ in balances]
    for id_ in asked:
        yield writer.join(_invoice(writer, balances[id_], still_open.get(id_), notes))

    details = {"as_of_date": brief.answers.as_of, "open_amount": total_of(still_open.values())}
    if not still_open:
        yield writer.say(_("As of {as_of_date}, nothing is open on your account."), **details)
    elif len(still_open) == 1 and set(still_open) <= set(asked):
        yield writer.say(_("As of {as_of_date}, nothing else is open on your account."), **details)
    else:
        heading = _("As of {as_of_date}, {open_amount} is open on your account:")
        line = _("Invoice {invoice} of {issue_date}: {open_amount}")
        listed = (
            f"- {_about(writer, line, balances[id_], open_amount=still_open[id_])}"
            for id_ in sorted(still_open, key=lambda id_: balances[id_].issue_date)
        )
        yield "\n".join([writer.say(heading, **details), *listed])


def _about(writer: Writer, sentence: str, balance: InvoiceBalance, **more: object) -> str:
    return writer.say(
        sentence,
        invoice=balance.number,
        issue_date=balance.issue_date,
        billed_amount=balance.total,
        **more,
    )


def _invoice(
    writer: Writer, balance: InvoiceBalance, open_amount: str | None, notes: Sequence[NoteState]
) -> Iterator[str]:
    if balance.is_withdrawn:
        sentence = _("Invoice {invoice} was withdrawn and no longer counts.")
    elif open_amount == balance.total:
        sentence = _("Invoice {invoice} of {issue_date} for {billed_amount} is still open.")
    elif open_amount:
        sentence = _(
            "Invoice {invoice} of {issue_date} came to {billed_amount}, of which {open_amount} is "
            "still open."
        )
    elif balance.due is None and Decimal(balance.total) > 0:
        sentence = _("Invoice {invoice} of {issue_date} for {billed_amount} is paid.")
    else:
        sentence = _("Nothing is left to pay on invoice {invoice} of {issue_date}.")
    yield _about(writer, sentence, balance, open_amount=open_amount)
    if Decimal(balance.from_balance):
        sentence = REASONS["balance_applied"].explanation
        yield writer.say(sentence, applied_amount=balance.from_balance)

    # A card may be tried every day for weeks.
    last_failure = next((each for each in reversed(balance.payments) if each.has_failed), None)
    for payment in balance.payments:
        if not payment.has_failed and payment.payment_date:
            sentence = _("We received {paid_amount} on {payment_date}.")
        elif not payment.has_failed:
            sentence = _("We received {paid_amount}.")
        elif payment is last_failure and payment.payment_date:
            sentence = _("An attempt to collect {paid_amount} on {payment_date} failed.")
        else:
            continue
        yield writer.say(sentence, paid_amount=payment.amount, payment_date=payment.payment_date)
    yield from decisions.given_back(writer, balance, notes)
