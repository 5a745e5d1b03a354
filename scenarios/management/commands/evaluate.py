import hashlib
import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from django.utils import timezone

from agent.llm.spend import model_mode
from billing.audit import COMMAND_LINE
from billing.importers.ledger import import_ledger
from billing.management import base
from scenarios.evaluation import cases, comparison, report, running, throwaway
from scenarios.evaluation.runs import Run, Setup, as_lines, read_runs
from scenarios.evaluation.summary import summarise
from scenarios.generator import sets
from scenarios.management.arguments import positive


class Command(base.Command):
    help = "Runs disputes with known answers in a throwaway database, and marks the results."
    seals_audit_log = False

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("set", nargs="?", default="standard", help="standard, hard, contracts, or a folder")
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
        self.given = given = Namespace(**options)
        try:
            if given.compare:
                self._report({str(path): read_runs(path) for path in given.compare})
                return
            scratch = given.write_set or settings.BILLSLEUTH_HOME / "set"
            if scratch.exists() and any(scratch.iterdir()):
                raise CommandError(f"{scratch} is not empty.")
            folder = cases.folder_of(given.set, scratch, given.size, given.seed)
            if not given.write_set:
                chosen = cases.read_cases(folder, given.split, given.seed)
                (self._check_components if given.components else self._evaluate)(folder, chosen)
        except OSError as error:
            raise CommandError(f"{error.filename}: {error.strerror}.") from error

    def _check_components(self, folder: Path, chosen: list[cases.Case]) -> None:
        from scenarios.evaluation import components

        throwaway.create()
        empty = throwaway.copy_to("empty")
        import_ledger(path=folder / "ledger", actor=COMMAND_LINE, now=timezone.now())
        running.units_of(chosen, 1)
        rates = components.check(chosen, folder / "ledger", empty)
        self._show({n: r.model_dump() for n, r in rates.items()}, [report.of_rates("Parts", rates)])
        if self.given.strict and any(r.count < r.of for n, r in rates.items() if n != "locate"):
            raise CommandError("A part that must be exact is not.")

    def _evaluate(self, folder: Path, chosen: list[cases.Case]) -> None:
        given, setup = self.given, self._setup(folder)
        results = {str(given.baseline): read_runs(given.baseline)} if given.baseline else {}
        for baseline in results.values():
            comparison.require_comparable(baseline, setup.data)
        output = given.output or Path(
            f"evaluations/{setup.name}-{timezone.now():%Y%m%d-%H%M%S}.jsonl"
        )
        if given.baseline and output.resolve() == given.baseline.resolve():
            raise CommandError("The output would overwrite the baseline.")
        self._ask_before_spending(setup, len(chosen) * setup.trials)

        throwaway.create()
        import_ledger(path=folder / "ledger", actor=COMMAND_LINE, now=timezone.now())
        output.parent.mkdir(parents=True, exist_ok=True)
        kept_in = output.with_name(f"{setup.name}-{_digest(setup.model_dump())}.partial")
        if kept_in.exists():
            self.stderr.write(f"Carrying on from {kept_in}.", str)
        units = running.units_of(chosen, setup.trials)
        runs = running.run_all(
            units, setup, kept_in=kept_in, workers=given.workers, progress=self.progress()
        )
        output.write_text(as_lines(runs), encoding="utf-8")
        kept_in.unlink()
        self.stderr.write(f"The runs are in {output}.", str)
        self._report(results | {str(output): runs})

    def _setup(self, folder: Path) -> Setup:
        given = self.given
        if (given.mode == "always" or given.customer_model) and not settings.LLM_BASE_URL:
            raise CommandError("That needs a model: set LLM_BASE_URL and LLM_MODEL.")
        settings.LLM_MODE = given.mode or settings.LLM_MODE
        names = (name for name in dir(settings) if name.startswith("LLM_") and "KEY" not in name)
        inputs = [
            *(folder / "ledger").rglob("*"),
            folder / "disputes.jsonl",
            folder / "answers.jsonl",
        ]
        return Setup(
            name=given.set if given.set in sets.SIZES else folder.resolve().name,
            data=running.digest_of(inputs),
            code=running.code_digest(),
            split=given.split,
            trials=given.trials,
            mode=model_mode(),
            model=settings.LLM_MODEL if model_mode() != "off" else "",
            model_settings=_digest({name: getattr(settings, name) for name in names}),
            customer_model=given.customer_model,
        )

    def _ask_before_spending(self, setup: Setup, runs: int) -> None:
        if self.given.yes or not (
            models := list(filter(None, [setup.model, setup.customer_model]))
        ):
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

    def _report(self, results: dict[str, list[Run]]) -> None:
        """The last is the one reported on. Each after the first is compared with the first."""
        first, *later = results
        last = (later or [first])[-1]
        summaries = {name: summarise(runs) for name, runs in results.items()}
        compared = {name: comparison.compare(results[first], results[name]) for name in later}
        sections = list(report.of_evaluation(summaries[last], results[last]))
        figures = summaries[last].model_dump(mode="json")
        if compared:
            sections += [
                report.of_comparison(f"{n} against {first}", c) for n, c in compared.items()
            ]
            sections.append(report.of_costs(summaries))
            figures["comparisons"] = {name: each.model_dump() for name, each in compared.items()}
        self._show(figures, sections)
        if any(each.wrong_credits_rose for each in compared.values()):
            raise CommandError("Wrong credits rose.")
        if self.given.strict and summaries[last].has_harm:
            raise CommandError("There was a wrong credit, an invented figure or a crash.")

    def _show(self, figures: dict[str, Any], sections: list[report.Section]) -> None:
        if self.given.json:
            self.stdout.write(json.dumps(figures))
        else:
            report.print_to(self.console(), sections)
        if self.given.html:
            self.given.html.write_text(report.as_html(sections), encoding="utf-8")


def _digest(values: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()[:12]
