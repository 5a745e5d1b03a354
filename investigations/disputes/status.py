"""A dispute's status and reply follow from its findings and the state of its credit notes."""

from collections.abc import Sequence
from datetime import datetime

from agent import evidence
from agent.contract import Brief, Handover, NoteState
from agent.llm.spend import model_mode
from agent.write_up import LANGUAGES, customer_reply
from billing.models import AuditEntry, CreditNote
from billing.money import amount_text
from investigations.jobs import leases
from investigations.models import Dispute, Evidence, Investigation, Rewording

Status = Dispute.Status
OPEN_QUESTION = "The customer has written again, and the rules cannot answer it."


def state_of(note: CreditNote) -> NoteState:
    return NoteState(
        id=note.public_id,
        invoice_id=note.invoice.external_id,
        invoice_number=note.invoice.shown_number,
        amount=amount_text(note.amount, note.currency),
        remedy=note.remedy,
        status=note.status,
        number=note.number,
        is_settled=note.settled_at is not None,
        route=note.route,
    )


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


def _with_amounts_of(
    notes: Sequence[NoteState],
    dispute: Dispute,
    known: list[evidence.Evidence],
    audit_id: int | None,
) -> list[evidence.Evidence]:
    """An amount that a person has set becomes evidence too, so that the reply may state it."""
    ref = dispute.customer.external_id
    new = evidence.of_total([note.amount for note in notes], "finance", audit_id, ref)
    for note in notes:
        fact = ("draft", f"Amount of {note.id} for {note.invoice_id}", note.amount)
        new += evidence.sourced("finance", audit_id, note.id, [fact])
    return evidence.numbered(known, new)


def open_brief(dispute: Dispute, notes: Sequence[CreditNote], brief: Brief | None = None) -> Brief:
    """The findings, less the questions that a person has dealt with since."""
    assert dispute.investigation
    brief = brief or Brief.model_validate(dispute.investigation.brief)
    handovers = [each for each in brief.handovers if not _is_dealt_with(each, notes)]
    return brief.model_copy(update={"handovers": handovers})


def reply_once_issued(dispute: Dispute, draft: CreditNote) -> str:
    """For the reviewer: what the customer will be told if this draft is approved."""
    assert dispute.investigation
    notes = dispute.current_notes()
    issued = {"status": "issued", "number": "CN-…"}
    states = [state_of(n).model_copy(update=issued if n == draft else {}) for n in notes]
    facts = _with_amounts_of(states, dispute, stored_evidence(dispute.investigation), None)
    return customer_reply(open_brief(dispute, notes), states, facts)


def refresh(note: CreditNote, now: datetime, source: AuditEntry | None = None) -> list[Dispute]:
    """After a change to a note. A dispute that is being investigated catches up by itself."""
    disputes = list(note.disputes.exclude(status__in=Dispute.PENDING).order_by("pk"))
    for dispute in disputes:
        settle(dispute, dispute.current_notes(), None, now, source=source)
    return disputes


def settle(
    dispute: Dispute,
    notes: Sequence[CreditNote],
    brief: Brief | None,
    now: datetime,
    *,
    reply: str | None = None,
    source: AuditEntry | None = None,
) -> None:
    assert dispute.investigation
    brief = open_brief(dispute, notes, brief)
    if any(note.status == CreditNote.Status.DRAFT for note in notes):
        dispute.status = Status.AWAITING_APPROVAL
    elif brief.handovers or dispute.has_open_question:
        dispute.status = Status.ESCALATED
    else:
        dispute.status = Status.RESOLVED if notes else Status.ANSWERED

    if reply is None:
        states = [state_of(note) for note in notes]
        known = stored_evidence(dispute.investigation)
        facts = _with_amounts_of(states, dispute, known, source.pk if source else None)
        save_evidence(dispute.investigation, facts[len(known) :])
        reply, dispute.template_reply = customer_reply(brief, states, facts), ""
        if brief.language not in LANGUAGES and model_mode() != "off":
            queue_rewording(dispute, now)
    dispute.customer_reply = reply
    reasons = [*map(str, brief.handovers), *[OPEN_QUESTION] * dispute.has_open_question]
    dispute.escalation_reason = "\n".join(reasons)
    dispute.resolved_at = (
        (dispute.resolved_at or now) if dispute.status == Status.RESOLVED else None
    )
    dispute.save(
        update_fields=[
            "status",
            "customer_reply",
            "template_reply",
            "escalation_reason",
            "resolved_at",
        ]
    )


def queue_rewording(dispute: Dispute, now: datetime, wish: str = "") -> None:
    leases.wake(Rewording.objects.create(dispute=dispute, wish=wish, **leases.as_due(now)))


def hand_over_question(dispute: Dispute) -> None:
    """It stays open until a person closes the dispute. The reply is left as it is."""
    dispute.has_open_question = True
    dispute.escalation_reason = f"{dispute.escalation_reason}\n{OPEN_QUESTION}".strip()
    fields = ["has_open_question", "escalation_reason"]
    if dispute.status in (Status.ANSWERED, Status.RESOLVED):
        dispute.status, dispute.resolved_at = Status.ESCALATED, None
        fields += ["status", "resolved_at"]
    dispute.save(update_fields=fields)


def _is_dealt_with(handover: Handover, notes: Sequence[CreditNote]) -> bool:
    """A credit that a person has drafted answers the question that was handed to them."""
    return any(
        note.amount_reason
        and note.status in (CreditNote.Status.DRAFT, CreditNote.Status.ISSUED)
        and handover.invoice_id in ("", note.invoice.external_id)
        for note in notes
    )
