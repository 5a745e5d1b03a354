"""Fine-tunes a multilingual encoder. It needs `billsleuth[training]`."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agent.intake.asks import needs_a_person
from agent.intake.classifier import MOST_PIECES, SCALE, WORDS
from agent.intake.pieces import END, START, Pieces
from agent.intake.training.corpus import Example
from agent.intake.training.lessons import Lesson, lessons_from

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"  # Apache License 2.0.
COMMON_PIECES = 40_000  # Kept beside those of the corpus, of the encoder's 250,000.
FROZEN_LAYERS = 3
RUNS = 2
EPOCHS = 3
BATCH = 48
RATE = 1.5e-4
HEAD_RATE = 3e-3
WARM_UP = 0.06
SMOOTHING = 0.04  # So that nothing is ever quite sure.
PIECES_DROPPED = 0.05  # So that no label hangs on one word.
_OF_OUR_LANGUAGES = re.compile(r"▁?[ -@[-ÿąćęłńóśźżœ€–—“”„\u3001-\u30ff\u4e00-\u9fff]*")

torch, transformers, hub = map(import_module, ("torch", "transformers", "huggingface_hub"))
Stored = dict[str, NDArray[Any]]


def fit(examples: Sequence[Example], on_step: Callable[[int, int], None]) -> Stored:
    """Runs from one start err in different places, and their average in fewer than any."""
    labels = sorted({each.label for each in examples})
    pieces, rows = _vocabulary(each.text for each in examples)
    runs = []
    for seed in range(RUNS):
        torch.manual_seed(0)
        model, words = _encoder(rows, len(labels))
        _train(model, examples, labels, pieces, Random(seed), on_step)
        runs.append({name: tensor.numpy() for name, tensor in model.state_dict().items()})
    named = {
        "labels": np.array(labels),
        "pieces": np.frombuffer("\n".join(pieces.names).encode(), np.uint8),
        "piece_scores": np.array(pieces.scores, np.float16),
    }
    return named | _averaged(runs) | words


def _averaged(runs: Sequence[Stored]) -> Stored:
    stored: Stored = {}
    for name in runs[0].keys() - {WORDS}:
        mean = np.mean([run[name] for run in runs], axis=0)
        is_large = name.startswith("encoder") and mean.ndim == 2
        stored |= _as_bytes(name, mean, 63) if is_large else {name: mean}
    return dict(sorted(stored.items()))


def _train(
    model: Any,
    examples: Sequence[Example],
    labels: list[str],
    pieces: Pieces,
    random: Random,
    on_step: Callable[[int, int], None],
) -> None:
    batches = [
        batch
        for _ in range(EPOCHS)
        for batch in _batches(list(lessons_from(examples, random)), pieces, random)
    ]
    groups = [
        {"params": model.encoder.layer[FROZEN_LAYERS:].parameters(), "lr": RATE},
        {"params": model.head.parameters(), "lr": HEAD_RATE},
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(
        optimiser, round(WARM_UP * len(batches)), len(batches)
    )
    for step, batch in enumerate(batches):
        scores = _scores(model, [cut for cut, _ in batch])
        _loss(scores, [label for _, label in batch], labels).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        on_step(step + 1, len(batches))


def _vocabulary(texts: Iterable[str]) -> tuple[Pieces, list[int]]:
    """The pieces to keep, and the row of each in the encoder."""
    tokenizer = json.loads(Path(hub.hf_hub_download(ENCODER, "tokenizer.json")).read_bytes())
    names, scores = zip(*tokenizer["model"]["vocab"], strict=True)
    special = [names.index(name) for name in ("<s>", "</s>", "<unk>")]
    ours = [at for at, name in enumerate(names) if scores[at] and _OF_OUR_LANGUAGES.fullmatch(name)]

    def pieces_of(rows: list[int]) -> Pieces:
        return Pieces([names[at] for at in rows], [scores[at] for at in rows])

    rows = [*special, *ours]
    whole = pieces_of(rows)
    kept = {rows[at] for text in texts for at in whole.cut(text)}
    kept.update(sorted(ours, key=lambda at: -scores[at])[:COMMON_PIECES])
    kept.update(at for at in ours if len(names[at]) == 1)
    rows = [*special, *sorted(kept.difference(special))]
    return pieces_of(rows), rows


def _encoder(rows: list[int], labels: int) -> tuple[Any, Stored]:
    """Its word vectors stay as they are, so that a word which the corpus lacks keeps its place."""
    model = transformers.AutoModel.from_pretrained(
        ENCODER,
        add_pooling_layer=False,
        hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
    )
    model.requires_grad_(False).encoder.layer[FROZEN_LAYERS:].requires_grad_(True)
    words = _as_bytes(WORDS, model.state_dict()[WORDS][rows].numpy(), 15)
    vectors = torch.from_numpy(words[WORDS] * words[WORDS + SCALE])
    model.set_input_embeddings(torch.nn.Embedding.from_pretrained(vectors))
    model.head = torch.nn.Linear(model.config.hidden_size, labels)
    return model, words


def _as_bytes(name: str, matrix: NDArray[np.float32], levels: int) -> Stored:
    scale = np.abs(matrix).max(axis=1, keepdims=True) / np.float32(levels)
    return {name: np.round(matrix / scale).astype(np.int8), name + SCALE: scale}


def _batches(
    lessons: list[Lesson], pieces: Pieces, random: Random
) -> Iterator[list[tuple[list[int], str | None]]]:
    """Of similar lengths, since padding costs as much as text."""

    def thinned(text: str) -> list[int]:
        cut = pieces.cut(text)[1:-1][: MOST_PIECES - 2]
        kept = [piece for piece in cut if len(cut) < 8 or random.random() > PIECES_DROPPED]
        return [START, *kept, END]

    rows = [(thinned(text), label) for text, label in lessons]
    rows.sort(key=lambda row: len(row[0]) * random.uniform(0.9, 1.1))
    starts = range(0, len(rows), BATCH)
    return (rows[start : start + BATCH] for start in random.sample(starts, len(starts)))


def _scores(model: Any, sentences: list[list[int]]) -> Any:
    ids = torch.nn.utils.rnn.pad_sequence(
        list(map(torch.tensor, sentences)), batch_first=True, padding_value=-1
    )
    is_text = ids >= 0
    with torch.autocast("cpu", torch.bfloat16):
        state = model(input_ids=ids.clamp(min=0), attention_mask=is_text).last_hidden_state
    return model.head((state.float() * is_text[..., None]).sum(1) / is_text.sum(1, keepdim=True))


def _loss(scores: Any, wanted: list[str | None], labels: list[str]) -> Any:
    """A wrong label costs once, and the wrong side of "needs a person" once more."""
    logs = scores.log_softmax(1)
    for_a_person = torch.tensor(list(map(needs_a_person, labels)))
    side = for_a_person == torch.tensor([[needs_a_person(w) if w else False] for w in wanted])
    exact = torch.tensor([[w in (label, None) for label in labels] for w in wanted]) & side
    missed = sum(-logs.masked_fill(~right, -1e9).logsumexp(1).mean() for right in (exact, side))
    return missed - SMOOTHING * logs.mean()
