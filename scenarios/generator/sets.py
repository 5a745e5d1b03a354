"""Whole sets, written in the acceptance format: ledger/, disputes.jsonl and answers.jsonl."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import chain, cycle, islice
from pathlib import Path
from random import Random
from typing import Any

from scenarios.generator import customers, self_check, stories, tickets
from scenarios.generator.answers import answer_to
from scenarios.generator.biller import total
from scenarios.generator.catalogue import TODAY
from scenarios.generator.contracts import stories as contract_stories
from scenarios.generator.contracts.answers import answer_to as contract_answer_to
from scenarios.generator.contracts.ledger import Account as ContractAccount
from scenarios.generator.contracts.price_list import price_list_rows
from scenarios.generator.ledger import Account, Tables, catalogue_rows, merged, write_ledger

DEFAULT_SEED = 1
HOLDOUT_SHARE = 0.3
SIZES = {"standard": 150, "hard": 120, "contracts": 2 * len(contract_stories.KINDS), "tickets": 150}


@dataclass(frozen=True)
class Scenario:
    rows: Tables
    dispute: dict[str, Any]
    answer: dict[str, Any]


def scenario(kind: str, number: int, seed: int = DEFAULT_SEED, persona: str = "") -> Scenario:
    rng = Random(f"{seed} {kind} {number}")
    story = stories.tell(kind, rng)
    account = Account(story, number)
    answer = answer_to(account)
    self_check.check(account.rows, answer)

    market = story.contract.market
    doubled = {"duplicate_invoice", "duplicate_charge", "failed_payment", "refunded_duplicate"}
    knowledge = customers.Knowledge(
        language=market.language,
        invoice=account.invoice_id(story.asked),
        total=total(story.billed(story.asked)),
        currency=market.currency,
        issue_date=story.contract.period_start(story.asked),
        sees_two_charges=bool(story.twists & doubled),
        says_cancelled="says_cancelled" in story.twists,
    )
    persona = persona or rng.choice(list(customers.PERSONAS))
    if persona == "angry":
        answer["never_say"] = str(customers.DEMAND)
    complaint = customers.complain(persona, knowledge, rng)
    # With the month wrong and other invoices for the same total, nobody could tell which is meant.
    alike = [row for row in account.rows["invoices"] if row["total"] == knowledge.total]
    if complaint["misremembers"] == "month" and len(alike) > 1 and not answer["credit_notes"]:
        answer["invoice_ids"] = None
        if not story.bugs:
            answer.pop("reason", None)
    return _filed(number, account.rows, complaint, answer)


def contract_scenario(kind: str, number: int, seed: int = DEFAULT_SEED) -> Scenario:
    """Where nothing is owed the answer depends on the invoice meant, so a clerk names it."""
    rng = Random(f"{seed} {kind} {number}")
    story = contract_stories.tell(kind, rng)
    account = ContractAccount(story, number)
    answer, market = contract_answer_to(account), story.deal.market
    knowledge = customers.Knowledge(
        language=market.language,
        invoice=account.ids[story.asked],
        total=story.billed[story.asked].total,
        currency=market.currency,
        issue_date=story.asked[0],
        sees_two_charges=False,
        says_cancelled=False,
    )
    persona = rng.choice(list(customers.PERSONAS)) if answer["credit_notes"] else "finance_clerk"
    if persona == "angry":
        answer["never_say"] = str(customers.DEMAND)
    return _filed(number, account.rows, customers.complain(persona, knowledge, rng), answer)


def ticket_scenario(ticket: tickets.Ticket, number: int, seed: int = DEFAULT_SEED) -> Scenario:
    account = tickets.account_for(ticket, number, Random(f"{seed} ticket {number}"))
    answer = tickets.answer_to(ticket, account)
    self_check.check(account.rows, answer | {"root_causes": []})
    return _filed(number, account.rows, {"message": tickets.message_of(ticket, account)}, answer)


def _filed(
    number: int, rows: Tables, complaint: dict[str, Any], answer: dict[str, Any]
) -> Scenario:
    ticket = {"external_id": f"T-{number:04d}"}
    dispute = {"customer_id": rows["customers"][0]["id"], "received_at": f"{TODAY}T12:00:00+00:00"}
    return Scenario(rows, ticket | dispute | complaint, ticket | answer)


def _kinds(name: str, size: int) -> list[str]:
    if name == "hard":
        return list(islice(cycle(stories.HARD), size))
    if name == "contracts":
        return list(islice(cycle([*contract_stories.FAULTY, *contract_stories.RIGHT]), size))
    right = size // 5
    return [*islice(cycle(stories.FAULTY), size - right), *islice(cycle(stories.RIGHT), right)]


def generate(name: str, size: int | None = None, seed: int = DEFAULT_SEED) -> list[Scenario]:
    if name == "tickets":
        written = list(tickets.all_tickets())
        Random(seed).shuffle(written)
        return [ticket_scenario(each, n, seed) for n, each in enumerate(written[:size], 1)]
    kinds = _kinds(name, size or SIZES[name])
    Random(seed).shuffle(kinds)
    make = contract_scenario if name == "contracts" else scenario
    return [make(kind, number, seed) for number, kind in enumerate(kinds, 1)]


def holdout_of(answers: Sequence[dict[str, Any]], seed: int = DEFAULT_SEED) -> set[str]:
    """Every kind gives its share; what rounding leaves over is carried to the next kind."""
    by_kind = defaultdict(list)
    for answer in answers:
        by_kind[answer.get("kind", "")].append(answer["external_id"])
    holdout: set[str] = set()
    seen = 0
    for kind, ids in sorted(by_kind.items()):
        seen += len(ids)
        wanted = round(seen * HOLDOUT_SHARE) - len(holdout)
        holdout.update(Random(f"{seed} {kind}").sample(sorted(ids), wanted))
    return holdout


def write_set(folder: Path, scenarios: Sequence[Scenario]) -> None:
    parts = [catalogue_rows(), *(each.rows for each in scenarios)]
    if any("usage" in each.rows for each in scenarios):
        parts.append(price_list_rows())
    write_ledger(folder / "ledger", [merged(parts)])
    write_json_lines(folder / "disputes.jsonl", (each.dispute for each in scenarios))
    write_json_lines(folder / "answers.jsonl", (each.answer for each in scenarios))


def write_json_lines(path: Path, values: Iterable[dict[str, Any]]) -> None:
    lines = (json.dumps(value, ensure_ascii=False) + "\n" for value in values)
    path.write_text("".join(lines), encoding="utf-8")


def write_large_ledger(
    folder: Path, invoices: int, faulty_share: float = 0.02, seed: int = DEFAULT_SEED
) -> None:
    """Ten invoices a customer, as near as cancellations allow."""

    def accounts() -> Iterator[Tables]:
        rng, written, number = Random(seed), 0, 0
        monthly = [kind for kind in stories.RIGHT if kind != "right_renewal"]
        while written < invoices:
            kinds = list(stories.FAULTY) if rng.random() < faulty_share * 10 else monthly
            rows = Account(
                stories.tell(rng.choice(kinds), rng, periods=10), number := number + 1
            ).rows
            written += len(rows["invoices"])
            yield rows

    write_ledger(folder, chain([catalogue_rows()], accounts()))


def long_account(number: int, months: int, events: int, seed: int = DEFAULT_SEED) -> Tables:
    """One account with many seat changes, and a wrong price on its last invoice."""
    rng = Random(seed)
    story = stories.plain_story("long", rng, months)
    story.contract.start = date(story.contract.start.year, story.contract.start.month, 1)
    for index in range(events):
        story.happen(
            rng,
            "quantity_change",
            index % months,
            hour=1 + index // months,
            seats=rng.randint(20, 40),
        )
    story.bugs[months - 1] = ("wrong_plan_price",)
    return Account(story, number).rows
