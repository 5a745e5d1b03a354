import re
from collections.abc import Iterator
from datetime import date

from agent.intake import lexicon, old_words
from agent.intake.amounts import find_amounts, find_counts
from agent.intake.clues import Ask, AskKind, Claim, Reading
from agent.intake.dates import find_dates
from agent.intake.quoting import split_message

_CLAUSE_ENDS = re.compile(r"[;!?。\n]|[.,](?!\d)(?<!\d\.)|\b(?:but|yet|so|and|aber|und|mais|et)\b")
_WORDS = {
    language: frozenset(words.split()) for language, words in old_words.LANGUAGE_WORDS.items()
}


def read_message(message: str, today: date, known_language: str = "") -> Reading:
    own, rest = split_message(message)
    if not own:
        own, rest = rest, ""
    reading = _read(own, today)
    if rest:
        reading.quoted = _read(rest, today)
        # "What is this?" above a forwarded invoice is about a bill; a signature alone is not.
        reading.is_billing |= reading.quoted.is_billing and any(
            amount.is_money for amount in reading.quoted.amounts
        )
    if known_language and not language_of(own):
        reading.language = known_language
    reading.asks = list(_asks(reading))
    return reading


def _asks(reading: Reading) -> Iterator[Ask]:
    if not reading.is_billing:
        yield Ask(kind=AskKind.NOT_BILLING, words=reading.text)
        return
    detail = "duplicate" if "duplicate" in reading.topics else ""
    yield Ask(kind=AskKind.CHECK_BILL, detail=detail, words=reading.text)
    details = {"fewer_seats": "seats", "other_seats": "seats", "downgrade": "plan"}
    for claim in reading.claims:
        detail = (details | {"plan_change": "plan"}).get(claim.kind, claim.kind)
        yield Ask(kind=AskKind.UNRECORDED_AGREEMENT, detail=detail, words=reading.text)


def language_of(text: str) -> str | None:
    words = re.findall(r"[a-zà-ÿß]+", text.lower())
    scores = {language: sum(word in known for word in words) for language, known in _WORDS.items()}
    # A Chinese name in an English message must not turn the reply Chinese.
    scores |= {
        language: len(re.findall(form, text)) for language, form in old_words.SCRIPTS.items()
    }
    if scores["ja"] > 1:
        scores["ja"] += scores["zh"]
    if scores["zh"] >= 8:
        scores["zh"] *= 2
    return max(scores, key=scores.__getitem__) if any(scores.values()) else None


def _read(text: str, today: date) -> Reading:
    known_language = language_of(text)
    language = known_language or "en"
    whens, undated = find_dates(text, today, language)
    amounts = list(find_amounts(undated))
    relevant = old_words.NOT_ABOUT_A_BILL.sub(" ", text)
    topics = [topic for topic, words in lexicon.TOPICS.items() if words.search(relevant)]
    claims = list(_claims(text, today, language))
    telling = set(topics) & set(old_words.TOPICS_OF_A_BILL)
    if not old_words.SURELY_DUPLICATE.search(relevant):
        telling.discard("duplicate")
    has_money = any(amount.is_money for amount in amounts)
    return Reading(
        language=language,
        language_is_a_guess=not known_language and len(re.findall(r"[^\W\d]{2,}", text)) > 4,
        is_billing=bool(old_words.ABOUT_A_BILL.search(relevant) or telling or claims or has_money),
        topics=topics,
        claims=claims,
        amounts=amounts,
        whens=whens,
        references=[match["reference"] for match in lexicon.REFERENCE.finditer(undated)],
        seats=next(reversed(find_counts(undated, lexicon.SEATS)), None) or None,
        text=text,
    )


def _claims(text: str, today: date, language: str) -> Iterator[Claim]:
    asserted = old_words.NOT_CLAIMED.sub(" ", text)
    clauses = _CLAUSE_ENDS.split(asserted)
    for kind, words in old_words.CLAIMS.items():
        if not words.search(asserted):
            continue
        # A date belongs to the claim only in its own clause, and one that mentions no bill.
        own = [c for c in clauses if words.search(c) and not old_words.ABOUT_A_BILL.search(c)]
        whens = find_dates(own[0], today, language)[0] if own else []
        yield Claim(kind=kind, by_date=whens[0].last if whens else None)
