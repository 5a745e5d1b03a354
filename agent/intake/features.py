"""What the trained reader sees of a sentence. A change here needs the weights rebuilt."""

import re
from collections.abc import Container, Iterator
from itertools import pairwise

from agent.intake.quoting import plain, unaccented

PIECE = "p "  # Begins the name of a word piece of the multilingual encoder.
_LONGEST_PIECE = 24
_STEM = 5
_REACH = 5  # How many words ahead a word is paired with.

_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"
_ADDRESS = re.compile(r"(?<![!-~])(?:[!-?A-~]++@|https?:|www\.)[!-~]*+")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_TOKEN = re.compile(rf"[{_UNSPACED}]|[^\W\d_{_UNSPACED}]{{1,30}}|[0?%$@]")
_RUN = re.compile(rf"([{_UNSPACED}]+)|([^\W\d_{_UNSPACED}]+)")


def features_of(sentence: str, pieces: Container[str]) -> list[list[str]]:
    """In groups, each of which weighs the same however many it holds."""
    text = _NUMBER.sub("0", _ADDRESS.sub(" @ ", plain(sentence).lower()))
    text = re.sub("[€£¥]", "$", re.sub(r"n't\b", " not", text))
    words = _TOKEN.findall(unaccented(text))
    stems = [word[:_STEM] for word in words]
    groups = (
        [f"w {word}" for word in words] + [f"w {a} {b}" for a, b in pairwise(["^", *stems, "^"])],
        [f"n {a} {b}" for at, a in enumerate(stems) for b in stems[at + 2 : at + _REACH + 1]],
        [f"c {part}" for word in words if len(word) > 2 for part in _parts(f"<{word}>")],
        list(_pieces(text, pieces)),
    )
    return [list(dict.fromkeys(group)) for group in groups]


def _parts(word: str) -> Iterator[str]:
    return (word[at : at + size] for size in (3, 4, 5) for at in range(len(word) - size + 1))


def _pieces(text: str, known: Container[str]) -> Iterator[str]:
    """The longest that fits, from the left. The encoder marks a word's start with ▁."""
    for unspaced, word in _RUN.findall(text):
        run, at = unspaced or f"▁{word}", 0
        while at < len(run):
            ends = range(min(at + _LONGEST_PIECE, len(run)), at, -1)
            end = next((end for end in ends if PIECE + run[at:end] in known), None)
            if end:
                yield PIECE + run[at:end]
            at = end or at + 1
