"""An evaluation as tables, for the terminal and for one HTML page."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from django.template.loader import render_to_string
from rich.console import Console
from rich.table import Table

from scenarios.evaluation import marking
from scenarios.evaluation.cases import Answer, Credit
from scenarios.evaluation.comparison import Comparison, compare
from scenarios.evaluation.runs import Outcome, Run
from scenarios.evaluation.statistics import Rate, rate_of
from scenarios.evaluation.summary import ByGroup, Summary, failures, summarise

EXAMPLES = 3


class Row(NamedTuple):
    cells: Sequence[str]
    bar: Rate | None = None


class Section(NamedTuple):
    title: str
    headers: Sequence[str]
    rows: Sequence[Row]
    remark: str = ""


class Report(NamedTuple):
    figures: dict[str, Any]
    sections: Sequence[Section]
    regression: str = ""  # It fails the command.
    harm: str = ""  # It fails a strict one.


def on_runs(results: Mapping[str, Sequence[Run]]) -> Report:
    """The last is the one reported on. Each after the first is compared with the first."""
    first, *later = results
    last = (later or [first])[-1]
    summaries = {name: summarise(runs) for name, runs in results.items()}
    compared = {name: compare(results[first], results[name]) for name in later}
    sections = list(of_evaluation(summaries[last], results[last]))
    figures = summaries[last].model_dump(mode="json")
    if compared:
        sections += [of_comparison(f"{name} against {first}", c) for name, c in compared.items()]
        sections.append(of_costs(summaries))
        figures["comparisons"] = {name: each.model_dump() for name, each in compared.items()}
    rose = any(each.wrong_credits_rose for each in compared.values())
    harm = "There was a wrong credit, an invented figure or a crash."
    return Report(
        figures,
        sections,
        regression="Wrong credits rose." if rose else "",
        harm=harm if summaries[last].has_harm else "",
    )


def on_components(rates: Mapping[str, Rate]) -> Report:
    is_exact = all(rate.count == rate.of for name, rate in rates.items() if name != "locate")
    return Report(
        {name: rate.model_dump() for name, rate in rates.items()},
        [of_rates("Parts", rates)],
        harm="" if is_exact else "A part that must be exact is not.",
    )


def _words(name: str) -> str:
    return name.replace("_", " ").replace("handover", "hand-over").capitalize()


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def of_rates(title: str, rates: Mapping[str, Rate], remark: str = "") -> Section:
    rows = [
        Row((_words(name), f"{r.count}/{r.of}", str(r), f"{r.low:.1%} to {r.high:.1%}"), r)
        for name, r in rates.items()
        if r.of
    ]
    return Section(title, ("", "Count", "Rate", "95% interval"), rows, remark)


def of_evaluation(summary: Summary, runs: Sequence[Run]) -> Iterator[Section]:
    setup = summary.setup
    passes = ", ".join(f"pass^{k} {share:.1%}" for k, share in summary.pass_hat.items())
    yield of_rates(
        f"{setup.name}, {setup.split}: {setup.model or 'no model'}, mode {setup.mode}",
        summary.rates,
        f"{summary.runs} runs of {summary.scenarios} scenarios. {summary.crashes} crashed, and are "
        f"left out of these rates. {passes}.",
    )
    usage = [
        Row([_words(name), *(_figure(value) for value in spread.values())])
        for name, spread in summary.usage.items()
    ]
    yield Section("Per dispute", ("", "Median", "P95", "Mean"), usage)
    if buckets := failures(runs):
        yield Section(
            "Failures, by where the fix belongs",
            ("Bucket", "Runs", "Examples"),
            [
                Row((name, str(len(each)), "\n".join(map(_example, each[:EXAMPLES]))))
                for name, each in buckets.items()
            ],
        )
    breakdowns = (
        _reading("Reading, by kind", summary.reading_by_kind),
        _reading("Reading, by language", summary.reading_by_language),
        _confusion(runs),
    )
    yield from (section for section in breakdowns if section.rows)


def _reading(title: str, groups: ByGroup) -> Section:
    rows = [
        Row((group, *(f"{r.count}/{r.of}" if r.of else "–" for r in rates.values())))
        for group, rates in groups.items()
    ]
    return Section(title, ("", *map(_words, next(iter(groups.values()), ()))), rows)


def _credits(credits: Sequence[Credit]) -> str:
    return ", ".join(f"{each.amount} on {each.invoice_id}" for each in credits) or "no credit"


def _taken_for(read: Outcome | Answer) -> str:
    return f"{' + '.join(read.asks or ['nothing'])} in {read.language or 'any language'}"


def _example(run: Run) -> str:
    outcome, answer = run.outcome, run.answer
    if outcome.crash:
        return f"{run.scenario}: {outcome.crash[:200]}"
    failed = ", ".join(marking.failed_conditions(outcome, answer))
    text = (
        f"{run.scenario} ({answer.kind}) failed {failed}: {outcome.action}, "
        f"{_credits(outcome.credits)}; wanted {' or '.join(answer.action)}, "
        f"{_credits(answer.credit_notes)}."
    )
    if answer.asks:
        text += f" Read {_taken_for(outcome)}; wanted {_taken_for(answer)}."
    invented = marking.invented_figures(outcome, answer)
    return f"{text} Invented {', '.join(map(str, invented))}." if invented else text


def _confusion(runs: Sequence[Run]) -> Section:
    """A row for each true cause. In `always` mode the found one is the model's own."""
    found: dict[str, Counter[str]] = {}
    for run in runs:
        causes = run.outcome.root_causes
        if run.setup.mode == "always":
            causes = run.outcome.model_findings.causes if run.outcome.model_findings else []
        wanted = run.answer.root_causes if not run.outcome.crash else None
        instead = " + ".join(sorted(set(causes) - set(wanted or ()))) or "nothing"
        for cause in wanted or ():
            found.setdefault(cause, Counter())[cause if cause in causes else instead] += 1
    rows = [
        Row(
            (
                cause,
                f"{counts[cause]}/{counts.total()}",
                ", ".join(f"{other} ({n})" for other, n in counts.most_common() if other != cause),
            ),
            rate_of(counts[cause], counts.total()),
        )
        for cause, counts in sorted(found.items())
    ]
    return Section("Confusion", ("True cause", "Found", "Taken for"), rows)


