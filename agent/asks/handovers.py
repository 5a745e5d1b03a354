"""The asks that the books do not answer, and what staff are told about them."""

from collections.abc import Iterable, Mapping, Sequence

from agent.contract import Handover
from agent.intake import ANSWERABLE, Ask, AskKind

MAX_QUOTED_CHARACTERS = 600

_WHY = {
    AskKind.CHECK_BILL: "The customer contests a bill",
    AskKind.EXPLAIN_BILL: "The customer asks about a bill that the books do not explain",
    AskKind.NEXT_BILL: "The customer asks for a price that cannot be worked out",
    AskKind.PAYMENT_STATUS: "The customer asks about money that the books do not account for",
    AskKind.UNRECORDED_AGREEMENT: "The customer says that something was agreed",
    AskKind.GOODWILL: "The customer asks for money back",
    AskKind.SERVICE_CREDIT: "The customer asks for a credit for the service",
    AskKind.PAYMENT_NOT_ON_RECORD: "The customer mentions a payment that is not on record",
    AskKind.UNWANTED_SUBSCRIPTION: "The customer denies a subscription",
    AskKind.INVOICE_CHANGE: "The customer asks for an invoice to be changed or sent",
    AskKind.ACCOUNT_CHANGE: "The customer asks for a change to the account",
    AskKind.NOT_BILLING: "This is not about a bill",
    AskKind.UNCLEAR: "This was not understood",
}


def without_guesses(asks: Sequence[Ask]) -> list[Ask]:
    """Beside a request, an unsure question is often just a part of it, so a person has both."""
    requests = [ask for ask in asks if ask.kind not in (*ANSWERABLE, AskKind.UNCLEAR)]
    kept = []
    for ask in asks:
        if ask.is_sure or ask.kind not in ANSWERABLE or not requests:
            kept.append(ask)
        elif not any(ask.words in request.words for request in requests):
            kept.append(Ask(kind=AskKind.UNCLEAR, words=ask.words))
    return kept


def handovers_for(asks: Iterable[Ask], obstacles: Mapping[AskKind, str]) -> list[Handover]:
    """One for each kind, with the customer's words, and what stood in the way of an answer."""
    by_kind: dict[AskKind, list[Ask]] = {}
    for ask in asks:
        by_kind.setdefault(ask.kind, []).append(ask)
    return [
        Handover(
            kind=kind,
            reason=f"{_WHY[kind]}{_quoted(a.words for a in its)} {obstacles.get(kind, '')}".strip(),
            is_sure=any(ask.is_sure for ask in its),
        )
        for kind, its in by_kind.items()
    ]


def _quoted(words: Iterable[str]) -> str:
    text = " … ".join(dict.fromkeys(filter(None, (" ".join(each.split()) for each in words))))
    if len(text) > MAX_QUOTED_CHARACTERS:
        text = f"{text[:MAX_QUOTED_CHARACTERS]}…"
    return f": “{text}”" if text else "."
