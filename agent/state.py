import operator
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Protocol

from pydantic import BaseModel

from agent.contract import Brief, Examined, Found, NoteState, Request, Step
from agent.evidence import Evidence, numbered
from agent.intake import Reading
from agent.intake.locate import Location
from agent.llm.chat import Message, Model, ToolCall, ToolSpec, Turn
from agent.llm.forms import SubmitFindings
from agent.tools.calls import Tools
from agent.tools.results import AccountVerdicts, CustomerRecord, InvoiceSummary

Update = dict[str, Any]


class Listed(BaseModel):
    summary: InvoiceSummary
    audit_id: int


class State(BaseModel):
    request: Request
    mode: str = "off"
    customer: CustomerRecord | None = None
    reading: Reading = Reading()
    invoices: dict[str, Listed] = {}
    location: Location = Location()
    account: AccountVerdicts | None = None
    examined: dict[str, Examined] = {}
    found: Found = Found()
    unrecorded_claims: list[str] = []

    messages: Annotated[list[Message], operator.add] = []
    turn: Turn | None = None
    turns: int = 0
    was_nudged: bool = False
    was_corrected: bool = False
    findings: SubmitFindings | None = None
    no_findings_because: str = ""

    brief: Brief | None = None
    drafts: list[NoteState] = []
    customer_reply: str = ""
    template_reply: str = ""
    internal_note: str = ""
    evidence: Annotated[list[Evidence], numbered] = []
    steps: Annotated[list[Step], operator.add] = []


class ModelTools(Protocol):
    async def specs(self) -> list[ToolSpec]: ...

    async def answer(self, calls: Sequence[ToolCall]) -> list[str]: ...


@dataclass(frozen=True)
class Context:
    """What one run needs from outside. Nothing is shared between runs."""

    tools: Tools
    model: Model | None
    model_tools: ModelTools
    on_step: Callable[[str], Awaitable[None]]  # It raises to stop a run that has lost its lease.
