"""Turns the trained reader's chances for each sentence and clause into a message's asks."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from agent.intake.classifier import Chances, Scorer
from agent.intake.clues import ANSWERABLE, Ask, AskKind
from agent.intake.sentences import clauses_in, sentences_in

COURTESY, CONTEXT = "courtesy", "context"  # The two labels that ask nothing.
_ONE_BY_ONE = (AskKind.UNRECORDED_AGREEMENT, AskKind.UNCLEAR)  # Each is checked by itself.


class Thresholds(NamedTuple):
    """The least chances that count. `python -m agent.intake.training measure` compares them."""

    doubt: float = 0.3  # That the message needs a person, from the whole and its likeliest part.
    sure: float = 0.85  # That a part does, whatever the rest of the message says.
    person: float = 0.65  # That another sentence of a message in doubt does too.
    aside: float = 0.75  # What a clause or a line of a signature needs, as they say less.
    question: float = 0.35  # That a sentence is a question for the books.
    kind: float = 0.2  # That the likeliest kind is the right one. Below this it is unclear.


def kind_of(label: str) -> str:
    return label.partition(".")[0]


def _is_a_question(label: str) -> bool:
    return kind_of(label) in ANSWERABLE


def needs_a_person(label: str) -> bool:
    return kind_of(label) not in (*ANSWERABLE, COURTESY, CONTEXT)


@dataclass(frozen=True)
class Part:
    """A message, sentence or clause, as the trained reader sees it."""

    words: str
    chances: Chances
    is_aside: bool = False

    @cached_property
    def for_a_person(self) -> float:
        return sum(chance for label, chance in self.chances.items() if needs_a_person(label))

    @cached_property
    def for_the_books(self) -> float:
        return sum(chance for label, chance in self.chances.items() if _is_a_question(label))

    def ask(self, whole: "Part", among: Callable[[str], bool], least: float = 0) -> Ask:
        """The whole message has a say: "credit us" is a service credit after an outage."""
        chances = {
            label: (2 * chance + whole.chances[label]) / 3
            for label, chance in self.chances.items()
            if among(label)
        }
        kinds: dict[str, float] = defaultdict(float)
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
    whole, parts = Part(body, score(body)), list(_parts(body, signature, score, least))
    for_a_person = _for_a_person(whole, parts, least)
    asks = []
    for part in parts:
        if part.words in for_a_person:
            asks.append(part.ask(whole, needs_a_person, least.kind))
        elif part.for_the_books >= (least.aside if part.is_aside else least.question):
            asks.append(part.ask(whole, _is_a_question))
        elif _is_an_open_question(part, least):
            asks.append(Ask(kind=AskKind.UNCLEAR, words=part.words))
    if asks:
        return _merged(asks)
    # Nobody writes for nothing, unless to say thanks. "You took 64.00" can only mean: check it.
    if names_a_bill or whole.for_the_books >= least.person:
        return [Ask(kind=AskKind.CHECK_BILL, words=body)]
    if all(part.is_aside or part.chances[COURTESY] >= least.person for part in parts):
        return []
    return [whole.ask(whole, needs_a_person, least.kind)]


def _is_an_open_question(part: Part, least: Thresholds) -> bool:
    """A question is never mere context. "Can you help?" is courtesy."""
    understood = part.for_the_books + part.chances[COURTESY]
    return not part.is_aside and part.words.endswith("?") and understood < least.question


def _parts(body: str, signature: str, score: Scorer, least: Thresholds) -> Iterator[Part]:
    for sentence in dict.fromkeys(sentences_in(body)):
        yield Part(sentence, score(sentence))
        yield from (Part(each, score(each), True) for each in dict.fromkeys(clauses_in(sentence)))
    for line in dict.fromkeys(sentences_in(signature)):
        chances = score(line)
        if chances.get(AskKind.NOT_BILLING, 0) < 1 - least.aside:  # Signatures advertise.
            yield Part(line, chances, True)


def _for_a_person(whole: Part, parts: list[Part], least: Thresholds) -> set[str]:
    """A harmless sentence often looks doubtful by itself, so the whole message is asked too."""
    counting = [part for part in parts if not part.is_aside or part.for_a_person >= least.person]
    top = max(counting, key=lambda part: part.for_a_person, default=whole)
    odds = _odds(top.for_a_person) * _odds(whole.for_a_person)
    if odds < _odds(least.doubt) ** 2 and top.for_a_person < least.sure:
        return set()
    found = {
        p.words for p in parts if p.for_a_person >= (least.aside if p.is_aside else least.person)
    }
    return found or {top.words}


def _odds(chance: float) -> float:
    return (chance + 0.01) / (1.01 - chance)


def _merged(asks: Iterable[Ask]) -> list[Ask]:
    """One for each label, without the clauses that only repeat their sentence."""
    words: dict[tuple[AskKind, str, str], list[str]] = {}
    last: dict[tuple[AskKind, str], str] = {}
    for ask in asks:
        if ask.words not in last.get((ask.kind, ask.detail), ""):
            last[ask.kind, ask.detail] = ask.words
            key = (ask.kind, ask.detail, ask.words if ask.kind in _ONE_BY_ONE else "")
            words.setdefault(key, []).append(ask.words)
    return [Ask(kind=k, detail=detail, words=" ".join(w)) for (k, detail, _), w in words.items()]
