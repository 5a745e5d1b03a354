"""The trained reader: a small transformer that gives each label's chance for a sentence.

It runs on numpy alone. `training/` builds the weights, whose names are those of a BERT model.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agent.intake.pieces import Pieces

WEIGHTS = Path(__file__).with_name("weights.npz")
LAYERS = 12
HEADS = 12
MOST_PIECES = 256  # Of one sentence.
SCALE = ".scale"  # A matrix is stored as bytes, with a factor for each row under this ending.
WORDS = "embeddings.word_embeddings.weight"

Floats = NDArray[np.float32]
Chances = dict[str, float]
Scorer = Callable[[Sequence[str]], list[Chances]]


class Classifier:
    def __init__(self, stored: Mapping[str, NDArray[Any]]) -> None:
        self.labels: list[str] = stored["labels"].tolist()
        self.trained_on = str(stored["trained_on"])  # The corpus's digest.
        names = stored["pieces"].tobytes().decode().split("\n")
        self.pieces = Pieces(names, stored["piece_scores"].tolist())
        self._weights = dict(stored)
        for name in stored:
            if name + SCALE in stored and name != WORDS:  # That one is large, and read by the row.
                self._weights[name] = stored[name] * stored[name + SCALE]

    def chances(self, sentences: Sequence[str]) -> list[Chances]:
        """All in one pass. One that is too long to read whole is unclear."""
        cut = {each: self.pieces.cut(each) for each in sentences}
        readable = {each: pieces for each, pieces in cut.items() if len(pieces) <= MOST_PIECES}
        found = self._chances(list(readable.values())).tolist() if readable else []
        read = dict(zip(readable, found, strict=True))
        unclear = [float(label == "unclear") for label in self.labels]
        return [dict(zip(self.labels, read.get(each, unclear), strict=True)) for each in sentences]

    def _chances(self, sentences: list[list[int]]) -> Floats:
        spans = [slice(*ends) for ends in pairwise([0, *accumulate(map(len, sentences))])]
        state = self._embedded(sentences)
        for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
            seen = self._attended(f"{layer}.attention.self", state, spans)
            state = self._added(f"{layer}.attention.output", seen, state)
            wide = _gelu(self._dense(f"{layer}.intermediate.dense", state))
            state = self._added(f"{layer}.output", wide, state)
        return _softmax(self._dense("head", np.array([state[span].mean(axis=0) for span in spans])))

    def _embedded(self, sentences: list[list[int]]) -> Floats:
        weights, pieces = self._weights, np.concatenate(sentences)
        places = np.concatenate([np.arange(len(each)) for each in sentences])
        state = weights[WORDS][pieces] * weights[WORDS + SCALE][pieces]
        state += weights["embeddings.position_embeddings.weight"][places]
        state += weights["embeddings.token_type_embeddings.weight"][0]
        return self._normed("embeddings", state)

    def _attended(self, name: str, state: Floats, spans: Sequence[slice]) -> Floats:
        queries, keys, values = (
            self._dense(f"{name}.{part}", state).reshape(len(state), HEADS, -1).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        queries /= queries.shape[-1] ** 0.5
        seen = [_softmax(queries[:, s] @ keys[:, s].swapaxes(1, 2)) @ values[:, s] for s in spans]
        return np.concatenate(seen, axis=1).swapaxes(0, 1).reshape(state.shape)

    def _added(self, name: str, change: Floats, state: Floats) -> Floats:
        return self._normed(name, state + self._dense(f"{name}.dense", change))

    def _dense(self, name: str, state: Floats) -> Floats:
        result: Floats = state @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        return result

    def _normed(self, name: str, state: Floats) -> Floats:
        weight, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        state = state - state.mean(axis=1, keepdims=True)
        result: Floats = state / state.std(axis=1, keepdims=True) * weight + bias
        return result


def _gelu(values: Floats) -> Floats:
    result: Floats = (
        0.5 * values * (1 + np.tanh(values * (0.7978846 + 0.0356774 * values * values)))
    )
    return result


def _softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    result: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return result


def load(path: Path) -> Classifier:
    with np.load(path) as stored:
        return Classifier(dict(stored))


@cache
def shipped() -> Classifier:
    return load(WEIGHTS)
