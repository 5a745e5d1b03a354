"""What the reader is taught: the corpus, and its sentences run together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from agent.intake.asks import needs_a_person
from agent.intake.training.corpus import Example

JOINED_SHARE = 0.06


class Lesson(NamedTuple):
    text: str
    label: str | None  # None: any that needs no person is right.


def lessons_from(examples: Sequence[Example], random: Random) -> Iterator[Lesson]:
    """Each call draws other pairs."""
    harmless = defaultdict(list)
    for each in examples:
        if not needs_a_person(each.label):
            harmless[each.language].append(each)
    for each in examples:
        yield Lesson(each.text, each.label)
        if random.random() < JOINED_SHARE and harmless[each.language]:
            # People leave out full stops, and a request must show through whatever is beside it.
            first, second = random.sample([each, random.choice(harmless[each.language])], 2)
            text = f"{first.text.rstrip('.?!。？！')} {second.text}"
            yield Lesson(text, each.label if needs_a_person(each.label) else None)
