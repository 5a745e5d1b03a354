"""Spreads the cases over worker processes, and keeps what is done for the next start."""

import hashlib
import multiprocessing
import os
import signal
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError
from rest_framework.exceptions import ValidationError as InvalidRequest
from rich.progress import Progress

from billing.errors import RefusedError
from investigations.api.problems import describe
from investigations.api.requests import complaint_from
from scenarios.evaluation import throwaway
from scenarios.evaluation.cases import Case
from scenarios.evaluation.playing import play
from scenarios.evaluation.runs import Run, Setup, as_lines

_customers_played: set[int] = set()  # In this worker's database.


class Unit(NamedTuple):
    """One customer's disputes in order, since a later one may find an earlier one's draft."""

    customer: int
    trial: int
    cases: list[Case]


def digest_of(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for path in files if path.is_file()):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]


def code_digest() -> str:
    packages = ("agent", "billing", "investigations", "scenarios")
    folders = (Path(import_module(name).__path__[0]) for name in packages)
    # Not only code: the reader's weights and the catalogues decide a result too.
    files = (path for folder in folders for path in folder.rglob("*"))
    return digest_of(path for path in files if "__pycache__" not in path.parts)


def units_of(cases: Sequence[Case], trials: int) -> list[Unit]:
    by_customer = defaultdict(list)
    for case in cases:
        try:
            by_customer[complaint_from(case.request).customer.pk].append(case)
        except (InvalidRequest, RefusedError) as error:
            why = error.message if isinstance(error, RefusedError) else describe(error.detail)
            raise RefusedError("bad_request", f"{case.answer.external_id}: {why}") from None
    return [Unit(pk, n + 1, each) for n in range(trials) for pk, each in by_customer.items()]


def run_all(
    units: Sequence[Unit], setup: Setup, *, kept_in: Path, workers: int, progress: Progress
) -> list[Run]:
    runs, to_do = _resume(units, kept_in)
    # Written beside it first: what has been paid for must survive a second interruption.
    (rewritten := kept_in.with_suffix(".new")).write_text(as_lines(runs), encoding="utf-8")
    rewritten.replace(kept_in)

    import_module("agent.graph").build_graph()  # Once here, not once a worker.
    pristine = throwaway.copy_to("pristine")
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _follow_the_parent)
    try:
        futures = [pool.submit(_play_unit, unit, setup, pristine) for unit in to_do]
        with progress, kept_in.open("a", encoding="utf-8") as file:
            total = sum(len(unit.cases) for unit in units)
            task = progress.add_task("Evaluating", total=total, completed=len(runs))
            for future in as_completed(futures):
                print(as_lines(future.result()), end="", file=file, flush=True)
                runs += future.result()
                progress.update(task, completed=len(runs))
    finally:
        pool.shutdown(cancel_futures=True)
    return sorted(runs, key=lambda run: (run.scenario, run.trial))


def _resume(units: Sequence[Unit], kept_in: Path) -> tuple[list[Run], list[Unit]]:
    kept = {(run.scenario, run.trial): run for run in _kept_runs(kept_in)}
    runs, to_do = [], []
    for unit in units:
        keys = [(case.answer.external_id, unit.trial) for case in unit.cases]
        if all(key in kept for key in keys):
            runs += [kept[key] for key in keys]
        else:
            to_do.append(unit)
    return runs, to_do


def _kept_runs(path: Path) -> Iterator[Run]:
    for line in path.read_bytes().split(b"\n") if path.exists() else ():
        with suppress(ValidationError):  # The interruption may have torn the last line.
            yield Run.model_validate_json(line)


def _follow_the_parent() -> None:
    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _play_unit(unit: Unit, setup: Setup, pristine: Path) -> list[Run]:
    """Accounts do not touch each other, so the books are reset only when one comes up again."""
    if not _customers_played or unit.customer in _customers_played:
        throwaway.start_from(pristine, f"worker-{os.getpid()}")
        _customers_played.clear()
    _customers_played.add(unit.customer)
    return [play(case, unit.trial, setup) for case in unit.cases]
