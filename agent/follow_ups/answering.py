"""Answers a follow-up as a first message is answered, with the notes as they stand now."""

from collections.abc import Mapping

from pydantic import BaseModel

from agent import credits, evidence
from agent.asks.lookup import Lookup
from agent.asks.reading import read
from agent.contract import ABOUT_A_BILL, Brief, HandledAsk, Handover, Letterhead, NoteState, Request
from agent.evidence import Evidence
from agent.grounding import Facts
from agent.intake import Ask, AskKind, Reading
from agent.intake.locate import Location, locate
from agent.llm import writing
from agent.llm.chat import Model
from agent.nodes import all_invoices, examine_invoice, local_today
from agent.tools import results
from agent.tools.calls import Tools
from agent.verdict import explanations_of, is_right
from agent.write_up import LANGUAGES, follow_up_reply
from agent.write_up.passed_on import UNREAD

# The report's names for what was asked, each with its kind and details.
QUESTIONS = {
    "credit_status": (AskKind.PAYMENT_STATUS, ("credit",)),
    "refund_route": (AskKind.PAYMENT_STATUS, ("refund_route",)),
    "breakdown": (AskKind.EXPLAIN_BILL, ("", "breakdown", "change")),
    "next_payment": (AskKind.NEXT_BILL, ("",)),
    "plan_price": (AskKind.NEXT_BILL, ("plan_price",)),
}
_NAMES_NO_INVOICE = ("none", "question")


class DisputeSoFar(BaseModel):
    brief: Brief
    notes: list[NoteState]
    evidence: list[Evidence]
    reply: str


class Answered(BaseModel):
    reply: str
    questions: list[str]
    evidence: list[Evidence]  # The stored items first, under their numbers.
    needs_person: bool
    asks: list[HandledAsk] = []
    handovers: list[Handover] = []  # Why it needs a person.
    language: str = "en"


def questions_among(asks: list[Ask]) -> list[str]:
    return [
        name
        for name, (kind, details) in QUESTIONS.items()
        if any(ask.kind == kind and ask.detail in details for ask in asks)
    ]


async def answer(
    request: Request, dispute: DisputeSoFar, tools: Tools, model: Model | None
) -> Answered:
    id_, earlier = request.customer_id, dispute.brief
    customer = (await tools.call(results.CustomerRecord, "get_customer", customer_id=id_)).result
    today = local_today(request, customer)
    known_language = request.known_language or earlier.language
    request = request.model_copy(update={"known_language": known_language})
    reading = await read(request, today, model, is_first=False)
    listed = await all_invoices(tools, id_)
    invoices = {id_: each.summary for id_, each in listed.items()}
    location = _locate(reading, invoices, dispute)

    facts, fresh = [], {}
    if any(ask.kind in (*ABOUT_A_BILL, AskKind.UNRECORDED_AGREEMENT) for ask in reading.asks):
        for id_ in location.asked:
            fresh[id_], its = await examine_invoice(tools, listed[id_], as_billed=True)
            facts += its
    examined = earlier.invoices | fresh
    lookup = Lookup(tools, customer, reading, today, invoices, location, examined, earlier)
    found = await lookup.find()

    # While a person has the dispute, no invoice is called right.
    right = {i: e.result for i, e in fresh.items() if is_right(e.result) and not earlier.handovers}
    brief = earlier.model_copy(
        update={
            "language": reading.language,
            "letterhead": request.letterheads.get(reading.language, Letterhead()),
            "asks": found.asks,
            "answers": found.answers,
            "topics": reading.topics,
            "asked": location.asked,
            "unknown_references": location.unknown_references,
            "invoices": examined,
            "explanations": explanations_of(right, reading),
        }
    )
    facts += [*lookup.evidence, *credits.as_evidence(brief, dispute.notes, customer.id, None)]
    known = evidence.numbered(dispute.evidence, facts)
    answered = Answered(
        reply=follow_up_reply(brief, dispute.notes, known, found.handovers),
        questions=questions_among(reading.asks),
        evidence=known,
        needs_person=bool(found.handovers),
        asks=found.asks,
        handovers=found.handovers,
        language=reading.language,
    )
    if model:
        await _let_model_write(answered, model, brief, dispute, request.message)
    return answered


def _locate(
    reading: Reading, invoices: Mapping[str, results.InvoiceSummary], dispute: DisputeSoFar
) -> Location:
    """Where the message names no invoice, it means the one that the dispute is about."""
    location = locate(reading, list(invoices.values()))
    if location.clue not in _NAMES_NO_INVOICE:
        return location
    brief = dispute.brief
    credited = [note.invoice_id for note in credits.counting(dispute.notes) or dispute.notes]
    both = [id_ for id_ in credited if id_ in brief.asked]
    meant = [id_ for id_ in both or credited or brief.asked or brief.invoice_ids if id_ in invoices]
    return location.model_copy(update={"asked": meant[:1] or location.asked})


async def _let_model_write(
    answered: Answered, model: Model, brief: Brief, dispute: DisputeSoFar, message: str
) -> None:
    """It may answer what was not understood, or translate. It takes no hand-over away."""
    kinds = {handover.kind for handover in answered.handovers}
    if brief.language in LANGUAGES and not (kinds and kinds <= set(UNREAD)):
        return
    text = f"{dispute.reply}\n\n{answered.reply}"
    facts = Facts(
        brief, dispute.notes, answered.evidence, text, message, brief.language, states_verdict=False
    )
    if written := (await writing.answer(model, facts)).text:
        answered.reply = written.reply
        answered.needs_person |= written.needs_person
    elif brief.language not in LANGUAGES:
        answered.language = "en"
