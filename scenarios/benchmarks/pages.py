"""The desks' pages, with the disputes of a busy company behind them."""

from copy import copy
from datetime import timedelta
from functools import partial
from statistics import median
from typing import Any

from django.test import Client
from django.utils import timezone

from billing.audit import COMMAND_LINE
from billing.models import CreditNote, Invoice, User
from investigations.disputes.investigating import run_to_the_end
from investigations.models import Dispute, SweepRun
from investigations.sweeps import notices
from scenarios.benchmarks.books import sweep, timed, vacuum

HISTORY = timedelta(days=730)
BATCH = 1000


def _original() -> Dispute:
    """One real dispute with a draft. The others are copies of it."""
    if not Dispute.objects.exists():
        sweep()
        run, now = SweepRun.objects.get(), timezone.now()
        run.findings.exclude(pk=notices.unopened(run).earliest("pk").pk).delete()
        (dispute,) = notices.open_disputes(run=run, actor=COMMAND_LINE, now=now, wake=False)
        run_to_the_end(dispute.pk)
        User.objects.create(username="reviewer", is_superuser=True)
    return Dispute.objects.earliest("pk")


def _copy_of(row: Any, **fields: Any) -> Any:
    made = copy(row)
    made.pk, made._state.adding = None, True
    vars(made).update(fields)
    return made


def grow_to(total: int) -> None:
    """A tenth wait for approval, four tenths were credited, and the rest needed no credit."""
    original, user, now = _original(), User.objects.get(), timezone.now()
    draft, existing = original.current_notes()[0], Dispute.objects.count()
    others = Invoice.objects.exclude(customer=original.customer).order_by("pk")
    invoices = list(others.values_list("pk", "customer"))
    for start in range(existing, total, BATCH):
        disputes, notes = [], {}
        for number in range(start, min(start + BATCH, total)):
            at = now - HISTORY * (total - number) / (total - existing)
            is_waiting, is_credited = number % 10 == 0, number % 10 in (1, 2, 3, 4)
            invoice, customer = invoices[(number // 10 if is_waiting else number) % len(invoices)]
            status = (
                "awaiting_approval" if is_waiting else "resolved" if is_credited else "answered"
            )
            times = {"filed_at": at, "answered_at": at}
            disputes.append(_copy_of(original, customer_id=customer, status=status, **times))
            if is_waiting or is_credited:
                note = _copy_of(draft, customer_id=customer, invoice_id=invoice, ready_at=at)
                notes[len(disputes) - 1] = note
            if is_credited:
                note.status, note.number, note.net, note.tax = "issued", str(number), note.amount, 0
                note.decided_at, note.decided_by_id = at, user.pk
        Dispute.objects.bulk_create(disputes)
        CreditNote.objects.bulk_create(notes.values())
        link: Any = Dispute.credit_notes.through
        link.objects.bulk_create(
            link(dispute_id=disputes[index].pk, creditnote_id=note.pk)
            for index, note in notes.items()
        )
    vacuum()


def load_times() -> dict[str, float]:
    original, client = _original(), Client(SERVER_NAME="localhost")
    client.force_login(User.objects.get())
    addresses = {
        "queue": "/admin/investigations/draft/",
        "review": f"/admin/notes/{original.current_notes()[0].pk}/",
        "search": f"/support/?who=everyone&q={original.customer.external_id}",
        "dashboard": "/admin/",
    }

    def get(address: str) -> None:
        assert client.get(address).status_code == 200

    return {
        name: median(timed(partial(get, address)) for _ in range(15))
        for name, address in addresses.items()
    }
