"""A vector for each word piece of a multilingual encoder.

Through them a word that the corpus lacks takes after its synonyms and translations. They are
needed only to train: the weights hold what each piece says about each label.
"""

import json
import re
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"  # Apache License 2.0.
_OF_OUR_LANGUAGES = re.compile(r"▁?[a-zß-öø-ÿąćęłńóśźżœ]+|[\u3040-\u30ff\u4e00-\u9fff]+")
_BATCH = 512


class Pieces(NamedTuple):
    names: list[str]
    vectors: NDArray[np.float32]


def load_pieces() -> Pieces:
    """The first call downloads the encoder and runs it for some minutes."""
    path = user_cache_path("billsleuth", ensure_exists=True) / "pieces.npz"
    if not path.exists():
        names, vectors = _encode()
        np.savez(path, names=names, vectors=vectors)
    with np.load(path) as stored:
        names, vectors = stored["names"].tolist(), stored["vectors"]
    vectors -= vectors.mean(axis=0)
    return Pieces(names, vectors / np.linalg.norm(vectors, axis=1).mean())


def _encode() -> Pieces:
    try:
        torch, transformers, hub = map(import_module, ("torch", "transformers", "huggingface_hub"))
    except ImportError as error:
        raise SystemExit(f"{error}. To rebuild, run: pip install torch transformers") from error
    tokenizer = json.loads(Path(hub.hf_hub_download(ENCODER, "tokenizer.json")).read_bytes())
    names = [name for name, _ in tokenizer["model"]["vocab"]]
    kept = [at for at, name in enumerate(names) if _OF_OUR_LANGUAGES.fullmatch(name)]
    alone = torch.tensor([[names.index("<s>"), at, names.index("</s>")] for at in kept])
    model = transformers.AutoModel.from_pretrained(ENCODER).eval()
    with torch.inference_mode():
        vectors = [model(input_ids=ids).last_hidden_state.mean(1) for ids in alone.split(_BATCH)]
    return Pieces([names[at] for at in kept], torch.cat(vectors).numpy())
