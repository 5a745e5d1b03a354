import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from django.utils import timezone

from billing.management import base
from scenarios.evaluation import cases, comparison, evaluating, report
from scenarios.evaluation.runs import Setup, read_runs
from scenarios.generator import sets
from scenarios.management.arguments import positive


class Command(base.Command):
    help = "Runs disputes with known answers in a throwaway database, and marks the results."
    seals_audit_log = False

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add(
            "set",
            nargs="?",
            default="standard",
            help=f"{', '.join(sets.SIZES)}, a folder, or a file of corrections",
        )
        add("--ledger", type=Path, metavar="FOLDER", help="for corrections, to mark the invoice")
        add("--split", choices=("all", "development", "holdout"), default="all")
        add("--trials", type=positive, default=1, help="runs of each scenario")
        add("--workers", type=positive, default=1)
        add("--mode", choices=("auto", "always", "off"), help="default: LLM_MODE")
        add("--size", type=positive, help="scenarios in a built-in set")
        add("--seed", type=int, default=sets.DEFAULT_SEED, help="of the set and its split")
        add("--customer-model", default="", metavar="NAME", help="it plays the customers")
        add("--yes", action="store_true", help="do not ask before calling a model")
        add("--output", type=Path, metavar="FILE", help="default: a new file in evaluations/")
        add("--baseline", type=Path, metavar="FILE", help="an earlier output to compare with")
        add(
            "--strict", action="store_true", help="fail on a wrong credit, invented figure or crash"
        )
        add("--json", action="store_true")
        add("--html", type=Path, metavar="FILE", help="also write the report as a page")
        instead = parser.add_mutually_exclusive_group().add_argument
        instead("--compare", nargs="+", type=Path, metavar="FILE", help="outputs, baseline first")
        instead("--components", action="store_true", help="score single parts, without a model")
        instead("--write-set", type=Path, metavar="FOLDER", help="only save a built-in set")

    def handle(self, *args: Any, **options: Any) -> None:
        given = Namespace(**options)
        try:
            if made := self._report(given):
                self._show(made, given)
        except OSError as error:
            raise CommandError(f"{error.filename}: {error.strerror}.") from error

    def _report(self, given: Namespace) -> report.Report | None:
        if given.compare:
            return report.on_runs({str(path): read_runs(path) for path in given.compare})
        scratch = given.write_set or settings.BILLSLEUTH_HOME / "set"
        folder = evaluating.folder_for(
            given.set, scratch=scratch, size=given.size, seed=given.seed, ledger=given.ledger
        )
        if given.write_set:
            return None
        chosen = cases.read_cases(folder, given.split, given.seed)
        if given.components:
            return report.on_components(evaluating.score_components(folder=folder, chosen=chosen))
        return self._evaluate(folder, chosen, given)

    def _evaluate(self, folder: Path, chosen: list[cases.Case], given: Namespace) -> report.Report:
        setup = evaluating.set_up(
            name=given.set,
            folder=folder,
            split=given.split,
            trials=given.trials,
            mode=given.mode,
            customer_model=given.customer_model,
        )
        stamp = f"{timezone.now():%Y%m%d-%H%M%S}"
        output = given.output or Path(f"evaluations/{setup.name}-{stamp}.jsonl")
        results = {}
        if given.baseline:
            if output.resolve() == given.baseline.resolve():
                raise CommandError("The output would overwrite the baseline.")
            results[str(given.baseline)] = baseline = read_runs(given.baseline)
            comparison.require_comparable(baseline, setup.data)
        if output.resolve() == Path(given.set).resolve():
            raise CommandError("The output would overwrite the set.")
        if not given.yes:
            self._ask_before_spending(setup, len(chosen) * setup.trials)
        results[str(output)] = evaluating.evaluate(
            folder=folder,
            chosen=chosen,
            setup=setup,
            output=output,
            workers=given.workers,
            progress=self.progress(),
            tell=lambda text: self.stderr.write(text, str),
        )
        return report.on_runs(results)

    def _ask_before_spending(self, setup: Setup, runs: int) -> None:
        if not (models := list(filter(None, [setup.model, setup.customer_model]))):
            return
        warning = (
            f"{runs} runs will call {' and '.join(models)}, each for at most "
            f"{settings.LLM_TOKENS_A_DISPUTE:,.0f} tokens. That may cost money."
        )
        if not sys.stdin.isatty():
            raise CommandError(f"{warning} Add --yes to go ahead, or --mode off.")
        self.stderr.write(f"{warning} Go ahead? [y/N] ", str, ending="")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise CommandError("Nothing was run.")

    def _show(self, made: report.Report, given: Namespace) -> None:
        if given.json:
            self.stdout.write(json.dumps(made.figures))
        else:
            report.print_to(self.console(), made.sections)
        if given.html:
            given.html.write_text(report.as_html(made.sections), encoding="utf-8")
        if failure := made.regression or (given.strict and made.harm):
            raise CommandError(failure)
