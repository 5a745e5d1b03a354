"""What will be billed next, and what another plan would cost."""

from collections.abc import Iterator, Sequence

from agent.contract import PlanQuote
from agent.tools.results import PlanRecord, Quote
from agent.write_up.lines import breakdown
from agent.write_up.writer import Writer
from billing.engine.quotes import Hold
from billing.sentences import translatable as _

_PER_PERIOD = {
    "month": _("{plan} would cost {total_amount} a month:"),
    "year": _("{plan} would cost {total_amount} a year:"),
}
_PER_OTHER_PERIOD = _("{plan} would cost {total_amount} for each of its billing periods:")
_NO_FEE = {
    Hold.CANCEL: _("Your subscription is cancelled, so no further fee is due."),
    Hold.PAUSE: _("Your subscription is paused, so no fee is due for your next billing period."),
}


def next_bills(writer: Writer, quotes: Sequence[Quote]) -> Iterator[str]:
    due = sorted((quote for quote in quotes if quote.lines), key=lambda quote: quote.start_date)
    for quote in due:
        heading = writer.say(
            _("If nothing changes, your invoice of {start_date} will come to {total_amount}:"),
            start_date=quote.start_date,
            total_amount=quote.total,
        )
        yield "\n".join([heading, *breakdown(writer, quote.lines, quote.total)])
    if quotes and not due:
        holds = (hold for hold in _NO_FEE if all(hold in each.no_fee_because for each in quotes))
        no_fee = _("No fee is due for your next billing period.")
        yield writer.say(next((_NO_FEE[hold] for hold in holds), no_fee))
    if any(quote.bills_usage or quote.usage_so_far for quote in quotes):
        yield writer.say(_("Any usage charges would come on top."))


def plan_prices(writer: Writer, quotes: Sequence[PlanQuote]) -> Iterator[str]:
    yield from (plan_price(writer, each.plan, each.quote) for each in quotes if each.is_asked)
    if others := [each for each in quotes if not each.is_asked]:
        yield writer.say(_("These are the other plans on our price list."))
        yield from (plan_price(writer, each.plan, each.quote) for each in others)


def plan_price(writer: Writer, plan: PlanRecord, quote: Quote) -> str:
    sentence = _PER_PERIOD.get(plan.interval if plan.interval_count == 1 else "", _PER_OTHER_PERIOD)
    heading = writer.say(sentence, plan=plan.name, total_amount=quote.total)
    return "\n".join([heading, *breakdown(writer, quote.lines, quote.total)])
