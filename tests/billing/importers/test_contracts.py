from datetime import UTC, date, datetime
from fractions import Fraction

import pytest
from django.core.management import CommandError, call_command

from billing import models
from billing.importers.problems import LedgerError
from billing.ledger.books import check_customer, load_catalogue
from tests.kit.company import load, metered_ledger

pytestmark = pytest.mark.django_db
LATER = datetime(2026, 6, 1, tzinfo=UTC)


def tiers(*prices, **more):
    bounds = [*range(8, 8 * len(prices), 8), None]
    rows = zip(bounds, prices, strict=True)
    return {
        "plan_tiers": [{"plan_id": "team", "up_to": b, "unit_price": p} | more for b, p in rows]
    }


def prices_on(day):
    return [tier.unit_price for tier in load_catalogue().plans["team"].tiers_on(day)]


def test_fine_prices_and_quantities_come_back_exactly_and_load_again_unchanged():
    tables = metered_ledger()
    tables["plans"][-1]["unit_price"] = "1234567.000000000001"
    tables["usage"][0]["quantity"] = "0.1"
    load(tables)
    assert models.Plan.objects.get(external_id="calls").unit_price == Fraction(
        "123456700.0000000001"
    )
    assert models.Usage.objects.get(external_id="U1").quantity == Fraction(1, 10)
    assert models.Plan.objects.get(external_id="small").unit_price == 10_00
    assert not any(count.new or count.changed for count in load(tables).tables.values())


@pytest.mark.parametrize(
    ("table", "index", "change", "problem"),
    [
        ("plan_tiers", 1, {"up_to": 8}, "row 2, column up_to: '8' is already in row 1"),
        ("plan_tiers", 0, {"up_to": None}, "row 2, column up_to: the tiers are out of order"),
        ("plan_tiers", 0, {"up_to": 0}, "row 1, column up_to: the tiers are out of order"),
        ("plan_tiers", 1, {"up_to": 5}, "row 1, column up_to: the last tier has no upper bound"),
        ("plan_tiers", 0, {"plan_id": "small"}, "row 1, column plan_id: that plan's model is neither"),
        ("plans", 0, {"model": "volume"}, "row 1, column model: it has no rows in plan_tiers"),
        ("plans", 0, {"model": "package"}, "row 1, column package_size: a package needs its size"),
        ("plans", 0, {"unit_price": ""}, "row 1, column unit_price: a value is required"),
        ("plans", 0, {"unit_price": "4.57E-05"}, "row 1, column unit_price: 4.57E-05 is not a number in full"),
        ("plans", 0, {"plan_ids": "calls|gone"}, "row 1, column plan_ids: 'gone' is not among the plans"),
        ("usage", 1, {"meter": "cals"}, "row 2, column meter: no plan has the meter 'cals'"),
        ("subscription_events", 2, {"type": "remove_item", "item_id": "sso"}, "row 3, column item_id: no event adds 'sso'"),
        ("subscription_events", 2, {"item_id": ""}, "row 3, column item_id: an added item needs an id"),
        ("subscription_events", 2, {"type": "one_off"}, "row 3, column unit_price: a one-off charge needs its price"),
        ("subscription_events", 0, {"quantity": "2.5"}, "row 1, column quantity: it has too many decimals"),
        ("invoices", 0, {"balance_applied": "9999"}, "row 1, column balance_applied: it is more than the total"),
        ("payments", 0, {"invoice_id": ""}, "row 1, column invoice_id: a value is required, or else customer_id"),
    ],
)  # fmt: skip
def test_bad_input_is_refused_by_row_and_column_with_nothing_loaded(table, index, change, problem):
    tables = metered_ledger()
    tables[table][index] |= change
    with pytest.raises(LedgerError) as caught:
        load(tables)
    assert f"{table}, {problem}" in caught.value.message
    assert not models.Plan.objects.exists()


