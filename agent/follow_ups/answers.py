"""The five answers that need no model."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from agent.contract import Brief, Examined, NoteState
from agent.tools.results import PlanRecord, Quote
from agent.verdict import is_made_good
from agent.write_up.breakdown import as_billed, breakdown
from agent.write_up.reply import decision, under_review
from agent.write_up.voice import Voice
from billing.diagnosis.check import Verdict
from billing.diagnosis.remedies import REMEDIES
from billing.sentences import translatable as _

_ROUTES = {
    "refund": _("The {note_amount} goes back to the payment method that you used."),
    "balance": _("The {note_amount} is set against your next invoices."),
}
_PER_PERIOD = {
    "month": _("{plan} would cost {total_amount} a month:"),
    "year": _("{plan} would cost {total_amount} a year:"),
}
_PER_OTHER_PERIOD = _("{plan} would cost {total_amount} for each of its billing periods:")


def credit_status(voice: Voice, brief: Brief, notes: Sequence[NoteState]) -> str:
    sentences = []
    for note in notes:
        if note.status != "draft":
            sentences.append(decision(voice, note))
        if note.status == "issued" and note.is_settled:
            sentences.append(voice.say(_("Our finance team has carried it out.")))
        elif note.status == "issued":
            sentences.append(voice.say(_("Our finance team has yet to carry it out.")))
    if pending := [note for note in notes if note.status == "draft"]:
        sentences.append(under_review(voice, pending))
    return voice.join(sentences) or _no_credit(voice, brief)


def refund_route(voice: Voice, brief: Brief, notes: Sequence[NoteState]) -> str:
    sentences = [
        voice.say(
            _ROUTES.get(note.route) or REMEDIES[note.remedy].route,
            note_amount=note.amount,
            invoice=note.invoice_number,
        )
        for note in notes
        if note.status == "issued"
    ]
    if any(note.status == "draft" for note in notes):
        sentences.append(
            voice.say(
                _("We can tell you how it would reach you once our finance team has decided.")
            )
        )
    return voice.join(sentences) or _no_credit(voice, brief)


def _no_credit(voice: Voice, brief: Brief) -> str:
    if brief.handovers:
        return voice.say(_("No correction has been proposed so far. A colleague is still looking."))
    returned = [
        voice.say(
            _("{returned_amount} has already gone back to you on invoice {invoice}."),
            returned_amount=each.result.made_good,
            invoice=each.summary.number,
        )
        for each in brief.invoices.values()
        if is_made_good(each.result)
    ]
    return voice.join([*returned, voice.say(_("No credit is outstanding for this request."))])


def invoice_breakdown(voice: Voice, examined: Examined) -> Iterator[str]:
    """An undercharge or an unproven difference is not disclosed: those show only as billed."""
    result = examined.result
    heading = voice.say(
        _("Invoice {invoice} of {issue_date} is made up as follows:"),
        invoice=examined.summary.number,
        issue_date=examined.summary.issue_date,
    )
    worked = breakdown(voice, result.expected_lines, result.expected_total or "0")
    if result.expected_lines and result.expected_total == result.billed_total:
        yield "\n".join([heading, *worked])
        return
    yield "\n".join([heading, *as_billed(voice, result.by_kind, result.billed_total)])
    is_overcharged = result.verdict == Verdict.FAULTY and Decimal(result.difference or 0) > 0
    if is_overcharged and result.expected_lines:
        yield "\n".join([voice.say(_("The right amount is made up as follows:")), *worked])


def next_payments(voice: Voice, quotes: Sequence[Quote]) -> Iterator[str]:
    due = [quote for quote in quotes if quote.lines]
    for quote in due:
        heading = voice.say(
            _("If nothing changes, your invoice of {start_date} will come to {total_amount}:"),
            start_date=quote.start_date,
            total_amount=quote.total,
        )
        yield "\n".join([heading, *breakdown(voice, quote.lines, quote.total)])
    if quotes and not due:
        yield voice.say(_("No fee is due for your next billing period."))
    if due or any(quote.usage_so_far for quote in quotes):
        yield voice.say(_("Any usage charges would come on top."))


def plan_price(voice: Voice, plan: PlanRecord, quote: Quote) -> str:
    sentence = _PER_PERIOD.get(plan.interval if plan.interval_count == 1 else "", _PER_OTHER_PERIOD)
    heading = voice.say(sentence, plan=plan.name, total_amount=quote.total)
    return "\n".join([heading, *breakdown(voice, quote.lines, quote.total)])
