from datetime import UTC, datetime

import pytest

from billing.diagnosis.remedies import warnings
from billing.engine.records import Credit, Payment
from tests.kit.accounts import event
from tests.kit.contracts import FEBRUARY, JANUARY, MARCH, Deal, fee, invoice, line

OVERPRICED = invoice("2026-02-01", fee(10, 12_00))  # 22.00 too much.
OWED = {("02-01", "credit"): 22_00}
PAID, PAID_OVERPRICE = Payment("succeeded", 110_00), Payment("succeeded", 132_00)
TWICE = FEBRUARY._replace(payments=[PAID, PAID])


def noted(billed, *notes, **fields):
    return billed._replace(credit_notes=[Credit(*note) for note in notes], **fields)


def march(*adjustments, **fields):
    return invoice(
        "2026-03-01", fee(10, 10_00), *(line("adjustment", n) for n in adjustments), **fields
    )


def void(billed):
    return billed._replace(id="V", status="void")


def case(name, invoices, drafts):
    return pytest.param(invoices, drafts, id=name)


@pytest.mark.parametrize(
    ("invoices", "drafts"),
    [
        case("goodwill makes nothing good", [noted(OVERPRICED, (30_00, "balance", "goodwill"))], OWED),
        case("nor does its refund", [noted(OVERPRICED, (30_00, "refund", "goodwill"), payments=[PAID_OVERPRICE._replace(refunded_amount=30_00)])], OWED),
        case("but it leaves less of the invoice", [noted(OVERPRICED, (120_00, "balance", "goodwill"))], {("02-01", "credit"): 12_00}),
        case("balance and refund add up", [noted(OVERPRICED, (5_00, "balance", "correction"), payments=[PAID_OVERPRICE._replace(refunded_amount=5_00)])], {("02-01", "credit"): 12_00}),
        case("what the balance settled is paid", [OVERPRICED._replace(balance_applied=132_00, payments=[])], OWED),
        case("uncollectible", [OVERPRICED._replace(status="uncollectible", payments=[])], {("02-01", "reduce_due"): 22_00}),
        case("nothing is owed on a draft", [OVERPRICED._replace(status="draft", payments=[])], {}),
        case("a draft makes no copy of a sent invoice", [FEBRUARY._replace(id="0", status="draft", payments=[]), FEBRUARY], {}),
        case("a standing adjustment is a discount", [invoice("2026-02-01", fee(10, 12_00), line("adjustment", -5_00)), march(-5_00)], OWED),
        case("balance that goodwill put there", [noted(JANUARY, (40_00, "balance", "goodwill")), OVERPRICED, march(balance_applied=40_00, payments=[Payment("succeeded", 70_00)])], OWED),
        case("a plain reissue", [noted(void(FEBRUARY), (110_00,), payments=[]), OVERPRICED], OWED),
        case("despite the balance", [FEBRUARY._replace(balance_applied=30_00)], {("02-01", "payment_refund"): 30_00}),
        case("despite a note off the amount due", [noted(FEBRUARY, (30_00, "reduce_due", "goodwill"))], {("02-01", "payment_refund"): 30_00}),
        case("kept on a void invoice", [void(FEBRUARY), FEBRUARY], {("V", "payment_refund"): 110_00}),
        case("carried over from a void invoice", [void(FEBRUARY), FEBRUARY._replace(balance_applied=110_00, payments=[])], {}),
    ],
)  # fmt: skip
def test_what_is_owed(invoices, drafts):
    assert Deal().drafts(*invoices) == drafts


@pytest.mark.parametrize(
    ("invoices", "why"),
    [
        ([OVERPRICED, march(-20_00)], "negative adjustment on 03-01"),
        ([OVERPRICED, march(balance_applied=22_00, payments=[Payment("succeeded", 88_00)])], "balance used on 03-01"),
        ([TWICE, march(-100_00)], "negative adjustment on 03-01"),
        ([noted(void(OVERPRICED), (22_00, "balance", "correction"), payments=[]), OVERPRICED], "withdrawn V"),
        ([JANUARY._replace(payments=[]), TWICE], "01-01 is marked paid without its payment"),
        ([noted(TWICE, (110_00,))], "may already stand for the second payment"),
        ([noted(OVERPRICED, (80_00,))], "exceeds the overcharge"),
        ([FEBRUARY._replace(payments=[PAID._replace(gateway_ref="x")] * 2)], "the reference x"),
        ([FEBRUARY._replace(id=id_, number="7") for id_ in "AB"], "same number"),
    ],
)  # fmt: skip
def test_a_person_looks_where_it_may_have_gone_back_or_never_came_twice(invoices, why):
    assert Deal().drafts(*invoices) == {}
    checks = Deal().checks(*invoices).values()
    assert why in " ".join(text for c in checks for text in (c.obstacle, *c.holds.values()))


def test_unused_time_may_have_gone_back_on_the_invoice_that_billed_it():
    deal = Deal(event("quantity_change", "2026-01-17", quantity=4))
    billed = invoice("2026-02-01", line("proration", 19_35, "2026-01-17"), fee(4, 10_00))
    assert deal.drafts(JANUARY, billed) == {("02-01", "credit"): 53_23}
    assert deal.drafts(noted(JANUARY, (53_23,)), billed) == {}


def test_unapplied_money_warns_and_an_unapplied_refund_holds():
    checks = Deal().checks(OVERPRICED, MARCH, unapplied=[PAID])
    assert "110.00 USD that is on no invoice" in " ".join(
        warnings(checks["02-01"], checks.values())
    )
    refund = Payment("succeeded", -22_00, attempted_at=datetime(2026, 2, 9, tzinfo=UTC))
    assert Deal().drafts(OVERPRICED, unapplied=[refund]) == {}
