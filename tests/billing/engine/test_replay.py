from dataclasses import replace
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from billing.engine.periods import Schedule
from billing.engine.policy import DEFAULT, STRIPE
from billing.engine.records import Profile
from billing.engine.replay import UnderivableError
from billing.money import round_ratio
from tests.kit.accounts import Books, event

UPGRADE = event("upgrade", "2026-01-22", plan_id="large")  # 10 of 31 days are left.


@pytest.mark.parametrize(
    ("ratio", "rounded"), [((5, 2), 3), ((-5, 2), -3), ((7, 3), 2), ((-1, 3), 0)]
)
def test_halves_round_away_from_zero(ratio, rounded):
    assert round_ratio(*ratio) == rounded


@given(st.dates(date(2000, 1, 1), date(2040, 1, 1)), st.integers(1, 31), st.sampled_from([1, 12]))
def test_periods_tile_without_gaps(start, anchor, months):
    schedule, day = Schedule(start, anchor, months), start
    for _ in range(15):
        period = schedule.containing(day)
        assert period.start == day < period.end
        assert schedule.containing(date.fromordinal(period.end.toordinal() - 1)) == period
        day = period.end


def test_an_anchor_clamps_for_one_month_only():
    assert Schedule(date(2026, 1, 31), 31, 1).containing(date(2026, 3, 1))[:2] == (
        date(2026, 2, 28),
        date(2026, 3, 31),
    )


@pytest.mark.parametrize(
    ("books", "day", "amounts"),
    [
        pytest.param(Books(UPGRADE), "2026-02-01", [-32_26, 96_77, 300_00], id="a change is a pair"),
        pytest.param(Books(start="2026-01-22", anchor_day=1), "2026-01-22", [32_26], id="short first period"),
        pytest.param(Books(event("upgrade", "2026-02-01", plan_id="large")), "2026-02-01", [100_00], id="renewal day is the new period"),
        pytest.param(Books(event("upgrade", "2026-01-21T17:00", plan_id="large"), zone="Asia/Singapore"), "2026-02-01", [-32_26, 96_77, 300_00], id="local date"),
        pytest.param(Books(UPGRADE, event("cancel", "2026-01-25")), "2026-02-01", [-32_26, 96_77], id="prorations outlive a cancellation"),
        pytest.param(Books(event("cancel", "2026-01-05"), event("reactivate", "2026-01-09")), "2026-02-01", [100_00], id="reactivated"),
        pytest.param(Books(event("pause", "2026-01-05"), event("resume", "2026-02-09")), "2026-02-01", [], id="paused"),
        pytest.param(Books(UPGRADE, trial_end=date(2026, 1, 15)), "2026-02-01", [100_00], id="a trial's end begins the cycle"),
        pytest.param(Books(UPGRADE, trial_end=date(2026, 2, 1)), "2026-02-01", [300_00], id="no proration in a trial"),
        pytest.param(Books(plan="rising"), "2026-02-01", [100_00], id="a price never reaches backwards"),
        pytest.param(Books(plan="rising"), "2026-03-01", [120_00], id="dated price"),
        pytest.param(Books(event("price_change", "2026-01-05", unit_price=8_00), event("quantity_change", "2026-01-22", quantity=20)), "2026-02-01", [-32_26, 64_52, 160_00], id="a new price waits for the next period"),
        pytest.param(Books(event("price_change", "2026-01-05", unit_price=8_00), UPGRADE), "2026-03-01", [300_00], id="a plan change ends a negotiated price"),
        pytest.param(Books(UPGRADE, policy=replace(DEFAULT, month_length="thirty_days")), "2026-02-01", [-30_00, 90_00, 300_00], id="thirty-day months"),
        pytest.param(Books(UPGRADE, policy=replace(DEFAULT, change_billing="never")), "2026-02-01", [300_00], id="changes never billed"),
        pytest.param(Books(event("upgrade", "2026-01-17T00:00", plan_id="large"), policy=STRIPE), "2026-02-01", [-50_00, 150_00, 300_00], id="to the second"),
        pytest.param(Books(event("upgrade", "2026-01-17T00:00", plan_id="large"), policy=STRIPE, coupon_id="TEN"), "2026-02-01", [-45_00, 135_00, 300_00], id="coupon inside prorations"),
    ],
)  # fmt: skip
def test_charges(books, day, amounts):
    assert books.amounts(day) == amounts


@pytest.mark.parametrize(
    ("books", "day", "total"),
    [
        pytest.param(Books(coupon_id="TEN"), "2026-01-01", 99_00, id="tax after discount"),
        pytest.param(Books(coupon_id="FIXED"), "2026-01-01", 0, id="a fixed coupon is capped"),
        pytest.param(Books(event("apply_coupon", "2026-01-09", coupon_id="TWO_MONTHS")), "2026-01-01", 110_00, id="coupon waits"),
        pytest.param(Books(event("apply_coupon", "2026-01-09", coupon_id="TWO_MONTHS")), "2026-03-01", 55_00, id="coupon runs"),
        pytest.param(Books(event("apply_coupon", "2026-01-09", coupon_id="TWO_MONTHS")), "2026-04-01", 110_00, id="coupon ends"),
        pytest.param(Books(event("remove_coupon", "2026-01-09"), coupon_id="TEN"), "2026-02-01", 110_00, id="coupon removed"),
        pytest.param(Books(start="2025-12-31"), "2025-12-31", 115_00, id="valid_to is inclusive"),
        pytest.param(Books(changes=[Profile(date(2026, 2, 2), "B", False, "UTC")]), "2026-02-01", 110_00, id="region of the first day"),
        pytest.param(Books(exempt=True), "2026-01-01", 100_00, id="exempt"),
        pytest.param(Books(event("downgrade", "2026-01-01T18:00", plan_id="small"), plan="large", coupon_id="TEN"), "2026-02-01", -110_00, id="negative, with no discount"),
        pytest.param(Books(policy=replace(DEFAULT, tax_inclusive=True)), "2026-01-01", 100_00, id="inclusive tax"),
        pytest.param(Books(policy=replace(DEFAULT, tax_inclusive=True), exempt=True), "2026-01-01", 90_91, id="inclusive tax backed out"),
        pytest.param(Books(policy=STRIPE, region="TWO"), "2026-01-01", 112_00, id="several rates"),
    ],
)  # fmt: skip
def test_totals(books, day, total):
    assert books.bill(day).total == total


def test_rounding_tax_by_line_can_differ_from_rounding_by_invoice():
    change = event("quantity_change", "2026-01-24", quantity=11)
    by_line = Books(change, policy=replace(DEFAULT, tax_rounding="line")).bill("2026-02-01")
    assert by_line.taxes[0][1] == -2_58 + 2_84 + 11_00
    change = event("quantity_change", "2026-01-25", quantity=11)
    totals = {
        Books(change, policy=replace(DEFAULT, tax_rounding=way)).bill("2026-02-01").total
        for way in ("line", "invoice")
    }
    assert len(totals) == 2


@pytest.mark.parametrize(
    ("books", "cause"),
    [
        (Books(region="NOWHERE"), "no tax rate"),
        (Books(region="TWO"), "several tax rates"),
    ],
)
def test_what_is_not_modelled_is_never_guessed(books, cause):
    with pytest.raises(UnderivableError, match=cause):
        books.bill("2026-02-01")
