from datetime import date

import pytest

from billing.diagnosis.recomputation import recompute
from billing.diagnosis.remedies import beyond_invoice, owed, warnings
from billing.engine.policy import KILLBILL
from billing.engine.records import BilledLine, Gap, OwnRefund, Payment
from tests.kit.accounts import Books, event, fee, invoice, proration, tax

RIGHT = invoice("2026-02-01", fee(10, 10_00), tax(10_00))
OVERPRICED = invoice("2026-02-01", fee(10, 12_00), tax(12_00))  # 22.00 too much.
USAGE = BilledLine("usage", 50_00)
PAID = Payment("succeeded", 132_00)


def due(check):
    return {remedy.name: amount for remedy, amount in owed(check)}


def test_the_proof_is_shown_in_words():
    books = Books(event("upgrade", "2026-01-21T17:00", plan_id="large"), zone="Asia/Singapore")
    billed = invoice(
        "2026-02-01",
        proration(-35_48, "2026-01-21"),
        proration(106_45, "2026-01-21"),
        fee(10, 30_00),
        tax(37_10),
    )
    check = books.check_one(billed)
    assert recompute(check, [check]).proof == (
        "Dating the upgrade 21 January 2026 (UTC) instead of 22 January 2026 (Singapore) "
        "gives exactly the billed 408.07."
    )


def test_three_causes_share_the_difference():
    check = Books(coupon_id="TEN").check_one(invoice("2026-02-01", fee(10, 12_00), tax(24_00, "B")))
    assert {fault.cause.name: fault.share for fault in check.faults} == {
        "wrong_plan_price": 19_80,
        "coupon_not_applied": 13_20,
        "wrong_tax_region": 12_00,
    }


def test_a_missed_plan_change_is_preferred_to_a_wrong_price():
    books = Books(event("downgrade", "2026-01-22", plan_id="small"), plan="large")
    check = books.check_one(invoice("2026-03-01", fee(10, 30_00), tax(30_00)))
    assert check.root_causes == ["plan_change_ignored"]


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param((fee(10, 10_00), tax(10_01)), id="one cent"),
        pytest.param((BilledLine("recurring", 120_00), tax(12_00)), id="no stated price"),
        pytest.param((fee(10, 10_00), tax(20_00, "A")), id="the tax code contradicts the rate"),
        pytest.param((fee(12, 10_00), tax(12_00)), id="seats that never were"),
    ],
)
def test_a_difference_that_no_replay_reproduces_is_unexplained(lines):
    check = Books().check_one(invoice("2026-02-01", *lines))
    assert (check.verdict, due(check)) == ("unexplained", {})


@pytest.mark.parametrize(
    ("books", "billed"),
    [
        (Books(), invoice("2026-02-01", fee(10, 10_00), USAGE, tax(15_00))),
        (Books(), OVERPRICED._replace(subscription_id=None)),
        (Books(), OVERPRICED._replace(currency="EUR")),
        (Books(), invoice("2026-02-11", fee(10, 12_00), tax(12_00))),
        (Books(complete_through=date(2026, 1, 20)), OVERPRICED),
        (
            Books(event("upgrade", "2025-12-20", plan_id="large")),
            invoice("2026-01-01", fee(10, 30_00), tax(30_00)),
        ),
    ],
)
def test_what_cannot_be_derived_is_unverifiable(books, billed):
    check = books.check_one(billed)
    assert (check.verdict, due(check)) == ("unverifiable", {})


