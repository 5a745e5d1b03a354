"""A sweep is a set of chunks. Any process may take one, and each costs the same few queries."""

import gc
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime, timedelta

from django.db import transaction
from django.db.models import Count, Max
from django.utils import timezone

from billing import audit
from billing.credit_notes.drafting import DECLINED, ruled_on
from billing.diagnosis.account import count_exact, diagnose
from billing.diagnosis.check import COUNTED, InvoiceCheck, Verdict
from billing.diagnosis.gaps import MissingInvoice
from billing.diagnosis.remedies import owed
from billing.engine.policy import SHIPPED
from billing.engine.records import Account, Catalogue
from billing.ledger.books import load_accounts, load_catalogue
from billing.models import CreditNote, Invoice, Subscription
from investigations.jobs import leases
from investigations.jobs.leases import Lease
from investigations.jobs.runner import Runner
from investigations.models import SweepChunk, SweepFinding, SweepGap, SweepRun

INVOICES_A_CHUNK = 5000
# Billing has stopped once a due day is this much older than the newest invoice in the books.
GRACE = timedelta(days=7)


@transaction.atomic
def start(*, actor: audit.Actor, now: datetime, wake: bool = True) -> SweepRun:
    newest = Invoice.objects.aggregate(at=Max("issued_at"))["at"]
    run = SweepRun.objects.create(
        started_at=now, started_by=actor.label, newest_invoice_date=newest and newest.date()
    )
    chunks = SweepChunk.objects.bulk_create(
        SweepChunk(run=run, first_customer=first, last_customer=last, **leases.as_due(now))
        for first, last in _spans()
    )
    audit.record("sweep.started", actor=actor, now=now, subject=("sweep", str(run.pk)))
    if wake:
        for chunk in chunks:
            leases.wake(chunk)
    _finish_if_done(run.pk, now)
    return run


def _spans() -> Iterator[tuple[int, int]]:
    sizes = Invoice.objects.values_list("customer").annotate(size=Count("*")).order_by("customer")
    first, last, invoices = None, 0, 0
    for last, size in sizes.iterator():
        first, invoices = first or last, invoices + size
        if invoices >= INVOICES_A_CHUNK:
            yield first, last
            first, invoices = None, 0
    if first:
        yield first, last


def run_chunk(pk: int) -> None:
    Runner(SweepChunk, _work, _give_up, longest_run=timedelta(hours=1))(pk)
    if chunk := SweepChunk.objects.filter(pk=pk).first():
        _finish_if_done(chunk.run_id, timezone.now())


def _work(lease: Lease[SweepChunk]) -> None:
    try:
        with _without_cycle_collection():
            _check(lease)
    except Exception as error:
        lease.update(error=f"{type(error).__name__}: {error}")
        raise


def _give_up(lease: Lease[SweepChunk], why: str) -> None:
    lease.finish(error=lease.job.error or why)


