"""The encoder's vectors that training needs. They take minutes to make, so they are kept."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from agent.intake.encoder import ENCODER, Encode, load_encoder

ENGLISH_WORDS = "sentence-transformers/all-MiniLM-L6-v2"  # Only its vocabulary is used.
_WORD = "[a-zß-öø-ÿąćęłńóśźżœ]+"
_OF_OUR_LANGUAGES = re.compile(rf"▁?{_WORD}|[\u3040-\u30ff\u4e00-\u9fff]+")
_BATCH = 512


class Pieces(NamedTuple):
    """Through word pieces, a word that the corpus lacks takes after its synonyms."""

    names: list[str]
    vectors: NDArray[np.float32]


def load_pieces(texts: Iterable[str], encode: Encode) -> Pieces:
    """The encoder cuts "invoice" in three, so English words and the corpus's are added."""
    path = _kept("pieces.npz")
    if not path.exists():
        names, vectors = _encode_pieces()
        english = [word for word in _vocabulary(ENGLISH_WORDS) if re.fullmatch("[a-z]{3,}", word)]
        np.savez(path, names=names, vectors=vectors, english=english)
    with np.load(path) as stored:
        names, vectors = stored["names"].tolist(), stored["vectors"]
        words = {*stored["english"].tolist(), *re.findall(_WORD, " ".join(texts).lower())}
    whole = sorted(words - {name[1:] for name in names if name.startswith("▁")})
    vectors = np.vstack([vectors, encode(whole)])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors -= vectors.mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return Pieces([*names, *(f"▁{word}" for word in whole)], vectors)


def _vocabulary(model: str) -> Any:
    path = import_module("huggingface_hub").hf_hub_download(model, "tokenizer.json")
    return json.loads(Path(path).read_bytes())["model"]["vocab"]


def _encode_pieces() -> Pieces:
    load_encoder()  # Says what to install.
    torch, transformers = import_module("torch"), import_module("transformers")
    names = [name for name, _ in _vocabulary(ENCODER)]
    kept = [at for at, name in enumerate(names) if _OF_OUR_LANGUAGES.fullmatch(name)]
    start, end = names.index("<s>"), names.index("</s>")
    alone = torch.tensor([[start, at, end] for at in kept])
    model = transformers.AutoModel.from_pretrained(ENCODER).eval()
    with torch.inference_mode():
        vectors = [model(input_ids=ids).last_hidden_state.mean(1) for ids in alone.split(_BATCH)]
    return Pieces([names[at] for at in kept], torch.cat(vectors).numpy())


@contextmanager
def remembering_encoder() -> Iterator[Encode]:
    path, load = _kept("sentences.npz"), cache(load_encoder)
    known: dict[str, NDArray[np.float32]] = {}
    if path.exists():
        with np.load(path) as stored:
            known.update(zip(stored["names"].tolist(), stored["vectors"], strict=True))
    had = len(known)

    def encode(sentences: Sequence[str]) -> NDArray[np.float32]:
        if new := sorted({each for each in sentences if each not in known}):
            known.update(zip(new, load()(new), strict=True))
        return np.array([known[each] for each in sentences])

    yield encode
    if len(known) > had:
        np.savez(path, names=list(known), vectors=list(known.values()))


def _kept(name: str) -> Path:
    return user_cache_path("billsleuth", ensure_exists=True) / name
