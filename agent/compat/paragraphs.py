"""The released functions that wrote part of a reply. They call their first argument `voice`."""

from collections.abc import Iterator, Sequence

from agent.contract import Brief, Examined, Letterhead, NoteState
from agent.tools.results import PlanRecord, Quote
from agent.write_up import decisions, invoices, reply
from agent.write_up import lines as _lines
from agent.write_up import quotes as _quotes
from agent.write_up.writer import Writer
from billing.diagnosis.check import Verdict
from billing.diagnosis.expected_lines import ExpectedLine
from billing.diagnosis.recomputation import KindComparison


def breakdown(voice: Writer, lines: list[ExpectedLine], total: str) -> Iterator[str]:
    return _lines.breakdown(voice, lines, total)


def as_billed(voice: Writer, kinds: list[KindComparison], total: str) -> Iterator[str]:
    return _lines.as_billed(voice, kinds, total)


def letter(voice: Writer, paragraphs: Sequence[str]) -> str:
    return reply.signed(voice, paragraphs, Letterhead())


def decision(voice: Writer, note: NoteState) -> str:
    return decisions.decision(voice, note)


def under_review(voice: Writer, notes: Sequence[NoteState]) -> str:
    return decisions.under_review(voice, notes)


def credit_status(voice: Writer, brief: Brief, notes: Sequence[NoteState]) -> str:
    return decisions.credit_status(voice, brief, notes)


def refund_route(voice: Writer, brief: Brief, notes: Sequence[NoteState]) -> str:
    return decisions.refund_route(voice, brief, notes)


def invoice_breakdown(voice: Writer, examined: Examined) -> Iterator[str]:
    is_proven = examined.result.verdict == Verdict.FAULTY
    return invoices.made_up_of(voice, examined, is_admitted=is_proven)


def next_payments(voice: Writer, quotes: Sequence[Quote]) -> Iterator[str]:
    return _quotes.next_bills(voice, quotes)


def plan_price(voice: Writer, plan: PlanRecord, quote: Quote) -> str:
    return _quotes.plan_price(voice, plan, quote)
