"""The labelled sentences in `agent/intake/corpus`.

In `<language>.txt`, a line `[label]` labels the sentences below it. In `<language>.tickets`,
blank lines part whole tickets, and each line is `label: sentence`.
"""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from agent.intake.asks import CONTEXT, COURTESY, kind_of
from agent.intake.clues import AskKind

FOLDER = Path(__file__).parent.parent / "corpus"


class Example(NamedTuple):
    language: str
    label: str
    text: str
    ticket: str = ""  # The first sentence of its ticket.


def read_corpus(folder: Path = FOLDER) -> list[Example]:
    return [example for path in sorted(folder.glob("*.t*")) for example in _examples(path)]


def _examples(path: Path) -> Iterator[Example]:
    label, ticket = "", ""
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        text = line.strip()
        if not text or text.startswith("# "):
            ticket = ""
            continue
        if path.suffix == ".tickets":
            label, _, text = text.partition(": ")
            ticket = ticket or text
        elif text.startswith("[") and text.endswith("]"):
            label = text[1:-1]
            continue
        if kind_of(label) not in (*AskKind, COURTESY, CONTEXT):
            raise ValueError(f"{path.name}, line {number}: {label!r} is not a label.")
        yield Example(path.name[:2], label, text, ticket)


def digest(examples: Iterable[Example]) -> str:
    lines = (f"{example.label} {example.text}" for example in examples)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()
