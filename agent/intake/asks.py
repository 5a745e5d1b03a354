"""Turns the trained reader's chances for each sentence and clause into a message's asks."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from agent.intake.classifier import Chances
from agent.intake.clues import ANSWERABLE, Ask, AskKind
from agent.intake.sentences import clauses_in, sentences_in

COURTESY, CONTEXT = "courtesy", "context"  # The two labels that ask nothing.
_ONE_BY_ONE = (AskKind.UNRECORDED_AGREEMENT, AskKind.UNCLEAR)  # Each is checked by itself.

Scorer = Callable[[str], Chances]


class Thresholds(NamedTuple):
    """The least chances that count. `python -m agent.intake.training measure` compares them."""

    person: float = 0.6  # That a sentence needs a person.
    aside: float = 0.8  # The same for a clause or a line of a signature, which say less.
    question: float = 0.4  # That it is a question for the books.
    kind: float = 0.3  # That its likeliest kind is the right one. Below this it is unclear.


def kind_of(label: str) -> str:
    return label.partition(".")[0]


def needs_a_person(label: str) -> bool:
    return kind_of(label) not in (*ANSWERABLE, COURTESY, CONTEXT)


@dataclass(frozen=True)
class Part:
    """A sentence or a clause, as the trained reader sees it."""

    words: str
    chances: Chances

    @property
    def for_a_person(self) -> Chances:
        return {label: p for label, p in self.chances.items() if needs_a_person(label)}

    @property
    def for_the_books(self) -> Chances:
        return {label: p for label, p in self.chances.items() if kind_of(label) in ANSWERABLE}

    def ask(self, person: float, question: float, kind: float) -> Ask | None:
        if sum(self.for_a_person.values()) >= person:
            return self.likeliest(self.for_a_person, kind)
        if sum(self.for_the_books.values()) >= question:
            return self.likeliest(self.for_the_books)
        return None

    def likeliest(self, chances: Chances, least: float = 0) -> Ask:
        kinds: dict[str, float] = Counter()
        for label, chance in chances.items():
            kinds[kind_of(label)] += chance
        kind = max(kinds, key=kinds.__getitem__)
        if kinds[kind] < least:
            return Ask(kind=AskKind.UNCLEAR, words=self.words)
        label = max((label for label in chances if kind_of(label) == kind), key=chances.__getitem__)
        return Ask(kind=AskKind(kind), detail=label.partition(".")[2], words=self.words)


def find_asks(
    body: str, signature: str, score: Scorer, least: Thresholds, *, names_a_bill: bool = False
) -> list[Ask]:
    sentences = [Part(each, score(each)) for each in dict.fromkeys(sentences_in(body))]
    asks = [ask for sentence in sentences for ask in _asks_of(sentence, score, least)]
    for line in dict.fromkeys(sentences_in(signature)):
        ask = Part(line, score(line)).ask(least.aside, least.aside, least.kind)
        if ask and ask.kind != AskKind.NOT_BILLING:  # Signatures advertise.
            asks.append(ask)
    return _merged(asks) or _without_an_ask(sentences, least, names_a_bill)


def _asks_of(sentence: Part, score: Scorer, least: Thresholds) -> Iterator[Ask]:
    """The sentence's own ask, and those of its clauses that it would hide."""
    whole = sentence.ask(least.person, least.question, least.kind)
    if whole:
        yield whole
    for clause in dict.fromkeys(clauses_in(sentence.words)):
        ask = Part(clause, score(clause)).ask(least.aside, least.aside, least.kind)
        is_new = ask and not (whole and (whole.kind, whole.detail) == (ask.kind, ask.detail))
        is_known = whole and ask and needs_a_person(whole.kind) and ask.kind == AskKind.UNCLEAR
        if ask and is_new and not is_known:
            yield ask


def _without_an_ask(sentences: list[Part], least: Thresholds, names_a_bill: bool) -> list[Ask]:
    """Nobody writes for nothing, unless to say thanks."""
    telling = [each for each in sentences if each.chances[COURTESY] < least.person]
    if not telling and not names_a_bill:
        return []
    words = " ".join(each.words for each in telling or sentences)
    doubts = [each for each in telling if sum(each.for_a_person.values()) >= least.question]
    if doubts:
        return _merged(each.likeliest(each.for_a_person, least.kind) for each in doubts)
    # "You took 64.00 on the 2nd" can only mean: check it.
    return [Ask(kind=AskKind.CHECK_BILL if names_a_bill else AskKind.UNCLEAR, words=words)]


def _merged(asks: Iterable[Ask]) -> list[Ask]:
    words: dict[tuple[AskKind, str, str], list[str]] = {}
    for ask in asks:
        key = (ask.kind, ask.detail, ask.words if ask.kind in _ONE_BY_ONE else "")
        words.setdefault(key, []).append(ask.words)
    return [Ask(kind=k, detail=detail, words=" ".join(w)) for (k, detail, _), w in words.items()]
