"""A dispute's numbered evidence, between its rows and the agent's records."""

from collections.abc import Sequence

from agent import credits, evidence
from agent.contract import Brief, NoteState
from investigations.models import Evidence, Investigation


def stored_evidence(investigation: Investigation) -> list[evidence.Evidence]:
    return [
        evidence.Evidence(
            id=str(item),
            key=item.key,
            claim=item.claim,
            source_tool=item.source_tool,
            source_ref=item.source_ref,
            value=item.value,
            audit_id=item.source_id,
        )
        for item in investigation.evidence.all()
    ]


def save_evidence(investigation: Investigation, items: Sequence[evidence.Evidence]) -> None:
    Evidence.objects.bulk_create(
        Evidence(
            investigation=investigation,
            number=int(item.id.removeprefix("E")),
            source_id=item.audit_id,
            **item.model_dump(exclude={"id", "audit_id"}),
        )
        for item in items
    )


def with_amounts_of(
    brief: Brief,
    notes: Sequence[NoteState],
    customer_id: str,
    known: list[evidence.Evidence],
    audit_id: int | None = None,
) -> list[evidence.Evidence]:
    """An amount that a person has set becomes evidence too, so that the reply may state it."""
    return evidence.numbered(known, credits.as_evidence(brief, notes, customer_id, audit_id))
