"""Reads a follow-up, fetches what its answers need, and asks the model about whatever is left."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date

from pydantic import BaseModel

from agent import evidence
from agent.contract import Brief, Examined, HandledAsk, Handover, NoteState, Request
from agent.evidence import Evidence
from agent.follow_ups import answers
from agent.follow_ups.questions import QUESTIONS, Asked, questions_in
from agent.grounding import Facts
from agent.intake import Reading, read_message
from agent.intake.locate import locate
from agent.llm import writing
from agent.llm.chat import Model
from agent.nodes import all_invoices, local_today
from agent.tools import results
from agent.tools.calls import ToolFailedError, Tools
from agent.write_up import LANGUAGES
from agent.write_up.reply import letter
from agent.write_up.voice import Voice
from billing.diagnosis.recomputation import Recomputation
from billing.sentences import translatable as _

MAX_PLANS = 4
Answer = Callable[[Voice], Iterable[str]]


class Standing(BaseModel):
    """The dispute as it is now."""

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


async def answer_follow_up(
    request: Request, standing: Standing, tools: Tools, model: Model | None
) -> Answered:
    id_ = request.customer_id
    customer = (await tools.call(results.CustomerRecord, "get_customer", customer_id=id_)).result
    plans = (await tools.call(results.Plans, "list_plans", customer_id=id_)).result.plans
    today = local_today(request, customer)
    reading = read_message(request.message, today)
    asked = questions_in(reading.text, plans)
    # A few words say too little about the language, so the dispute's holds.
    is_telling = len(reading.text) > 15 or not reading.text.isascii()
    language = reading.language if is_telling and not reading.language_is_a_guess else ""
    language = language or standing.brief.language

    desk = _Desk(tools, standing, customer, plans, reading, asked, today, list(standing.evidence))
    paragraphs = await desk.paragraphs(asked.questions, language)
    # Only a person can look into something that the customer says was agreed.
    has_claim = bool(reading.claims) and "plan_price" not in asked.questions
    is_open = asked.has_more or desk.is_stuck or has_claim
    if model and not has_claim and (asked.has_more or language not in LANGUAGES):
        known = [standing.reply, *await desk.paragraphs(list(QUESTIONS), language)]
        facts = Facts(
            standing.brief,
            standing.notes,
            desk.evidence,
            "\n\n".join(known),
            request.message,
            language,
            states_verdict=False,
        )
        if written := (await writing.answer(model, facts)).text:
            return desk.answered(written.reply, needs_person=written.needs_person)

    voice = desk.voice(language)
    if is_open:
        paragraphs.append(voice.say(_("We have passed your question on to a colleague.")))
    paragraphs = paragraphs or [voice.say(_("Thank you for your message."))]
    return desk.answered(letter(voice, paragraphs), needs_person=is_open)


@dataclass
class _Desk:
    """Gathers evidence first and words it afterwards, since a voice states only what is proven."""

    tools: Tools
    standing: Standing
    customer: results.CustomerRecord
    plans: Sequence[results.PlanRecord]
    reading: Reading
    asked: Asked
    today: date
    evidence: list[Evidence]
    is_stuck: bool = False
    _gathered: dict[str, Answer] = field(default_factory=dict)

    def voice(self, language: str) -> Voice:
        return Voice(language, self.customer.currency, self.evidence)

    def answered(self, reply: str, *, needs_person: bool) -> Answered:
        return Answered(
            reply=reply,
            questions=self.asked.questions,
            evidence=self.evidence,
            needs_person=needs_person,
        )

    async def paragraphs(self, questions: Sequence[str], language: str) -> list[str]:
        for question in questions:
            if question not in self._gathered:
                try:
                    self._gathered[question] = await getattr(self, f"_{question}")()
                except ToolFailedError:
                    self._gathered[question], self.is_stuck = lambda voice: (), True
        voice = self.voice(language)
        return list(dict.fromkeys(p for name in questions for p in self._gathered[name](voice)))

    def _learn(self, facts: Iterable[Evidence]) -> None:
        self.evidence = evidence.numbered(self.evidence, facts)

    async def _credit_status(self) -> Answer:
        return lambda voice: [
            answers.credit_status(voice, self.standing.brief, self.standing.notes)
        ]

    async def _refund_route(self) -> Answer:
        return lambda voice: [answers.refund_route(voice, self.standing.brief, self.standing.notes)]

    async def _breakdown(self) -> Answer:
        brief = self.standing.brief
        listed = await all_invoices(self.tools, self.customer.id)
        location = locate(self.reading, [each.summary for each in listed.values()])
        ids = location.asked if location.clue != "none" else brief.asked or brief.invoice_ids
        if not (id_ := next(iter(ids or location.asked), None)):
            raise ToolFailedError("no_invoice", "The customer has no invoices.")
        call = await self.tools.call(Recomputation, "recompute_invoice", invoice_id=id_)
        self._learn([*evidence.from_recomputation(call), *evidence.billed_by_kind(call)])
        examined = Examined(summary=listed[id_].summary, result=call.result)
        return lambda voice: answers.invoice_breakdown(voice, examined)

    async def _next_payment(self) -> Answer:
        quotes = [
            await self._quote("preview_next_invoice", subscription_id=id_)
            for id_ in self.customer.subscription_ids
        ]
        self.is_stuck |= not quotes
        return lambda voice: answers.next_payments(voice, quotes)

    async def _plan_price(self) -> Answer:
        brief = self.standing.brief
        disputed = [brief.invoices[id_].summary.subscription_id for id_ in brief.asked]
        subscription_id = next(filter(None, [*disputed, *self.customer.subscription_ids]), "")
        listed = sorted(self.plans, key=lambda plan: (plan.interval != "month", plan.interval))
        plans = [
            plan
            for plan in self.asked.plans or listed
            if not plan.meter and plan.model != "commitment"
        ][:MAX_PLANS]
        if not plans:
            raise ToolFailedError("not_priceable", "What such a plan costs depends on the usage.")
        quotes = [
            await self._quote(
                "price_plan", subscription_id=subscription_id, plan_id=p.id, seats=self.asked.seats
            )
            for p in plans
        ]

        def answer(voice: Voice) -> Iterable[str]:
            if not self.asked.plans:
                yield voice.say(_("We can quote only plans on our price list, such as these."))
            yield from map(answers.plan_price, [voice] * len(plans), plans, quotes)

        return answer

    async def _quote(self, tool: str, **arguments: object) -> results.Quote:
        call = await self.tools.call(
            results.Quote, tool, after_date=self.today.isoformat(), **arguments
        )
        self._learn(evidence.from_quote(call))
        return call.result
