"""Softmax regression by AdaGrad. The seed is fixed, so a corpus always gives the same weights."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agent.intake.asks import needs_a_person
from agent.intake.classifier import STEP, Classifier
from agent.intake.encoder import Encode
from agent.intake.features import PIECE, features_of
from agent.intake.sentences import clauses_in
from agent.intake.training.corpus import Example, digest
from agent.intake.training.vectors import Pieces

EPOCHS = 8
BATCH = 64
RATE = 0.5
DROPOUT = 0.4  # Of the features, so that no label hangs on one word.
SIDE_WEIGHT = 1.0  # What the wrong side of "needs a person" costs, on top of a wrong label.
PIECE_WEIGHT = 0.7
DAMPING = 0.02  # Holds back the first steps of a rare feature.

Floats = NDArray[np.float32]


class Row(NamedTuple):
    """One sentence, as the optimiser needs it."""

    columns: NDArray[np.intp]
    values: Floats
    meaning: Floats  # The sum of its pieces' vectors, and a one for the bias.
    allowed: list[bool]  # The labels that would be right.
    side: list[bool]


def fit(examples: Sequence[Example], pieces: Pieces) -> Classifier:
    labels = sorted({example.label for example in examples})
    piece_at = {PIECE + name: at for at, name in enumerate(pieces.names)}
    lessons = [
        (features_of(text, piece_at), allowed, side)
        for text, allowed, side in _lessons(examples, labels)
    ]
    seen = Counter(feature for groups, *_ in lessons for group in groups for feature in group)
    own = [name for name, n in seen.items() if n > (2 if name.startswith("n ") else 1)]
    column = {name: at for at, name in enumerate(dict.fromkeys([*piece_at, *sorted(own)]))}

    def row(groups: list[list[str]], allowed: list[bool], side: list[bool]) -> Row:
        known = {column[f]: len(group) ** -0.5 for group in groups for f in group if f in column}
        meaning = pieces.vectors[[piece_at[name] for name in groups[-1]]].sum(axis=0)
        meaning *= PIECE_WEIGHT / max(len(groups[-1]), 1) ** 0.5
        values = np.array(list(known.values()), np.float32)
        return Row(np.array(list(known), np.intp), values, np.append(meaning, 1), allowed, side)

    weights, by_meaning = _descend([row(*lesson) for lesson in lessons], len(column))
    weights[: len(piece_at)] += PIECE_WEIGHT * pieces.vectors @ by_meaning[:-1]
    return Classifier(
        labels=labels,
        rows=column,
        weights=np.clip(np.round(weights / STEP), -127, 127).astype(np.int8),
        bias=by_meaning[-1],
        trained_on=digest(examples),
    )


def fit_head(examples: Sequence[Example], encode: Encode) -> Floats:
    """The same regression, on nothing but the encoder's vector of each sentence."""
    lessons = list(_lessons(examples, sorted({example.label for example in examples})))
    vectors = encode([text for text, _, _ in lessons])
    rows = [
        Row(np.zeros(0, np.intp), np.zeros(0, np.float32), np.append(vector, 1), allowed, side)
        for vector, (_, allowed, side) in zip(vectors, lessons, strict=True)
    ]
    return _descend(rows, 0)[1]


def _lessons(
    examples: Sequence[Example], labels: list[str]
) -> Iterator[tuple[str, list[bool], list[bool]]]:
    for example in examples:
        side = [needs_a_person(label) == needs_a_person(example.label) for label in labels]
        yield example.text, [label == example.label for label in labels], side
        if not needs_a_person(example.label):  # Then none of its clauses does.
            yield from ((clause, side, side) for clause in clauses_in(example.text))


def _descend(rows: list[Row], columns: int) -> tuple[Floats, Floats]:
    meanings = np.array([row.meaning for row in rows], np.float32)
    allowed, side = np.array([r.allowed for r in rows]), np.array([r.side for r in rows])
    # The first rows are those of the features, and the last those of the meaning.
    weights = np.zeros((columns + meanings.shape[1], allowed.shape[1]), np.float32)
    squares = np.full_like(weights, DAMPING)
    of_meaning = np.arange(columns, len(weights))
    random = np.random.default_rng(0)
    for epoch in range(EPOCHS):
        for batch in np.array_split(random.permutation(len(rows)), -(-len(rows) // BATCH)):
            used, places = np.unique(
                np.concatenate([rows[at].columns for at in batch]), return_inverse=True
            )
            values = np.concatenate([rows[at].values for at in batch])
            values *= (random.random(len(values)) > DROPOUT) / np.float32(1 - DROPOUT)
            inputs = np.zeros((len(batch), len(used)), np.float32)
            owners = np.repeat(np.arange(len(batch)), [len(rows[at].columns) for at in batch])
            inputs[owners, places] = values
            inputs, used = np.hstack([inputs, meanings[batch]]), np.append(used, of_meaning)

            scores = inputs @ weights[used]
            errors = _errors(scores, allowed[batch]) + SIDE_WEIGHT * _errors(scores, side[batch])
            slope = inputs.T @ errors
            squares[used] += slope**2
            weights[used] -= RATE * (1 - epoch / EPOCHS) * slope / np.sqrt(squares[used])
    return weights[:columns], weights[columns:]


def _errors(scores: Floats, right: NDArray[np.bool_]) -> Floats:
    """The slope of the loss -log(the chance of any right label)."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True)) + np.float32(1e-12)
    wanted = odds * right
    errors: Floats = odds / odds.sum(1, keepdims=True) - wanted / wanted.sum(1, keepdims=True)
    return errors
