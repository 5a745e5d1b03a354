"""A dispute's credit notes: which of them count, and their amounts as evidence."""

from collections.abc import Iterable, Sequence

from agent import evidence
from agent.contract import NoteState
from agent.evidence import Evidence, Fact


def counts(status: str) -> bool:
    """A rejected or reversed note is listed, but is in no total."""
    return status in ("draft", "issued")


def counting(notes: Iterable[NoteState]) -> list[NoteState]:
    return [note for note in notes if counts(note.status)]


def as_evidence(
    notes: Sequence[NoteState], customer_id: str, audit_id: int | None
) -> list[Evidence]:
    """What a person has set or decided, so that a reply may state it."""
    amounts = [note.amount for note in counting(notes)]
    items = evidence.of_total(amounts, "finance", audit_id, customer_id)
    for note in notes:
        facts: list[Fact] = [("draft", f"Amount of {note.id} for {note.invoice_id}", note.amount)]
        items += evidence.sourced("finance", audit_id, note.id, facts)
    return items
