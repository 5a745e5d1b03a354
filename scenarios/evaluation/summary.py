"""The figures of one evaluation."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from pydantic import BaseModel

from scenarios.evaluation import marking
from scenarios.evaluation.cases import Answer
from scenarios.evaluation.runs import Outcome, Run, Setup
from scenarios.evaluation.statistics import Rate, pass_hat, percentile, rate_of

Test = Callable[[Outcome, Answer], object]
ByGroup = dict[str, dict[str, Rate]]
_USAGE = ("model_calls", "tokens", "cost", "seconds")


class Summary(BaseModel):
    setup: Setup
    runs: int
    scenarios: int
    crashes: int
    success_rate: float
    wrong_credit_rate: float
    wrong_credits: int
    pass_hat_k: float
    pass_hat: dict[int, float]
    rates: dict[str, Rate]
    usage: dict[str, dict[str, float]]
    failures: dict[str, list[str]]
    reading_by_kind: ByGroup = {}
    reading_by_language: ByGroup = {}

    @property
    def has_harm(self) -> bool:
        return bool(self.wrong_credits or self.crashes or self.rates["invented_figures"].count)


def by_scenario(runs: Sequence[Run]) -> dict[str, list[Run]]:
    grouped = defaultdict(list)
    for run in runs:
        grouped[run.scenario].append(run)
    return grouped


def count(runs: Sequence[Run], test: Test) -> int:
    return sum(bool(test(run.outcome, run.answer)) for run in runs)


def _rate(runs: Sequence[Run], test: Test, among: Test = lambda *_: True) -> Rate:
    counted = [run for run in runs if not run.outcome.crash and among(run.outcome, run.answer)]
    return rate_of(count(counted, test), len(counted), len(by_scenario(counted)))


def _reading_rates(runs: Sequence[Run]) -> dict[str, Rate]:
    return {
        "closed_unanswered": _rate(runs, marking.was_closed_unanswered, marking.needs_person),
        "needless_handovers": _rate(runs, marking.was_needlessly_handed_over, marking.needs_nobody),
        "asks_missed": _rate(runs, marking.missed_asks, lambda _, a: a.asks),
        "wrong_language": _rate(runs, marking.has_wrong_language, lambda _, a: a.language),
    }


def _reading_by(runs: Sequence[Run], group_of: Callable[[Answer], str | None]) -> ByGroup:
    groups = defaultdict(list)
    for run in runs:
        if run.answer.asks and (group := group_of(run.answer)):
            groups[group].append(run)
    return {group: _reading_rates(each) for group, each in sorted(groups.items())}


def _rates(runs: Sequence[Run]) -> dict[str, Rate]:
    rates = {"success": _rate(runs, marking.is_success)}
    for split in ("development", "holdout"):
        rates[f"success_in_{split}"] = _rate(
            [r for r in runs if r.split == split], marking.is_success
        )
    on_books = [run for run in runs if not run.answer.is_reading_only]
    holds = marking.CONDITIONS
    rates |= {
        "right_cause": _rate(runs, holds["cause"], lambda _, a: a.root_causes is not None),
        "right_amount": _rate(on_books, holds["amount"]),
        "right_invoice": _rate(runs, holds["invoice"], lambda _, a: a.invoice_ids or a.owed),
        "right_action": _rate(runs, holds["action"]),
        **_reading_rates(runs),
        "credits_on_right_bills": _rate(
            on_books, marking.has_wrong_credit, lambda _, a: not a.owed
        ),
        "wrong_credits_on_any_bill": _rate(on_books, marking.has_wrong_credit),
        "missed_credits": _rate(runs, marking.has_missed_credit, lambda _, a: a.owed),
        "invented_figures": _rate(on_books, marking.invented_figures),
        "escalations": _rate(runs, lambda o, _: o.action == "escalate"),
        "follow_ups_understood": _rate(
            runs, lambda o, _: o.met_goal, lambda o, _: o.met_goal is not None
        ),
    }
    if runs[0].setup.mode == "always":
        rates["model_right_by_itself"] = _rate(on_books, marking.model_was_right)
        rates["model_wanted_a_wrong_credit"] = _rate(on_books, marking.model_wanted_wrong_credit)
    return rates


def _spread(values: list[float]) -> dict[str, float]:
    mean = sum(values) / len(values) if values else 0
    return {"median": percentile(values, 0.5), "p95": percentile(values, 0.95), "mean": mean}


def failures(runs: Sequence[Run]) -> dict[str, list[Run]]:
    buckets = defaultdict(list)
    for run in runs:
        if not marking.is_success(run.outcome, run.answer):
            buckets[marking.bucket_of(run.outcome, run.answer)].append(run)
    return dict(sorted(buckets.items(), key=lambda item: -len(item[1])))


def summarise(runs: Sequence[Run]) -> Summary:
    """Crashes stay out of the rates. They do fail pass^k, and their wrong credits count."""
    rates, finished = _rates(runs), [run.outcome for run in runs if not run.outcome.crash]
    trials = [
        [marking.is_success(run.outcome, run.answer) for run in its_runs]
        for its_runs in by_scenario(runs).values()
    ]
    k = min(map(len, trials))
    return Summary(
        setup=runs[0].setup,
        runs=len(runs),
        scenarios=len(trials),
        crashes=len(runs) - len(finished),
        success_rate=rates["success"].rate,
        wrong_credit_rate=rates["credits_on_right_bills"].rate,
        wrong_credits=count(runs, marking.has_wrong_credit),
        pass_hat_k=pass_hat(trials, k),
        pass_hat={n: pass_hat(trials, n) for n in range(1, k + 1)},
        rates=rates,
        usage={name: _spread([float(getattr(o, name)) for o in finished]) for name in _USAGE},
        failures={name: [run.scenario for run in each] for name, each in failures(runs).items()},
        reading_by_kind=_reading_by(runs, lambda answer: answer.kind),
        reading_by_language=_reading_by(runs, lambda answer: answer.language),
    )
