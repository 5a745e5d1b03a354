"""What a model may hand back. Each docstring and description is what the model sees."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, field_validator

from agent.intake.clues import AskKind
from billing.diagnosis.causes import CAUSES

ROOT_CAUSES = (*CAUSES, "no_error", "unexplained", "unverifiable", "not_billing")
NOTHING = "nothing"  # As a kind: the words ask for nothing.
Money = Annotated[Decimal, Field(ge=0, max_digits=19, decimal_places=4)]


def _some_of(names: Iterable[str], **options: Any) -> Any:
    """The schema lists the names, but an unknown one does not void the whole answer."""
    return Field(json_schema_extra={"items": {"type": "string", "enum": list(names)}}, **options)


class SortedParts(BaseModel):
    """Says what each part of a customer's message asks for."""

    kinds: list[str] = _some_of([*AskKind, NOTHING], description="One for each part, in order.")
    language: str = Field(pattern=r"^[a-z]{2}$", description="ISO 639-1 code of the message.")


class SubmitFindings(BaseModel):
    """Ends the investigation with your conclusions."""

    causes: list[str] = _some_of(ROOT_CAUSES, min_length=1)
    invoices: list[str] = Field(
        max_length=500, description="Ids of the invoices with a cause, or else the one asked about."
    )
    overcharge: Money = Field(description="All that is still owed to the customer; 0 if nothing.")
    action: Literal["credit_note", "explain_only", "escalate"]
    reasoning: str = Field(max_length=4000, description="A few sentences for the reviewer.")

    @field_validator("causes")
    @classmethod
    def _known(cls, causes: list[str]) -> list[str]:
        if unknown := set(causes) - set(ROOT_CAUSES):
            raise ValueError(f"{min(unknown)[:40]!r} is none of {', '.join(ROOT_CAUSES)}")
        return sorted(set(causes))


class WriteUp(BaseModel):
    """Hands in the finished text."""

    reply: str = Field(min_length=1, description="For the customer, in plain text.")
    internal_note: str = Field("", description="For the reviewer, in English, if one is asked for.")
    needs_person: bool = Field(False, description="The facts do not answer what was asked.")
