"""All that a numbered note says, as it is stored in `CreditNote.document`.

Amounts are text in major units, and negative on a reversal.
"""

from datetime import date
from decimal import Decimal
from typing import Any, Self

from django.utils import timezone
from pydantic import BaseModel

from billing.diagnosis.causes import label_of
from billing.diagnosis.remedies import REMEDIES, Purpose
from billing.models import CreditNote
from billing.money import to_major

FORMAT = 2


class Party(BaseModel):
    id: str = ""
    name: str
    address: str
    tax_id: str
    country: str = ""  # It is in the address too. Here it picks the shapes of Han characters.


class CreditedInvoice(BaseModel):
    number: str
    issue_date: date
    total: Decimal
    tax_percent: str  # All rates together, or empty where the books do not give them.


class Tax(BaseModel):
    code: str = ""
    percent: str  # Empty where the books do not give the rate.
    amount: Decimal

    @property
    def rate_text(self) -> str:
        return f"{self.percent}%" if self.percent else "as invoiced"


class Line(BaseModel):
    description: str
    net: Decimal
    taxes: list[Tax] = []

    @property
    def tax(self) -> Decimal:
        return sum((tax.amount for tax in self.taxes), self.net - self.net)

    @property
    def total(self) -> Decimal:
        return self.net + self.tax

    @property
    def rate_text(self) -> str:
        return " + ".join(dict.fromkeys(tax.rate_text for tax in self.taxes)) or "0%"

    def negated(self) -> Self:
        taxes = [tax.model_copy(update={"amount": -tax.amount}) for tax in self.taxes]
        return self.model_copy(update={"net": -self.net, "taxes": taxes})


class Document(BaseModel):
    format: int = FORMAT
    title: str
    issue_date: date
    summary: str
    currency: str
    issuer: Party
    recipient: Party
    invoice: CreditedInvoice
    lines: list[Line]

    @property
    def net(self) -> Decimal:
        return sum((line.net for line in self.lines), Decimal())

    @property
    def tax(self) -> Decimal:
        return sum((line.tax for line in self.lines), Decimal())

    @property
    def total(self) -> Decimal:
        return self.net + self.tax

    @property
    def taxes(self) -> list[Tax]:
        """The lines' tax, added up by rate."""
        sums: dict[tuple[str, str], Decimal] = {}
        for tax in (tax for line in self.lines for tax in line.taxes):
            sums[tax.code, tax.percent] = sums.get((tax.code, tax.percent), 0) + tax.amount
        return [Tax(code=code, percent=percent, amount=x) for (code, percent), x in sums.items()]


def document_of(note: CreditNote) -> Document:
    """Of any numbered note, whichever release issued it."""
    stored: Any = note.document
    return Document.model_validate(stored) if "format" in stored else _from_format_1(note, stored)


def title_of(note: CreditNote) -> str:
    kind = "Credit note" if REMEDIES[note.remedy].reverses_revenue else "Refund of a second payment"
    return f"Reversal {note.number}" if note.reverses_id else f"{kind} {note.number}"


def summary_of(note: CreditNote, invoice: CreditedInvoice) -> str:
    against = f"invoice {invoice.number} of {invoice.issue_date}"
    if note.reverses:
        return f"Reverses {note.reverses.number} on {against}."
    if note.purpose == Purpose.GOODWILL:
        return f"Goodwill credit on {against}."
    if note.purpose == Purpose.SECOND_PAYMENT:
        return f"Returns a second payment on {against}. The invoice and its tax stand."
    return f"Corrects {against}."


def _from_format_1(note: CreditNote, stored: dict[str, Any]) -> Document:
    """It held only the parties and the invoice. The note's frozen figures make its one line."""
    invoice = CreditedInvoice.model_validate(stored["invoice"])
    line = Line(
        description="; ".join(map(label_of, note.causes)) or note.remedy_label,
        net=to_major(note.net or 0, note.currency),
    )
    if REMEDIES[note.remedy].reverses_revenue:
        line.taxes = [
            Tax(percent=invoice.tax_percent, amount=to_major(note.tax or 0, note.currency))
        ]
    return Document(
        format=1,
        title=title_of(note),
        issue_date=timezone.localdate(note.decided_at),
        summary=summary_of(note, invoice),
        currency=note.currency,
        issuer=stored["issuer"],
        recipient=stored["recipient"],
        invoice=invoice,
        lines=[line.negated() if note.reverses_id else line],
    )
