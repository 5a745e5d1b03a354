"""The released names of `agent.follow_ups`, over the reader that all messages now share."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from agent.asks.plans import named_in
from agent.contract import Request
from agent.follow_ups import answering
from agent.follow_ups.answering import QUESTIONS, Answered, DisputeSoFar, questions_among
from agent.intake import read_message
from agent.llm.chat import Model
from agent.tools.calls import Tools
from agent.tools.results import PlanRecord
from agent.write_up.writer import Writer

__all__ = ["QUESTIONS", "Answer", "Asked", "answer_follow_up", "questions_in"]

Answer = Callable[[Writer], Iterable[str]]


class Asked(NamedTuple):
    questions: list[str]
    plans: list[PlanRecord]
    seats: int | None
    has_more: bool


def questions_in(text: str, plans: Sequence[PlanRecord]) -> Asked:
    reading = read_message(text, datetime.now(UTC).date())
    return Asked(
        questions=questions_among(reading.asks),
        plans=named_in(text, plans),
        seats=reading.seats,
        has_more=any(not questions_among([ask]) for ask in reading.asks),
    )


async def answer_follow_up(
    request: Request, standing: DisputeSoFar, tools: Tools, model: Model | None
) -> Answered:
    return await answering.answer(request, standing, tools, model)