@contextmanager
def _without_cycle_collection() -> Iterator[None]:
    """A chunk makes many small tuples and no cycles; scanning them again and again is waste."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _finish_if_done(run_pk: int, now: datetime) -> None:
    if not SweepChunk.objects.filter(run=run_pk, wake_at__isnull=False).exists():
        SweepRun.objects.filter(pk=run_pk, finished_at=None).update(finished_at=now)


def _check(lease: Lease[SweepChunk]) -> None:
    chunk, catalogue = lease.job, load_catalogue()
    span = (chunk.first_customer, chunk.last_customer)
    counts: Counter[str] = Counter()
    better: dict[str, Counter[str]] = defaultdict(Counter)
    suspect: list[tuple[int, Account, InvoiceCheck]] = []
    missing: list[tuple[MissingInvoice, str]] = []
    newest = chunk.run.newest_invoice_date
    for customer_pk, account in load_accounts(*span).items():
        checks, gaps = diagnose(account, catalogue, until=newest - GRACE if newest else date.min)
        missing += ((gap, account.customer.currency) for gap in gaps)
        inexact = set()
        for check in checks.values():
            if (verdict := check.verdict) not in COUNTED:
                if check.faults:  # A void invoice is not counted, but its payment may be owed.
                    suspect.append((customer_pk, account, check))
                continue
            counts[verdict] += 1
            if _is_exact(check):
                counts["exact"] += 1
            else:
                inexact |= check.invoice.subscription_ids & account.subscriptions.keys()
            if verdict != Verdict.RIGHT:
                suspect.append((customer_pk, account, check))
        for subscription_id in inexact:
            for name, gain in _better_policies(account, catalogue, checks, subscription_id):
                better[name].update(invoices=gain, subscriptions=1)

    findings, gap_rows = list(_findings(chunk, suspect)), _gaps(chunk, missing)
    with transaction.atomic():
        lease.finish(counts=counts, better_policies=better, error="")
        SweepFinding.objects.bulk_create(findings, batch_size=500)
        SweepGap.objects.bulk_create(gap_rows, batch_size=500)


def _gaps(chunk: SweepChunk, missing: list[tuple[MissingInvoice, str]]) -> list[SweepGap]:
    span = (chunk.first_customer, chunk.last_customer)
    subscriptions = Subscription.objects.filter(customer__pk__range=span)
    pks = dict(subscriptions.values_list("external_id", "pk")) if missing else {}
    return [
        SweepGap(
            run_id=chunk.run_id,
            subscription_id=pks[gap.subscription_id],
            due_date=gap.due_date,
            amount=gap.amount,
            currency=currency,
            has_stopped=gap.has_stopped,
        )
        for gap, currency in missing
    ]


def _is_exact(check: InvoiceCheck) -> bool:
    return check.case is not None and check.case.recomputes


def _better_policies(
    account: Account, catalogue: Catalogue, checks: Mapping[str, InvoiceCheck], subscription_id: str
) -> Iterator[tuple[str, int]]:
    live = [
        check
        for check in checks.values()
        if subscription_id in check.invoice.subscription_ids and check.verdict in COUNTED
    ]
    invoices = [check.invoice for check in live]
    # A closing credit that was never invoiced is missing under any policy.
    inexact = [c.invoice for c in live if not (_is_exact(c) or (c.expected and c.expected.closing))]
    exact = len(invoices) - len(inexact)
    current = account.subscriptions[subscription_id].policy
    for policy in (catalogue.policies.get(shipped.name, shipped) for shipped in SHIPPED):
        # Trying the few inexact invoices first spares most replays of the whole subscription.
        if policy.name == current or not count_exact(account, catalogue, inexact, policy):
            continue
        if (gain := count_exact(account, catalogue, invoices, policy) - exact) > 0:
            yield policy.name, gain


def _findings(
    chunk: SweepChunk, suspect: list[tuple[int, Account, InvoiceCheck]]
) -> Iterator[SweepFinding]:
    span = (chunk.first_customer, chunk.last_customer)
    ids = {check.invoice.id for *_, check in suspect}
    invoices = Invoice.objects.filter(customer__pk__range=span).values_list("external_id", "pk")
    pks = {id_: pk for id_, pk in invoices if id_ in ids}
    notes = CreditNote.objects.filter(DECLINED, customer__pk__range=span)
    declined = set(notes.values_list("invoice__external_id", "purpose"))
    for customer_pk, account, check in suspect:
        invoice, pk = check.invoice, pks[check.invoice.id]
        due = sum(
            amount
            for remedy, amount in owed(check)
            if declined.isdisjoint((id_, remedy.purpose) for id_ in ruled_on(check))
        )
        shares: dict[str, int] = {fault.cause.name: fault.share for fault in check.faults}
        for cause, share in (shares or {check.verdict: check.gap.difference or 0}).items():
            yield SweepFinding(
                run_id=chunk.run_id,
                customer_id=customer_pk,
                invoice_id=pk,
                cause=cause,
                issue_date=account.customer.local_date(invoice.issued_at),
                currency=invoice.currency,
                share=share,
                owed=due,
                undercharge=check.undercharge,
                history=check.case.contract.subscription.history_source if check.case else "",
            )
