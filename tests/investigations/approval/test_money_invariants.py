"""Whatever people, imports and crashes do, in whatever order, no more goes back than was billed."""

from contextlib import nullcontext, suppress
from datetime import timedelta
from unittest import mock

import pytest
from django.db import transaction
from django.db.models import Sum
from django.utils import timezone
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from billing.errors import RefusedError
from billing.models import CreditNote, ImportedCreditNote, Invoice
from investigations.accounting import verification
from investigations.approval import decisions
from investigations.models import Dispute
from tests.kit.company import (
    approve,
    backup,
    by,
    by_hand,
    file,
    ledger,
    load,
    payment,
    reissue,
    run,
    their_credit,
)

BILLED, OVERCHARGE = 132_00, 22_00
choice = st.integers(0, 5)


def pick(rows, index):
    rows = list(rows.order_by("pk"))
    return rows[index % len(rows)]


def total(rows):
    return rows.aggregate(total=Sum("amount", default=0))["total"]


def pending():
    return Dispute.objects.filter(status__in=Dispute.PENDING)


def issued_notes():
    return CreditNote.objects.filter(status="issued").select_related("invoice")


def notes():
    return CreditNote.objects.exclude(ready_at=None)


@pytest.mark.django_db
def test_the_money_invariants_hold_in_any_order(reviewer, second_reviewer, manager):
    issued_somewhere = []

    class Company(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.sandbox = transaction.atomic()
            self.sandbox.__enter__()
            self.frozen, self.lost, self.paid_twice, self.is_reissued = {}, [], False, False

        def teardown(self):
            transaction.set_rollback(True)
            self.sandbox.__exit__(None, None, None)

        @initialize()
        def start(self):
            load(ledger(months=(2, 3)))
            run(file())

        @rule()
        def file_a_dispute(self):
            file()

        @precondition(lambda _: pending().exists())
        @rule(index=choice, dies=st.sampled_from([None, "results.store", "outcome.update"]))
        def work(self, index, dies):
            dispute = pick(pending(), index)
            pending().update(lease_expires_at=timezone.now() - timedelta(seconds=1))
            # Not an Exception, so that nothing tidies up: like a kill.
            kill = (
                mock.patch(f"investigations.disputes.{dies}", side_effect=SystemExit)
                if dies
                else nullcontext()
            )
            with suppress(SystemExit), kill:
                run(dispute)

        @precondition(lambda self: not (self.is_reissued or self.lost or issued_notes().exists()))
        @rule(amount=st.sampled_from(["5.00", "22.00"]))
        def import_a_credit(self, amount):
            load(their_credit(amount))

        @precondition(lambda self: not self.is_reissued)
        @rule()
        def import_a_second_payment(self):
            load({"payments": [payment("C-1/2", "132.00")]})
            self.paid_twice = True

        @precondition(lambda self: not self.is_reissued)
        @rule()
        def import_again(self):
            load(ledger(months=(2, 3)))

        @precondition(lambda self: not self.paid_twice)
        @rule()
        def void_and_reissue(self):
            load(reissue())
            self.is_reissued = True

        @rule(
            index=choice,
            purpose=st.sampled_from(["overcharge", "goodwill"]),
            invoice=st.sampled_from(["C-1/2", "C-1/2b", "C-1/3"]),
            amount=st.sampled_from([10_00, OVERCHARGE]),
        )
        def draft_by_hand(self, index, purpose, invoice, amount):
            with suppress(RefusedError, Invoice.DoesNotExist):
                by_hand(pick(Dispute.objects.all(), index), reviewer, amount, purpose, invoice)

        @rule(index=choice)
        def issue_and_lose_it_in_a_restore(self, index):
            """The billing system has paid it out, and its note is imported as the manual says."""
            note = None
            with backup(), suppress(RefusedError):
                if approve(draft := pick(notes(), index), second_reviewer) == "issued":
                    note = CreditNote.objects.select_related("invoice").get(pk=draft.pk)
            if note:
                self.lost.append(note)
                why = "goodwill" if note.purpose == "goodwill" else "correction"
                amount, invoice = f"{note.amount / 100:.2f}", note.invoice.external_id
                row = {
                    "id": f"lost {len(self.lost)}",
                    "billsleuth_number": note.number,
                    "purpose": why,
                }
                load(their_credit(amount, invoice, **row))

        @rule(index=choice, user=st.sampled_from([reviewer, second_reviewer]))
        def approve_one(self, index, user):
            with suppress(RefusedError):
                approve(pick(notes(), index), user)

        @rule(index=choice)
        def reject_one(self, index):
            with suppress(RefusedError):
                decisions.reject(note=pick(notes(), index), reason="No.", **by(reviewer))

        @rule(index=choice, amount=st.sampled_from([1, 21_99, 50_00, 132_00, 132_01]))
        def edit_one(self, index, amount):
            with suppress(RefusedError):
                decisions.change_amount(
                    note=pick(notes(), index), amount=amount, reason="Agreed.", **by(reviewer)
                )

        @rule(index=choice)
        def reverse_one(self, index):
            with suppress(RefusedError):
                decisions.reverse(note=pick(notes(), index), reason="A mistake.", **by(manager))

        @invariant()
        def no_more_goes_back_than_is_due(self):
            issued = list(issued_notes())
            assert not {note.pk for note in issued} & {note.pk for note in self.lost}
            paid_out = [*issued, *self.lost]
            theirs = total(ImportedCreditNote.objects.filter(external_id="X"))
            for month, earlier in ((2, theirs), (3, 0)):
                corrections = [
                    note.amount
                    for note in paid_out
                    if note.purpose == "overcharge" and note.invoice.period_start.month == month
                ]
                is_one_persons_amount = len(corrections) == 1 and not earlier
                assert sum(corrections) + earlier <= (
                    BILLED if is_one_persons_amount else OVERCHARGE
                )
            refunds = [note.amount for note in paid_out if note.remedy == "payment_refund"]
            assert sum(refunds) <= BILLED * self.paid_twice
            for note in issued:
                assert self.frozen.setdefault(note.pk, (note.number, note.amount)) == (
                    note.number,
                    note.amount,
                )
                assert not note.amount_setters.filter(pk=note.decided_by_id).exists()
                issued_somewhere.append(note.pk)

        @invariant()
        def the_books_verify(self):
            problems = [each for check in verification.CHECKS.values() for each in check()]
            assert not problems

    options = settings(
        max_examples=12,
        stateful_step_count=20,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Company, settings=options)
    assert issued_somewhere
