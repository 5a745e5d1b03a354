"""Cross-validation on the corpus's whole tickets. No ticket is read by a model that saw it."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import cache
from typing import NamedTuple

from agent.intake.asks import Thresholds, kind_of, needs_a_person
from agent.intake.classifier import Scorer
from agent.intake.clues import ANSWERABLE
from agent.intake.reader import read_with
from agent.intake.training.corpus import Example

FOLDS = 4
OUTCOMES = ("answered", "needless", "handed over", "as another kind", "missed")
_ANY_DAY = date(2026, 10, 15)


class Trial(NamedTuple):
    sentences: list[Example]
    score: Scorer


def held_out(
    examples: Sequence[Example], train: Callable[[list[Example]], Scorer]
) -> Iterator[Trial]:
    for fold in range(FOLDS):
        tickets = defaultdict(list)
        for example in examples:
            if example.ticket and zlib.crc32(example.ticket.encode()) % FOLDS == fold:
                tickets[example.ticket].append(example)
        score = cache(train([each for each in examples if each.ticket not in tickets]))
        yield from (Trial(sentences, score) for sentences in tickets.values())


def outcome(trial: Trial, least: Thresholds) -> str:
    message = "\n\n".join(each.text for each in trial.sentences)
    found = {ask.kind for ask in read_with(trial.score, least, message, _ANY_DAY).asks}
    wanted = {kind_of(each.label) for each in trial.sentences if needs_a_person(each.label)}
    is_handed_over = not found or not found <= ANSWERABLE
    if not wanted:
        return "needless" if is_handed_over else "answered"
    if not is_handed_over:
        return "missed"
    return "handed over" if wanted & found else "as another kind"


def count_outcomes(trials: Sequence[Trial], least: Thresholds) -> Counter[str]:
    return Counter(outcome(trial, least) for trial in trials)
