"""Runs one dispute's investigation under a lease."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from agent.contract import Request
from agent.llm.chat import ModelNeededError
from agent.llm.spend import model_mode
from billing.audit import WORKER
from billing.log_context import logging_for
from investigations.disputes import results, trail
from investigations.disputes.model_access import model_for
from investigations.jobs import leases
from investigations.jobs.leases import Lease, LeaseLostError
from investigations.models import Dispute, Investigation

logger = logging.getLogger(__name__)

LONGEST_RUN = timedelta(minutes=30)
VISIBLE_SECONDS = 0.2
RETRY_DELAY = timedelta(seconds=2)


def run_dispute(pk: int, *, may_wait: bool = False) -> None:
    """Does nothing if the dispute is finished or another worker has it.

    Unless it `may_wait` for a model, a run that needs one starts again on the model's queue.
    """
    now = timezone.now()
    with transaction.atomic():
        lease = leases.claim(Dispute, pk, now, status=Dispute.Status.INVESTIGATING)
        if lease is None:
            return
        dispute = lease.job
        investigation = Investigation.objects.create(dispute=dispute, started_at=now)
        if dispute.attempts > leases.MAX_ATTEMPTS:
            results.give_up(lease, investigation, "Its worker stopped every time.", now)
            return
        details = {"investigation_id": investigation.pk, "data": {"attempt": dispute.attempts}}
        trail.record("claimed", dispute, actor=WORKER, now=now, **details)

    with logging_for(dispute.public_id):
        try:
            _attempt(lease, investigation, may_wait or dispute.needs_model)
        except LeaseLostError:
            logger.warning("Another worker has taken over; this result is dropped.")


def _attempt(lease: Lease[Dispute], investigation: Investigation, may_wait: bool) -> None:
    try:
        with lease.kept_alive(LONGEST_RUN):
            _investigate(lease, investigation, may_wait)
    except ModelNeededError:
        _move_to_model_queue(lease, investigation)
    except LeaseLostError:
        raise
    except Exception as error:
        logger.exception("The investigation failed.")
        _fail(lease, investigation, f"{type(error).__name__}: {error}")
    else:
        logger.info("Investigated: %s.", lease.job.status)


def _investigate(lease: Lease[Dispute], investigation: Investigation, may_wait: bool) -> None:
    # These take seconds to import, and the web process never needs them.
    from agent.graph import investigate
    from agent.tools.scope import Scope

    dispute = lease.job
    request = Request(
        customer_id=dispute.customer.external_id,
        message=dispute.message,
        received_at=dispute.received_at,
        invoice_id=dispute.asked_invoice.external_id if dispute.asked_invoice else None,
        is_notice=dispute.is_notice,
    )
    scope = Scope(dispute.customer, WORKER, dispute.public_id, investigation.pk)
    model = model_for(dispute, investigation.pk, may_wait=may_wait)
    report = investigate(request, scope, _step_recorder(lease, may_wait), model, model_mode())
    results.store(lease, investigation, report, timezone.now())


def _step_recorder(lease: Lease[Dispute], may_wait: bool) -> Callable[[str], None]:
    """Steps that pass faster than the page could show them are not written."""
    written_at = time.monotonic()

    def record(step: str) -> None:
        nonlocal written_at
        if may_wait or time.monotonic() - written_at > VISIBLE_SECONDS:
            lease.renew(step=step)
            written_at = time.monotonic()

    return record


@transaction.atomic
def _move_to_model_queue(lease: Lease[Dispute], investigation: Investigation) -> None:
    now = timezone.now()
    lease.update(needs_model=True, status=Dispute.Status.QUEUED, step="", **leases.as_due(now))
    investigation.finished_at, investigation.error = now, "It moved to the model's queue."
    investigation.save()
    leases.wake(lease.job)


@transaction.atomic
def _fail(lease: Lease[Dispute], investigation: Investigation, error: str) -> None:
    dispute, now = lease.job, timezone.now()
    investigation = Investigation.objects.get(pk=investigation.pk)  # Drops what was rolled back.
    if dispute.attempts >= leases.MAX_ATTEMPTS:
        results.give_up(lease, investigation, error, now)
        return
    lease.retry_at(now + RETRY_DELAY * dispute.attempts, status=Dispute.Status.QUEUED, step="")
    investigation.finished_at, investigation.error = now, error
    investigation.save()
    details = {"investigation_id": investigation.pk, "text": {"error": error}}
    trail.record("attempt_failed", dispute, actor=WORKER, now=now, **details)


def run_to_the_end(pk: int) -> Dispute:
    """For commands: runs it here, or waits for the worker that was quicker."""
    while True:
        run_dispute(pk, may_wait=True)
        dispute = Dispute.objects.get(pk=pk)
        if not dispute.is_pending:
            return dispute
        time.sleep(0.2)
