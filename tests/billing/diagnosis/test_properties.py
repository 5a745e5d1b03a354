"""The generator bills with code of its own, so these can fail."""

from decimal import Decimal
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from billing.diagnosis.remedies import owed
from billing.engine.records import Payment
from billing.ledger.books import check_customer
from billing.models import Customer
from billing.money import to_major
from scenarios.generator import sets, stories
from scenarios.generator.ledger import catalogue_rows
from tests.kit.accounts import Books, event, fee, invoice, tax
from tests.kit.company import load

CHANGES = st.lists(
    st.builds(
        lambda day, plan, seats: event("upgrade", f"2026-01-{day:02d}", plan_id=plan, quantity=seats),
        st.integers(2, 31), st.sampled_from(["small", "large"]), st.integers(1, 500),
    ),
    max_size=4,
)  # fmt: skip
PAYMENTS = st.lists(
    st.builds(
        Payment,
        st.sampled_from(["succeeded", "failed", "refunded", "disputed"]),
        st.integers(1, 300_00),
        st.just(0),
    ),
    max_size=3,
)


@pytest.mark.parametrize("kind", stories.KINDS)
@pytest.mark.parametrize("seed", [11, 12, 13])
def test_injected_faults_and_nothing_else_are_found_in_any_row_order(db, kind, seed):
    scenario = sets.scenario(kind, 1, seed)
    shuffle = Random(seed).sample
    load(
        {
            name: shuffle(rows, len(rows))
            for name, rows in (catalogue_rows() | scenario.rows).items()
        }
    )
    checks = check_customer(Customer.objects.get()).checks.values()
    found = {fault.cause.name for check in checks for fault in check.faults}
    assert found == set(scenario.answer["root_causes"]) - {
        "no_error",
        "unexplained",
        "unverifiable",
    }
    assert {
        (c.invoice.id, remedy.name, to_major(amount, c.invoice.currency))
        for c in checks
        for remedy, amount in owed(c)
    } == {
        (n["invoice_id"], n["remedy"], Decimal(n["amount"]))
        for n in scenario.answer["credit_notes"]
    }
    assert all(c.proven_difference == c.gap.difference for c in checks if c.faults)


@given(CHANGES, st.sampled_from([None, "TEN", "FIXED"]), st.booleans())
def test_expected_lines_add_up(changes, coupon, exempt):
    bill = Books(*changes, coupon_id=coupon, exempt=exempt).bill("2026-02-01")
    assert sum(bill.sums().values()) == bill.total


@given(st.integers(1, 30_00), PAYMENTS, st.integers(0, 100_00), st.sampled_from(["paid", "open"]))
def test_drafts_and_earlier_credits_never_exceed_what_was_billed_or_paid(
    price, payments, credit, status
):
    billed = invoice("2026-02-01", fee(10, price), tax(price), payments=payments, status=status)
    check = Books().check_one(billed._replace(credits=[min(credit, billed.total)]))
    due = {remedy.name: amount for remedy, amount in owed(check)}
    assert due.get("credit", 0) + due.get("reduce_due", 0) + check.balance.credited <= billed.total
    assert due.get("credit", 0) + due.get("payment_refund", 0) <= check.balance.paid
