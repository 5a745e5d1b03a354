"""The model rewords or translates a finished reply. If it fails, the old one stands."""

from datetime import datetime

from asgiref.sync import async_to_sync
from django.db import transaction
from django.utils import timezone

from agent.grounding import Facts
from agent.llm import writing
from agent.llm.spend import model_mode
from billing.audit import WORKER, Actor
from billing.errors import RefusedError
from investigations.disputes import outcome, trail
from investigations.disputes.evidence import stored_evidence
from investigations.disputes.model_access import model_for
from investigations.jobs.leases import Lease
from investigations.jobs.runner import Runner
from investigations.models import Dispute, Rewording


@transaction.atomic
def ask_for_rewording(*, dispute: Dispute, wish: str, actor: Actor, now: datetime) -> None:
    if model_mode() == "off":
        raise RefusedError("no_model", "No model is set up.")
    dispute = Dispute.objects.select_for_update(no_key=True).get(pk=dispute.pk)
    if dispute.is_pending:
        raise RefusedError("still_running", f"{dispute} has no reply yet.")
    if not dispute.rewordings.exclude(wake_at=None).exists():
        outcome.queue_rewording(dispute, now, wish)
        trail.record("rewording_asked", dispute, actor=actor, now=now, text={"wish": wish})


def _work(lease: Lease[Rewording]) -> None:
    dispute = lease.job.dispute
    model = model_for(dispute, dispute.investigation_id, may_wait=True)
    if model is None or dispute.is_pending or dispute.investigation is None:
        lease.finish(problem="There is no model, or no reply to reword.")
        return
    notes = dispute.current_notes()
    brief = outcome.open_brief(dispute, notes)
    facts = Facts(
        brief,
        [outcome.state_of(note) for note in notes],
        stored_evidence(dispute.investigation),
        dispute.template_reply or dispute.customer_reply,
        dispute.message,
        brief.language,
    )
    written = async_to_sync(writing.reword)(model, facts, wish=lease.job.wish)
    if written.text is None:
        lease.finish(problem=written.why_not)
        return
    with transaction.atomic():
        # A decision in the meantime has rewritten the reply, and must not be undone.
        unchanged = Dispute.objects.filter(pk=dispute.pk, customer_reply=dispute.customer_reply)
        is_current = unchanged.update(customer_reply=written.text.reply, template_reply=facts.text)
        lease.finish(problem="" if is_current else "The reply changed in the meantime.")
        if is_current:
            trail.record("reworded", dispute, actor=WORKER, now=timezone.now())


run_rewording = Runner(Rewording, _work, lambda lease, why: lease.finish(problem=why))
