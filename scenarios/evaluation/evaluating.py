"""One evaluation, from a set's folder to the file of its runs."""

import hashlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils import timezone
from rich.progress import Progress

from agent.llm.spend import model_mode
from billing.audit import COMMAND_LINE
from billing.errors import RefusedError
from billing.importers.ledger import import_ledger
from scenarios.evaluation import cases, corrections, running, throwaway
from scenarios.evaluation.cases import Case
from scenarios.evaluation.runs import Run, Setup, as_lines
from scenarios.evaluation.statistics import Rate
from scenarios.generator import sets


def folder_for(
    name: str, *, scratch: Path, size: int | None, seed: int, ledger: Path | None
) -> Path:
    """A built-in set, or a file of corrections, is written to `scratch` first."""
    if scratch.exists() and any(scratch.iterdir()):
        raise RefusedError("not_empty", f"{scratch} is not empty.")
    if name not in sets.SIZES and Path(name).is_file():
        corrections.write_set(scratch, Path(name), ledger)
        return scratch
    if ledger:
        raise RefusedError("has_ledger", "Only a file of corrections takes --ledger.")
    return cases.folder_of(name, scratch, size, seed)


def set_up(
    *, name: str, folder: Path, split: str, trials: int, mode: str | None, customer_model: str
) -> Setup:
    """The mode holds for this process from here on."""
    if (mode == "always" or customer_model) and not settings.LLM_BASE_URL:
        raise RefusedError("no_model", "That needs a model: set LLM_BASE_URL and LLM_MODEL.")
    settings.LLM_MODE = mode or settings.LLM_MODE
    names = (name for name in dir(settings) if name.startswith("LLM_") and "KEY" not in name)
    inputs = [*(folder / "ledger").rglob("*"), folder / "disputes.jsonl", folder / "answers.jsonl"]
    return Setup(
        name=name if name in sets.SIZES else Path(name).resolve().name.removesuffix(".jsonl"),
        data=running.digest_of(inputs),
        code=running.code_digest(),
        split=split,
        trials=trials,
        mode=model_mode(),
        model=settings.LLM_MODEL if model_mode() != "off" else "",
        model_settings=_digest({name: getattr(settings, name) for name in names}),
        customer_model=customer_model,
    )


def evaluate(
    *,
    folder: Path,
    chosen: Sequence[Case],
    setup: Setup,
    output: Path,
    workers: int,
    progress: Progress,
    tell: Callable[[str], None],
) -> list[Run]:
    throwaway.create()
    import_ledger(path=folder / "ledger", actor=COMMAND_LINE, now=timezone.now())
    output.parent.mkdir(parents=True, exist_ok=True)
    kept_in = output.with_name(f"{setup.name}-{_digest(setup.model_dump())}.partial")
    if kept_in.exists():
        tell(f"Carrying on from {kept_in}.")
    units = running.units_of(chosen, setup.trials)
    runs = running.run_all(units, setup, kept_in=kept_in, workers=workers, progress=progress)
    output.write_text(as_lines(runs), encoding="utf-8")
    kept_in.unlink()
    tell(f"The runs are in {output}.")
    return runs


def score_components(*, folder: Path, chosen: Sequence[Case]) -> dict[str, Rate]:
    from scenarios.evaluation import components  # It loads the graph, which takes seconds.

    if any(case.answer.is_reading_only for case in chosen):
        raise RefusedError("reading_only", "Corrections hold no amounts to score the parts on.")
    throwaway.create()
    empty = throwaway.copy_to("empty")
    import_ledger(path=folder / "ledger", actor=COMMAND_LINE, now=timezone.now())
    running.units_of(chosen, 1)  # It refuses a bad request by name.
    return components.check(chosen, folder / "ledger", empty)


def _digest(values: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()[:12]
