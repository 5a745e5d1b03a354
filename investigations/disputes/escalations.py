"""What a person can do with a dispute that the proof could not settle."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from billing.audit import Actor
from billing.credit_notes import drafting
from billing.diagnosis.remedies import Purpose
from billing.errors import RefusedError
from billing.ledger.books import check_customer
from billing.models import AcceptedDifference, CreditNote, Invoice, User
from investigations.disputes import status, trail
from investigations.disputes.filing import checked_message, queue_again
from investigations.integrations.zendesk import notes as zendesk_notes
from investigations.models import Dispute


@contextmanager
def _handling(
    what: str, permission: str, dispute: Dispute, user: User, now: datetime
) -> Iterator[Dispute]:
    subject = ("dispute", dispute.public_id)
    with trail.attempt_on(
        dispute.customer, what, permission=permission, user=user, now=now, subject=subject
    ):
        dispute = Dispute.objects.get(pk=dispute.pk)
        if dispute.is_pending:
            raise RefusedError(
                "still_running", f"{dispute} is being investigated. Wait for the result."
            )
        yield dispute


def draft_by_hand(
    *,
    dispute: Dispute,
    invoice: Invoice,
    purpose: Purpose,
    amount: int,
    reason: str,
    user: User,
    now: datetime,
) -> CreditNote:
    with _handling("draft_by_hand", "billing.add_creditnote", dispute, user, now) as dispute:
        note, entry = drafting.draft_by_hand(
            customer=dispute.customer,
            invoice_id=invoice.external_id,
            purpose=purpose,
            amount=amount,
            reason=reason,
            user=user,
            now=now,
        )
        dispute.credit_notes.add(note)
        status.refresh(note, now, source=entry)
        return note


def accept_difference(
    *, dispute: Dispute, invoice: Invoice, reason: str, user: User, now: datetime
) -> None:
    with _handling("accept", "billing.add_accepteddifference", dispute, user, now) as dispute:
        check = check_customer(dispute.customer).invoice(invoice.external_id)
        if not check.root_causes:
            raise RefusedError("no_difference", f"{invoice} has no difference to accept.")
        gap = check.gap._asdict()
        AcceptedDifference.objects.update_or_create(
            invoice=invoice,
            defaults=gap | {"reason": reason, "accepted_by": user, "accepted_at": now},
        )
        actor, data = Actor.of(user), gap | {"invoice": invoice.external_id}
        trail.record(
            "difference_accepted", dispute, actor=actor, now=now, data=data, text={"reason": reason}
        )
        queue_again(dispute=dispute, actor=actor, now=now, why="a difference was accepted")


def close(*, dispute: Dispute, reply: str, user: User, now: datetime) -> None:
    with _handling("close", "investigations.change_dispute", dispute, user, now) as dispute:
        if dispute.status == Dispute.Status.AWAITING_APPROVAL:
            raise RefusedError("draft_open", "Approve or reject its drafts first.")
        text = {"old_reply": dispute.customer_reply, "new_reply": checked_message(reply)}
        dispute.status, dispute.resolved_at = Dispute.Status.RESOLVED, now
        dispute.customer_reply, dispute.escalation_reason = text["new_reply"], ""
        dispute.template_reply, dispute.has_open_question = "", False
        dispute.save()
        trail.record("closed", dispute, actor=Actor.of(user), now=now, text=text)
        zendesk_notes.of_standing("closed", dispute, now)


def run_again(*, dispute: Dispute, user: User, now: datetime) -> None:
    with _handling("run_again", "investigations.change_dispute", dispute, user, now) as dispute:
        queue_again(dispute=dispute, actor=Actor.of(user), now=now, why="asked for")
