"""A model sorts what the small reader is unsure of. It supplies no words, amounts or dates."""

from datetime import date

from babel import localedata

from agent.intake import ANSWERABLE, Ask, AskKind, Reading
from agent.llm import prompts
from agent.llm.chat import Model, ModelUnavailableError, filled_in, spec_of
from agent.llm.forms import NOTHING, SortedParts
from agent.write_up import LANGUAGES

MAX_PARTS = 12  # Any more stay unclear.


def is_understood(reading: Reading) -> bool:
    return not _unsure_parts(reading) and knows_language(reading)


def knows_language(reading: Reading) -> bool:
    return reading.language in LANGUAGES and not reading.language_is_a_guess


def _unsure_parts(reading: Reading) -> list[str]:
    return list(dict.fromkeys(ask.words for ask in reading.asks if ask.kind == AskKind.UNCLEAR))


async def read_with(model: Model, message: str, rules: Reading, today: date) -> Reading:
    """Where the reader is sure of everything, the model gives a second opinion on the whole."""
    text = rules.text or message
    parts = _unsure_parts(rules)[:MAX_PARTS] or [text]
    messages = prompts.conversation(prompts.INTAKE, today=today, customer_message=text, parts=parts)
    form = spec_of(SortedParts)
    kinds = form["function"]["parameters"]["properties"]["kinds"]
    kinds |= {"minItems": len(parts), "maxItems": len(parts)}
    try:
        turn = await model.ask("intake", messages, [form], must_call=True)
    except ModelUnavailableError:
        return rules
    if (read := filled_in(SortedParts, turn)) is None or len(read.kinds) != len(parts):
        return rules

    reading = rules.model_copy(deep=True)
    reading.asks = _amended(rules.asks, dict(zip(parts, read.kinds, strict=True)), turn.is_trusted)
    reading.is_billing |= any(ask.kind in ANSWERABLE for ask in reading.asks)
    if not knows_language(rules) and localedata.exists(read.language):
        reading.language, reading.language_is_a_guess = read.language, False
    return reading


def _amended(asks: list[Ask], kinds: dict[str, str], is_trusted: bool) -> list[Ask]:
    """Any model may add a hand-over. Only a trusted one may take an `unclear` away."""
    found = [
        Ask(kind=kind, words=words, is_sure=False)
        for words, kind in kinds.items()
        if kind in list(AskKind)
    ]
    if is_trusted:
        cleared = {words for words, kind in kinds.items() if kind in (*ANSWERABLE, NOTHING)}
        kept = [ask for ask in asks if ask.kind != AskKind.UNCLEAR or ask.words not in cleared]
    else:
        kept, found = asks, [ask for ask in found if ask.kind not in ANSWERABLE]
    known = {ask.kind for ask in kept}
    # A message in which nobody found a question has not been understood.
    return [*kept, *(ask for ask in found if ask.kind not in known)] or asks
