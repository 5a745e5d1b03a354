"""One line of a results file, and the file itself."""

from decimal import Decimal
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from agent.llm.chat import complaints
from agent.llm.forms import SubmitFindings
from billing.errors import RefusedError
from billing.importers.json_files import read_json_lines
from scenarios.evaluation.cases import Answer, Credit


class Outcome(BaseModel):
    """What the database held when the run was over."""

    action: str = ""
    root_causes: list[str] = []
    reasons: list[str] = []
    invoice_ids: list[str] = []
    credits: list[Credit] = []
    undercharge: Decimal = Decimal(0)
    past_draft: int = 0
    handovers: list[str] = []
    asks: list[str] = []
    language: str = ""
    customer_said: list[str] = []
    reply: str = ""
    follow_up_reply: str = ""
    met_goal: bool | None = None
    evidence: list[dict[str, str]] = []
    model_findings: SubmitFindings | None = None
    model_failures: list[str] = []
    model_calls: int = 0
    tokens: int = 0
    cost: Decimal = Decimal(0)
    seconds: float = 0
    crash: str = ""


class Setup(BaseModel):
    """What a result depends on. An interrupted evaluation resumes only under the same one."""

    name: str
    data: str
    code: str
    split: str
    trials: int
    mode: str
    model: str
    model_settings: str
    customer_model: str


class Run(BaseModel):
    setup: Setup
    trial: int
    split: str
    answer: Answer
    outcome: Outcome
    failed: list[str]  # For people and for jq. Reports mark the outcome afresh.
    trace: list[dict[str, Any]] = []

    @property
    def scenario(self) -> str:
        return self.answer.external_id


def read_runs(path: Path) -> list[Run]:
    runs = []
    for number, value in read_json_lines(path):
        try:
            runs.append(Run.model_validate(value))
        except ValidationError as error:
            message = f"{path.name}, line {number} is no evaluation run: {complaints(error)}"
            raise RefusedError("not_a_run", message) from None
    if not runs:
        raise RefusedError("not_a_run", f"{path.name} holds no runs.")
    return runs


def as_lines(runs: list[Run]) -> str:
    return "".join(f"{run.model_dump_json()}\n" for run in runs)
