"""Cuts a sentence into the word pieces that the trained reader knows."""

import re
from collections.abc import Iterator, Sequence

from agent.intake.quoting import plain

START, END, UNKNOWN = 0, 1, 2  # The first three pieces.
WORD_START = "▁"
_LONGEST = 16
_UNKNOWN_SCORE = -30.0
_ADDRESS = re.compile(r"(?<![!-~])(?:[!-?A-~]++@|https?:|www\.)[!-~]*+")
_NUMBER = re.compile(r"\d++(?:[.,]\d++)*+")


class Pieces:
    def __init__(self, names: Sequence[str], scores: Sequence[float]) -> None:
        self.names, self.scores = names, scores
        self._place = {name: at for at, name in enumerate(names)}

    def cut(self, sentence: str) -> list[int]:
        """Every number reads as the same one: which it is says nothing of what is asked."""
        text = _NUMBER.sub("20", _ADDRESS.sub("@", plain(sentence).lower()))
        words = (reversed(list(self._from_the_end(WORD_START + word))) for word in text.split())
        return [START, *(piece for word in words for piece in word), END]

    def _from_the_end(self, word: str) -> Iterator[int]:
        """The likeliest way to cut it, by Viterbi's algorithm."""
        best = [
            (0.0, 0, START)
        ]  # For each prefix: its score, and its last piece's start and place.
        for end in range(1, len(word) + 1):
            ways = [(best[-1][0] + _UNKNOWN_SCORE, end - 1, UNKNOWN)]
            for start in range(max(end - _LONGEST, 0), end):
                if (at := self._place.get(word[start:end], 0)) > UNKNOWN:
                    ways.append((best[start][0] + self.scores[at], start, at))
            best.append(max(ways))
        end = len(word)
        while end:
            _, end, at = best[end]
            yield at
