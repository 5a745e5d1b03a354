import io
from contextlib import contextmanager

import pytest
from django.core.management import CommandError, call_command
from django.db import IntegrityError, connection, transaction
from django.utils import timezone

from billing import audit
from billing.audit import chain, triggers
from billing.models import (
    Approval,
    AuditEntry,
    AuditSeal,
    AuditText,
    Counter,
    CreditNote,
    Customer,
    InvoiceLine,
)
from investigations.models import Dispute
from tests.kit.company import drafted, fresh, issued, load, their_credit

pytestmark = pytest.mark.django_db


def verify():
    out = io.StringIO()
    try:
        call_command("verify_books", stdout=out)
    except CommandError:
        return out.getvalue()
    assert "FAILED" not in out.getvalue()
    return "sound"


@pytest.fixture
def note(reviewer):
    note = issued(reviewer)
    chain.seal()
    assert verify() == "sound"
    return note


@contextmanager
def behind_the_triggers():
    connection.check_constraints()
    triggers.remove()
    yield
    connection.check_constraints()
    triggers.install()


def drop_link(position):
    entry = AuditSeal.objects.get(position=position).entry
    entry.seal.delete()
    AuditEntry.objects.filter(pk=entry.pk).delete()


def cut_off_the_end():
    drop_link(last := AuditSeal.objects.count())
    Counter.objects.filter(name="audit_chain").update(value=last - 1)


def redo_the_chain():
    AuditEntry.objects.filter(action="dispute.filed").update(actor="someone else")
    previous = ""
    for link in AuditSeal.objects.order_by("position"):
        link.digest = previous = chain.digest_of(link.entry, previous)
        link.save()


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE billing_auditentry SET actor = 'x'",
        "DELETE FROM billing_auditseal",
        "DELETE FROM billing_approval",
    ],
)
def test_the_database_refuses_to_change_the_log(note, statement):
    with pytest.raises(IntegrityError, match="cannot be changed"), transaction.atomic():
        connection.cursor().execute(statement)


def test_the_log_cannot_be_emptied(note):
    connection.check_constraints()
    empty = (
        "TRUNCATE billing_auditentry CASCADE"
        if connection.vendor == "postgresql"
        else "DELETE FROM billing_auditentry"
    )
    with pytest.raises(IntegrityError, match="cannot be changed"), transaction.atomic():
        connection.cursor().execute(empty)


@pytest.mark.parametrize(
    ("corrupt", "violation"),
    [
        (
            lambda: AuditEntry.objects.filter(action="dispute.filed").update(actor="x"),
            "was altered",
        ),
        (lambda: drop_link(2), "missing before chain position 3"),
        (cut_off_the_end, "once reached"),
        (redo_the_chain, "differs from the head"),
        (lambda: CreditNote.objects.update(number="CN-000002"), "CN-000001 is missing"),
        (
            lambda: CreditNote.objects.update(amount=23_00, net=21_00),
            "another amount than was approved",
        ),
        (lambda: CreditNote.objects.update(proven_amount=1), "not for the proven amount"),
        (lambda: CreditNote.objects.update(status="reversed"), "reversing entry"),
        (lambda: Approval.objects.all().delete(), "too few approvals"),
        (
            lambda: Dispute.objects.update(filed_by=Approval.objects.get().approver),
            "someone who filed it",
        ),
        (lambda: load(their_credit("132.00")), "more than its total"),
    ],
)
def test_each_kind_of_corruption_is_found(note, corrupt, violation):
    with behind_the_triggers():
        corrupt()
    assert violation in verify()


def test_missing_triggers_are_found(note):
    connection.check_constraints()
    triggers.remove()
    assert "billing_auditentry_no_update is missing" in verify()


def test_an_unsealed_tail_is_reported_but_no_violation(note):
    audit.record("test", actor=audit.WORKER, now=timezone.now())
    call_command("verify_books", stdout=(out := io.StringIO()))
    assert "1 audit entries are not sealed" in out.getvalue()


def test_erasure_keeps_documents_and_the_chain_and_survives_an_import(note):
    tables = {
        "customers": [
            {
                "id": "C-1",
                "name": "New Name",
                "timezone": "Asia/Singapore",
                "currency": "USD",
                "tax_region": "A",
            }
        ]
    }
    load(tables)
    call_command("erase_customer", "C-1", stdout=io.StringIO())
    load()
    everything = [
        list(model.objects.values())
        for model in (Customer, Dispute, InvoiceLine, AuditEntry, AuditText)
    ]
    assert not any(
        text in str(everything)
        for text in ("Müller", "New Name", "c-1@example", "too high", "Seats")
    )
    assert fresh(note).document["recipient"]["name"] == "Müller 远山 GmbH"
    assert verify() == "sound"


def test_erasure_waits_for_open_disputes():
    drafted()
    with pytest.raises(CommandError, match="still open"):
        call_command("erase_customer", "C-1")
