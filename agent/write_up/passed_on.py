"""Tells the customer what a person now has. It repeats none of their words or figures."""

from collections.abc import Iterator, Sequence

from agent.contract import Handover
from agent.intake import AskKind
from agent.write_up.writer import Writer
from billing.sentences import translatable as _

_PASSED_ON: dict[str, str] = {
    AskKind.NEXT_BILL: _("We have passed on your question about what you would pay."),
    AskKind.PAYMENT_STATUS: _("We have passed on your question about a payment or credit."),
    AskKind.UNRECORDED_AGREEMENT: _(
        "We could not match what you describe with our records, so we have passed it on."
    ),
    AskKind.GOODWILL: _(
        "We have passed on your request for a refund or reduction. It has not been decided yet."
    ),
    AskKind.SERVICE_CREDIT: _(
        "We have passed on what you tell us about the service, with your request for a credit. "
        "It has not been decided yet."
    ),
    AskKind.PAYMENT_NOT_ON_RECORD: _(
        "We could not match the payment that you mention with our records, so we have asked for "
        "it to be traced."
    ),
    AskKind.UNWANTED_SUBSCRIPTION: _(
        "We have passed on that you do not recognise this subscription."
    ),
    AskKind.INVOICE_CHANGE: _("We have passed on your request about your invoice documents."),
    AskKind.ACCOUNT_CHANGE: _(
        "We have passed on the change that you ask for. It has not been made yet."
    ),
}
UNREAD = (AskKind.NOT_BILLING, AskKind.UNCLEAR)


def is_unread(handover: Handover) -> bool:
    """Naming a request that the customer may not have made would be untrue."""
    return handover.kind in UNREAD or not handover.is_sure


def by_kind(writer: Writer, handovers: Sequence[Handover]) -> Iterator[str]:
    kinds = dict.fromkeys(handover.kind for handover in handovers if handover.is_sure)
    return (writer.say(_PASSED_ON[kind]) for kind in kinds if kind in _PASSED_ON)


def who_answers(writer: Writer, invoice_numbers: Sequence[str]) -> str:
    if not invoice_numbers:
        return writer.say(_("A colleague is looking into it and will write to you."))
    sentence = _("A colleague is taking a closer look at {invoices} and will write to you.")
    return writer.say(sentence, invoices=writer.listed(invoice_numbers))
