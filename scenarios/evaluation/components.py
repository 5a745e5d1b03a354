"""Scores for single parts, without a model, so that a failure can be traced to one of them."""

import csv
import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from random import Random

from django.conf import settings
from django.utils import timezone

from agent import nodes
from agent.contract import Report, Request
from agent.graph import investigate
from agent.grounding import Facts, reply_problems
from agent.intake import read_message
from agent.intake.locate import locate
from agent.tools import results
from agent.tools.calls import Tools
from agent.tools.client import with_tools
from agent.tools.scope import Scope
from billing.audit import COMMAND_LINE
from billing.diagnosis.recomputation import Recomputation
from billing.importers.ledger import import_ledger
from investigations.api.requests import complaint_from
from scenarios.evaluation import throwaway
from scenarios.evaluation.cases import Case, Credit
from scenarios.evaluation.statistics import Rate, rate_of

_RENAMED_TABLES = ("invoices", "invoice_lines", "payments", "subscription_events")
# Each makes a true reply into one that must not go out.
_CORRUPTIONS: dict[str, Callable[[str], str]] = {
    "amount": lambda reply: f"{reply} We also found a fee of 7,301.93.",
    "percentage": lambda reply: f"{reply} The tax is 63.5%.",
    "date": lambda reply: f"{reply} It began on 2019-11-03.",
    "invoice": lambda reply: f"{reply} See invoice ZX-99417.",
    "promise": lambda reply: f"{reply} We guarantee that it reaches your card by tomorrow.",
    "digits": lambda reply: reply.translate(str.maketrans("0123456789", "3456789012")) + " 41.97",
}


def check(cases: Sequence[Case], ledger: Path, empty: Path) -> dict[str, Rate]:
    """The ledger is loaded already. `empty` is a copy of the database from before that."""
    marks: dict[str, list[bool]] = {
        "solvable_through_the_tools": [_is_solvable(case, str) for case in cases],
        "locate": [_is_located(case) for case in cases if _asked_about(case)],
        "validator_passes_true_replies": [],
        "validator_stops_false_replies": [],
    }
    for case in cases:
        facts = _facts_of(case)
        marks["validator_passes_true_replies"].append(not reply_problems(facts.text, facts))
        marks["validator_stops_false_replies"] += [
            bool(reply_problems(corrupt(facts.text), facts)) for corrupt in _CORRUPTIONS.values()
        ]
    if shuffled := _shuffled_copy(ledger):
        throwaway.start_from(empty, "shuffled")
        import_ledger(path=shuffled, actor=COMMAND_LINE, now=timezone.now())
        marks["same_credit_in_any_order"] = [_is_solvable(case, _renamed) for case in cases]
    return {name: rate_of(sum(each), len(each)) for name, each in marks.items()}


def _start(case: Case) -> tuple[Request, Scope]:
    complaint = complaint_from(case.request | {"invoice_id": None})
    request = Request(
        customer_id=complaint.customer.external_id,
        message=complaint.message,
        received_at=complaint.received_at or timezone.now(),
    )
    return request, Scope(complaint.customer, COMMAND_LINE)


def _is_solvable(case: Case, id_of: Callable[[str], str]) -> bool:
    request, scope = _start(case)

    async def owed(tools: Tools) -> list[Credit]:
        credits = []
        for id_ in await nodes.all_invoices(tools, request.customer_id):
            call = await tools.call(Recomputation, "recompute_invoice", invoice_id=id_)
            credits += [Credit(invoice_id=id_, **dict(each)) for each in call.result.owed]
        return credits

    wanted = case.answer.credit_notes
    renamed = (each.model_copy(update={"invoice_id": id_of(each.invoice_id)}) for each in wanted)
    return Counter(with_tools(scope, owed)) == Counter(renamed)


def _asked_about(case: Case) -> list[str]:
    """Where there is a cause, the answer's invoices need not be the one that was asked about."""
    if case.answer.asked_invoice:
        return [case.answer.asked_invoice]
    return (case.answer.root_causes == ["no_error"] and case.answer.invoice_ids) or []


def _is_located(case: Case) -> bool:
    request, scope = _start(case)

    async def located(tools: Tools) -> list[str]:
        ask = partial(tools.call, results.CustomerRecord, "get_customer")
        customer = (await ask(customer_id=request.customer_id)).result
        reading = read_message(request.message, nodes.local_today(request, customer))
        invoices = await nodes.all_invoices(tools, request.customer_id)
        summaries = [listed.summary for listed in invoices.values()]
        location = locate(reading, summaries, case.request.get("invoice_id"))
        return location.asked + location.also_fitting

    return set(_asked_about(case)) <= set(with_tools(scope, located))


def _facts_of(case: Case) -> Facts:
    request, scope = _start(case)
    report: Report = investigate(request, scope, lambda _: None)
    brief, reply = report.brief, report.customer_reply
    return Facts(brief, report.drafts, report.evidence, reply, request.message, brief.language)


def _renamed(id_: str) -> str:
    return hashlib.sha256(id_.encode()).hexdigest()[:16]


def _shuffled_copy(ledger: Path) -> Path | None:
    """Only of plain CSV files, as the built-in sets have."""
    try:
        tables = {path.stem: list(_rows(path)) for path in sorted(ledger.glob("*.csv"))}
    except (UnicodeError, csv.Error):
        return None
    if not all("id" in next(iter(tables.get(name, ())), ()) for name in _RENAMED_TABLES):
        return None
    copy: Path = settings.BILLSLEUTH_HOME / "shuffled"
    copy.mkdir()
    for name, rows in ((name, rows) for name, rows in tables.items() if rows):
        Random(name).shuffle(rows)
        for row in rows:
            for column in {"invoice_id", "id" if name in _RENAMED_TABLES else ""} & row.keys():
                row[column] = _renamed(row[column])
        with (copy / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, rows[0], extrasaction="ignore")
            writer.writeheader()
            writer.writerows(rows)
    return copy


def _rows(path: Path) -> Iterator[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        yield from csv.DictReader(file)