def test_a_small_price_may_come_as_a_program_writes_it():
    load(metered_ledger() | tiers("4.5e-05", "1e-12"))
    assert prices_on(LATER.date()) == [Fraction("0.0045"), Fraction(1, 10**10)]


def test_later_rows_may_name_stored_items_meters_and_plans():
    tables = metered_ledger()
    load(tables)
    removal = tables["subscription_events"][2] | {
        "id": "R",
        "type": "remove_item",
        "effective_at": "2026-05-09",
    }
    coupon = {"id": "C", "kind": "percent", "value": 5, "plan_ids": "calls | team"}
    load(
        {
            "subscription_events": [removal],
            "usage": [tables["usage"][0] | {"id": "N"}],
            "coupons": [coupon],
        }
    )
    assert load_catalogue().coupons["C"].plan_ids == {"calls", "team"}


def test_new_undated_tiers_count_from_the_import_unless_they_are_a_correction():
    load(metered_ledger())
    assert "count from 2026-06-01" in load(tiers(7, 6, 5), now=LATER).notices[0]
    assert (prices_on(date(2026, 5, 31)), prices_on(LATER.date())) == (
        [5_00, 3_00],
        [7_00, 6_00, 5_00],
    )
    assert load(tiers(7, 6, 5), now=LATER).notices == []
    load(tiers(9), correct=True)
    assert (prices_on(date(2026, 5, 31)), prices_on(LATER.date())) == ([5_00, 3_00], [9_00])
    assert models.AuditEntry.objects.filter(action="plan.changed").count() == 2


def test_dated_tiers_are_replaced_as_a_whole():
    load(metered_ledger())
    for prices in ((7, 6, 5), (4, 2)):
        load(tiers(*prices, valid_from="2026-04-01"))
    assert (prices_on(date(2026, 3, 31)), prices_on(date(2026, 4, 1))) == (
        [5_00, 3_00],
        [4_00, 2_00],
    )


def test_a_date_alone_is_the_customers_own_day_whatever_the_imports_zone(tmp_path):
    load(metered_ledger())
    load(
        {
            "customer_changes": [
                {"customer_id": "C-1", "valid_from": "2026-03-01", "timezone": "America/New_York"}
            ]
        }
    )
    (tmp_path / "usage.csv").write_text(
        "id,subscription_id,meter,quantity,occurred_at\nA,C-1/S,calls,1,2026-02-01\nB,C-1/S,calls,1,2026-04-01\n"
    )
    call_command("import_ledger", tmp_path / "usage.csv", timezone="Europe/Berlin")
    rows = models.Usage.objects.filter(external_id__in="AB").order_by("external_id")
    assert [f"{row.occurred_at:%d %b %H}" for row in rows] == ["31 Jan 16", "01 Apr 04"]


def test_usage_with_three_decimals_takes_its_mark_from_the_other_files(tmp_path):
    load(metered_ledger())
    (tmp_path / "usage.csv").write_text(
        "id,subscription_id,meter,quantity,occurred_at\nA,C-1/S,calls,12.345,2026-02-01\n"
    )
    with pytest.raises(CommandError, match="can be read in two ways"):
        call_command("import_ledger", tmp_path)
    (tmp_path / "plan_prices.csv").write_text(
        "plan_id,valid_from,unit_price\nsmall,2027-01-01,10.50\n"
    )
    call_command("import_ledger", tmp_path)
    assert models.Usage.objects.get(external_id="A").quantity == Fraction("12.345")


def test_a_payment_may_wait_for_its_invoice():
    load(metered_ledger())
    payment = {
        "id": "P",
        "customer_id": "C-1",
        "amount": "12.50",
        "status": "succeeded",
        "attempted_at": "2026-03-09",
    }
    load({"payments": [payment]})
    customer = models.Customer.objects.get()
    assert [each.amount for each in check_customer(customer).account.unapplied_payments] == [12_50]
    load({"payments": [payment | {"invoice_id": "C-1/1"}]})
    assert not check_customer(customer).account.unapplied_payments