def of_comparison(name: str, compared: Comparison) -> Section:
    rows = {
        "Scenarios in both": str(compared.scenarios),
        "Change in success": f"{compared.difference:+.1%}",
        "95% bootstrap interval": f"{compared.low:+.1%} to {compared.high:+.1%}",
        "Exact McNemar p": f"{compared.mcnemar_p:.3g}",
        "Now right": f"{len(compared.better)} {' '.join(compared.better[:10])}",
        "Now wrong": f"{len(compared.worse)} {' '.join(compared.worse[:10])}",
        "Wrong credits": f"{compared.wrong_credits_before:g} → {compared.wrong_credits_after:g}",
    }
    verdict = "more than noise" if compared.mcnemar_p < 0.05 else "within what noise could give"
    return Section(name, ("", ""), list(map(Row, rows.items())), f"The change is {verdict}.")


def of_costs(summaries: Mapping[str, Summary]) -> Section:
    rows = [
        Row(
            (
                *(name, each.setup.model or "none", each.setup.mode, str(each.rates["success"])),
                str(each.wrong_credits),
                *(_figure(each.usage[what]["mean"]) for what in ("cost", "tokens", "seconds")),
            ),
            each.rates["success"],
        )
        for name, each in sorted(summaries.items(), key=lambda item: item[1].usage["cost"]["mean"])
    ]
    headers = ("Run", "Model", "Mode", "Success", "Wrong credits", "Cost", "Tokens", "Seconds")
    return Section("Success against mean cost a dispute", headers, rows)


def print_to(console: Console, sections: Sequence[Section]) -> None:
    for section in sections:
        table = Table(*section.headers, show_header=any(section.headers))
        for row in section.rows:
            table.add_row(*row.cells)
        console.print(f"\n{section.title}", style="bold")
        console.print(table, *filter(None, [section.remark]))


def as_html(sections: Sequence[Section]) -> str:
    return render_to_string("evaluation.html", {"sections": sections})
