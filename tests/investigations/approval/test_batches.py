from billing.errors import RefusedError
from billing.models import ApprovalLimit, AuditEntry
from investigations.approval import batches, decisions
from tests.kit.company import (
    by,
    drafted,
    fresh,
    investigated,
    ledger,
    load,
    payment,
    seen,
    their_credit,
)


def approve_all(notes, user):
    batch = [seen(fresh(note)) for note in notes]
    outcomes = batches.approve_batch(batch=batch, facts_confirmed=True, **by(user))
    return [each.code if isinstance(each, RefusedError) else each for _, each in outcomes]


def test_the_eligible_rows_go_ahead_and_each_other_has_its_reason(reviewer, second_reviewer):
    stale, lowered, good = (drafted(customer=f"C-{n}") for n in (1, 2, 3))
    own = drafted(customer="C-4", by=reviewer)
    decisions.change_amount(note=lowered, amount=5_00, reason="Agreed", **by(second_reviewer))
    load(their_credit("2.00"))
    tables = ledger("C-5", months=())
    tables["payments"].append(payment("C-5/2", "110.00"))
    load(tables)
    other_cause = investigated(customer="C-5").current_notes()[0]

    outcomes = approve_all([other_cause, stale, lowered, good, own], reviewer)

    assert outcomes == ["mixed_batch", "stale", "mixed_batch", "issued", "conflict_of_interest"]
    assert AuditEntry.objects.filter(action="attempt.refused").count() == 3


def test_controls_count_the_total_that_goes_ahead(reviewer, second_reviewer):
    notes = [drafted(customer=f"C-{n}", seats=70) for n in (1, 2)]
    ApprovalLimit.objects.create(user=reviewer, currency="USD", amount=200_00)
    assert approve_all(notes, reviewer) == ["over_limit"] * 2
    assert approve_all(notes, second_reviewer) == ["needs_second_approver"] * 2

    notes = [drafted(customer="C-3", seats=70), drafted(customer="C-4", seats=70, by=reviewer)]
    assert approve_all(notes, reviewer) == ["issued", "conflict_of_interest"]
