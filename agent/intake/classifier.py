"""The trained reader: a linear model that gives each label's chance for one sentence."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from agent.intake.features import features_of

WEIGHTS = Path(__file__).with_name("weights.npz")
STEP = 0.08  # Weights are stored as whole multiples of this, a byte each.

Chances = dict[str, float]
Scorer = Callable[[str], Chances]


@dataclass(frozen=True)
class Classifier:
    labels: list[str]
    rows: dict[str, int]  # A feature's place in `weights`.
    weights: NDArray[np.int8]
    bias: NDArray[np.float32]
    trained_on: str = ""  # The corpus's digest.

    def chances(self, sentence: str) -> Chances:
        return self.as_chances(self.scores(sentence))

    def scores(self, sentence: str) -> NDArray[np.float64]:
        scores = self.bias.astype(np.float64)
        for group in filter(None, features_of(sentence, self.rows)):
            known = [self.rows[feature] for feature in group if feature in self.rows]
            # Unknown features count in the divisor, so that strange text gives no sure answer.
            scores += self.weights[known].sum(axis=0) * STEP / len(group) ** 0.5
        return scores

    def as_chances(self, scores: NDArray[np.float64]) -> Chances:
        odds = np.exp(scores - scores.max())
        return dict(zip(self.labels, (odds / odds.sum()).tolist(), strict=True))

    def save(self, path: Path) -> None:
        np.savez_compressed(
            path,
            labels=self.labels,
            features=np.frombuffer("\n".join(self.rows).encode(), np.uint8),
            weights=self.weights,
            bias=self.bias,
            trained_on=self.trained_on,
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            features = stored["features"].tobytes().decode().split("\n")
            return cls(
                labels=stored["labels"].tolist(),
                rows={feature: row for row, feature in enumerate(features)},
                weights=stored["weights"],
                bias=stored["bias"],
                trained_on=str(stored["trained_on"]),
            )


@cache
def shipped() -> Classifier:
    return Classifier.load(WEIGHTS)
