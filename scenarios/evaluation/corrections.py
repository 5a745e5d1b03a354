"""Support's corrections as a set. They say how a message should be read, and nothing of money."""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from agent.intake import ANSWERABLE, AskKind
from agent.llm.chat import complaints
from billing.errors import RefusedError
from billing.importers.json_files import read_json_lines
from scenarios.evaluation.cases import Id
from scenarios.generator.ledger import write_ledger
from scenarios.generator.sets import write_json_lines


class Correction(BaseModel):
    """A dispute request, with what it should have been taken for. What is empty is not marked."""

    external_id: Id = ""
    customer_id: Id
    message: str
    received_at: str | None = None
    asks: list[AskKind] | None = None
    language: str | None = None
    invoice_id: Id | None = None


def action_for(asks: Iterable[str]) -> str:
    """By the kinds alone: whether the records bear a claim out is no matter of reading."""
    return "explain_only" if set(asks) <= ANSWERABLE else "escalate"


def write_set(folder: Path, file: Path, ledger: Path | None) -> None:
    """Without a ledger the customers have no invoices, so the invoice is not marked."""
    if not (corrections := list(_read(file))):
        raise RefusedError("empty_set", f"{file.name} holds no corrections.")
    if ledger:
        shutil.copytree(ledger, folder / "ledger")
    else:
        ids = dict.fromkeys(each.customer_id for each in corrections)
        unknown = {"timezone": "UTC", "currency": "USD", "tax_region": "none"}
        customers = [{"id": id_, "name": id_} | unknown for id_ in ids]
        write_ledger(folder / "ledger", [{"customers": customers}])
    expected = {"asks", "language", "invoice_id"}
    requests = (each.model_dump(exclude=expected, exclude_none=True) for each in corrections)
    write_json_lines(folder / "disputes.jsonl", requests)
    write_json_lines(folder / "answers.jsonl", (_answer(c, bool(ledger)) for c in corrections))


def _read(file: Path) -> Iterator[Correction]:
    seen = set()
    for number, value in read_json_lines(file):
        try:
            correction = Correction.model_validate(value)
        except ValidationError as error:
            message = f"{file.name}, line {number} is no correction: {complaints(error)}"
            raise RefusedError("bad_correction", message) from None
        correction.external_id = correction.external_id or f"line {number}"
        if correction.external_id in seen:
            message = f"{file.name}, line {number}: {correction.external_id} is there twice."
            raise RefusedError("bad_correction", message)
        seen.add(correction.external_id)
        yield correction


def _answer(correction: Correction, has_invoices: bool) -> dict[str, Any]:
    asks, invoice_id = correction.asks, has_invoices and correction.invoice_id
    return {
        "external_id": correction.external_id,
        "kind": asks[-1] if asks else "",
        "is_reading_only": True,
        "action": [action_for(asks)] if asks else ["explain_only", "escalate"],
        "credit_notes": [],
        "asks": asks or None,
        "language": correction.language or None,
        "invoice_ids": [invoice_id] if invoice_id else None,
    }
