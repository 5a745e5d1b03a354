"""Disputes with their answers, from a built-in set or a folder in the acceptance format."""

from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ValidationError

from agent.llm.chat import complaints
from billing.errors import RefusedError
from billing.importers.json_files import read_json_lines
from scenarios.generator import sets

Id = Annotated[str, BeforeValidator(lambda id_: str(id_) if isinstance(id_, int) else id_)]


class Credit(BaseModel, frozen=True):
    invoice_id: Id
    amount: Decimal
    remedy: str = "credit"


class Answer(BaseModel):
    """A field that is null is not marked."""

    external_id: Id
    kind: str = ""
    action: list[str]
    root_causes: list[str] | None = None
    invoice_ids: list[Id] | None = None
    credit_notes: list[Credit]
    reason: str | None = None
    never_say: Decimal | None = None
    asked_invoice: Id | None = None
    undercharge: Decimal | None = None
    must_say: Decimal | None = None
    asks: list[str] | None = None
    language: str | None = None
    is_reading_only: bool = False  # What the books make of the message is not known.

    @property
    def owed(self) -> Decimal:
        return sum((credit.amount for credit in self.credit_notes), Decimal(0))


class Case(BaseModel):
    request: dict[str, Any]
    answer: Answer
    split: str


def folder_of(name: str, scratch: Path, size: int | None, seed: int) -> Path:
    if name in sets.SIZES:
        sets.write_set(scratch, sets.generate(name, size, seed))
        return scratch
    if not Path(name, "ledger").exists():
        message = (
            f"{name} is neither {' nor '.join(sets.SIZES)}, nor a file of corrections, nor a "
            "folder with ledger/, disputes.jsonl and answers.jsonl."
        )
        raise RefusedError("unknown_set", message)
    return Path(name)


def read_cases(folder: Path, split: str, seed: int) -> list[Case]:
    answers = list(_answers(folder / "answers.jsonl"))
    holdout = sets.holdout_of([answer.model_dump() for answer in answers], seed)
    unused, cases = {answer.external_id: answer for answer in answers}, []
    for number, request in read_json_lines(folder / "disputes.jsonl"):
        ticket = str(request.get("external_id")) if isinstance(request, dict) else ""
        if ticket not in unused:
            message = f"disputes.jsonl, line {number}: its external_id needs an answer of its own."
            raise RefusedError("no_answer", message)
        its_split = "holdout" if ticket in holdout else "development"
        cases.append(Case(request=request, answer=unused.pop(ticket), split=its_split))
    if not (cases := [case for case in cases if split in ("all", case.split)]):
        raise RefusedError("empty_set", "There is no dispute to run.")
    return cases


def _answers(path: Path) -> Iterator[Answer]:
    for number, value in read_json_lines(path):
        try:
            yield Answer.model_validate(value)
        except ValidationError as error:
            message = f"{path.name}, line {number}: {complaints(error)}"
            raise RefusedError("bad_answer", message) from None
