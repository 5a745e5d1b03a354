"""The optional second opinion of a multilingual sentence encoder, from `billsleuth[encoder]`."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from agent.intake.classifier import Chances, Classifier, Scorer, shipped

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"  # Apache License 2.0.
SETTING = "READER_ENCODER"  # The name above, or a folder that holds that model.
HEAD = Path(__file__).with_name("encoder_head.npz")
_LENGTH = 3.0  # Of a sentence's vector, to suit the optimiser's steps.

Encode = Callable[[Sequence[str]], NDArray[np.float32]]


@cache
def configured_scorer() -> Scorer:
    if not (source := os.environ.get(SETTING)):
        return shipped().chances
    with np.load(HEAD) as stored:
        return with_second_opinion(shipped(), load_encoder(source), stored["weights"])


def load_encoder(source: str = ENCODER) -> Encode:
    try:
        library = import_module("sentence_transformers")
    except ImportError as error:
        message = f"The encoder needs: pip install 'billsleuth[encoder]'. Or unset {SETTING}."
        raise RuntimeError(message) from error
    model = library.SentenceTransformer(source, device="cpu")

    def encode(sentences: Sequence[str]) -> NDArray[np.float32]:
        vectors = model.encode(
            list(sentences), batch_size=128, normalize_embeddings=True, show_progress_bar=False
        )
        return np.asarray(vectors * _LENGTH, np.float32)

    return encode


def with_second_opinion(small: Classifier, encode: Encode, head: NDArray[np.float32]) -> Scorer:
    """`head` has a row for each of a vector's numbers, and a last one for the bias."""

    def chances(sentence: str) -> Chances:
        scores = np.append(encode([sentence])[0], 1) @ head
        return small.as_chances((small.scores(sentence) + scores) / 2)

    return chances