def test_the_rest_of_an_invoice_with_usage_is_still_checked():
    assert due(Books().check_one(invoice("2026-02-01", fee(10, 12_00), USAGE, tax(17_00)))) == {
        "credit": 22_00
    }


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, {"credit": 22_00}),
        ({"status": "open", "payments": []}, {"reduce_due": 22_00}),
        ({"credits": [5_00]}, {"credit": 17_00}),
        ({"credits": [22_00]}, {}),
        ({"credits": [5_00], "payments": [Payment("succeeded", 132_00, 5_00)]}, {"credit": 17_00}),
        ({"payments": [Payment("charged_back", 132_00)]}, {}),
        ({"payments": [PAID, PAID]}, {"credit": 22_00, "payment_refund": 132_00}),
        (
            {"payments": [PAID, Payment("failed", 132_00), Payment("refunded", 132_00)]},
            {"credit": 22_00},
        ),
        ({"payments": [PAID, PAID], "own_refunds": [OwnRefund(132_00, 0)]}, {"credit": 22_00}),
        (
            {
                "payments": [PAID, Payment("refunded", 132_00)],
                "own_refunds": [OwnRefund(132_00, 0)],
            },
            {"credit": 22_00},
        ),
        ({"status": "void"}, {}),
        ({"accepted": Gap(22_00, 0)}, {}),
        ({"accepted": Gap(1_00, 0)}, {"credit": 22_00}),
    ],
)
def test_what_is_owed_on_an_overcharge(fields, expected):
    assert due(Books().check_one(OVERPRICED._replace(**fields))) == expected


def test_a_paid_invoice_without_payments_is_not_called_refunded():
    assert Books().check_one(OVERPRICED._replace(payments=[])).doubt == "unverifiable"


def test_an_undercharge_has_a_cause_and_nothing_owed():
    check = Books().check_one(invoice("2026-02-01", fee(10, 9_00), tax(9_00)))
    assert (check.root_causes, due(check)) == (["wrong_plan_price"], {})


def test_a_difference_before_the_check_from_date_is_left_out():
    assert Books(check_from=date(2026, 2, 2)).check_one(OVERPRICED).verdict == "before_check_date"


def test_a_credit_never_exceeds_its_invoice():
    books = Books(event("downgrade", "2026-01-01T18:00", plan_id="small"), plan="large")
    check = books.check_one(
        invoice("2026-02-01", proration(100_00, "2026-01-01"), fee(10, 10_00), tax(20_00))
    )
    assert (due(check), beyond_invoice(check)) == ({"credit": 220_00}, 110_00)
    assert "exceeds" in next(warnings(check, [check]))


def test_a_later_negative_adjustment_warns_the_reviewer():
    later = invoice(
        "2026-03-01", fee(10, 10_00), BilledLine("adjustment", -20_00), tax(8_00), id_="J"
    )
    checks = Books().check(OVERPRICED, later)
    assert "adjustment on J" in next(warnings(checks["I"], checks.values()))


def test_the_later_of_two_invoices_is_the_duplicate_whatever_its_id():
    checks = Books().check(invoice("2026-02-01", *RIGHT.lines, id_="A", hour=14), RIGHT)
    assert (checks["I"].verdict, checks["A"].duplicate_of, due(checks["A"])) == (
        "right",
        "I",
        {"credit": 110_00},
    )


def test_a_reissued_invoice_is_no_duplicate():
    checks = Books().check(
        OVERPRICED._replace(credits=[132_00]), invoice("2026-02-01", *RIGHT.lines, id_="J", hour=14)
    )
    assert [check.verdict for check in checks.values()] == ["replaced", "right"]


def test_a_separate_usage_invoice_is_no_duplicate():
    checks = Books().check(RIGHT, invoice("2026-02-01", USAGE, tax(5_00), id_="U", hour=14))
    assert (checks["U"].verdict, due(checks["U"])) == ("unverifiable", {})


def test_a_change_billed_at_once_is_right_only_under_that_policy():
    upgrade = event("upgrade", "2026-01-22", plan_id="large")
    invoices = (
        invoice(
            "2026-01-22", proration(-32_26, "2026-01-22"), proration(96_77, "2026-01-22"), tax(6_45)
        ),
        invoice("2026-02-01", fee(10, 30_00), tax(30_00), id_="J"),
    )
    assert {c.verdict for c in Books(upgrade, policy=KILLBILL).check(*invoices).values()} == {
        "right"
    }
    assert "right" not in {c.verdict for c in Books(upgrade).check(*invoices).values()}
