"""Invoices group and print charges as they like."""

from datetime import date
from random import Random

import pytest

from billing.diagnosis.remedies import owed
from billing.ledger.books import check_customer
from billing.models import Customer
from scenarios.generator.contracts import stories
from scenarios.generator.contracts.ledger import Account
from scenarios.generator.contracts.price_list import price_list_rows
from scenarios.generator.ledger import catalogue_rows, merged
from tests.kit.accounts import event
from tests.kit.company import load
from tests.kit.contracts import (
    FEBRUARY,
    JANUARY,
    MARCH,
    Deal,
    add,
    coupon,
    fee,
    invoice,
    line,
    used,
)

FEB = "2026-02-01"
SEATS, ADDON = fee(10, 10_00), fee(1, 31_00)
REMOVAL = event("remove_item", "2026-01-22", item_id="addon")
CREDIT = line("proration", -10_00, "2026-01-22")


@pytest.mark.any_database
def test_no_right_account_gets_a_draft_however_it_is_grouped_and_printed(db):
    """The generator bills with code of its own, so this can fail."""
    rng = Random(7)
    accounts = [Account(stories.any_right_account(rng), number) for number in range(80)]
    tables = merged([catalogue_rows(), price_list_rows(), *(each.rows for each in accounts)])
    load({name: rng.sample(rows, len(rows)) for name, rows in tables.items()})
    assert len({each.story.habits for each in accounts}) > 30
    for customer in Customer.objects.all():
        books = check_customer(customer)
        checks = books.checks.values()
        assert [
            (c.invoice.id, c.root_causes, owed(c)) for c in checks if c.verdict != "right"
        ] == []
        assert not books.missing


@pytest.mark.parametrize(
    ("deal", "invoices"),
    [
        pytest.param(Deal(add("addon")), [invoice(FEB, ADDON, id_="A"), invoice(FEB, SEATS, id_="B")], id="an invoice for each item"),
        pytest.param(Deal(add("addon")), [invoice(FEB, line("recurring", 131_00, quantity=1, unit_amount=131_00))], id="one line for all"),
        pytest.param(Deal(add("small")._replace(quantity=10)), [invoice(FEB, SEATS, id_="A"), invoice(FEB, SEATS, id_="B")], id="two items that look alike"),
        pytest.param(Deal(add("addon"), coupon("OFF20")), [invoice(FEB, SEATS, id_="A"), invoice(FEB, ADDON, line("discount", -20_00), id_="B")], id="a fixed coupon on either"),
        pytest.param(Deal(add("addon"), coupon("OFF20")), [invoice(FEB, SEATS, line("discount", -15_27), id_="A"), invoice(FEB, ADDON, line("discount", -4_73), id_="B")], id="a fixed coupon spread over both"),
        pytest.param(Deal(add("addon", "2026-01-22", billing="at_once"), coupon("OFF20")), [invoice("2026-01-22", line("proration", 10_00, "2026-01-22"))], id="no fixed coupon between renewals"),
        pytest.param(Deal(add("addon"), REMOVAL), [FEBRUARY, invoice("2026-03-01", SEATS, CREDIT)], id="a credit that comes a month late"),
        pytest.param(Deal(event("one_off", "2026-01-09", unit_price=80_00)), [invoice("2026-01-09", line("one_off", 80_00, "2026-01-09")), FEBRUARY], id="a one-off billed at once"),
        pytest.param(Deal(event("one_off", "2026-02-01T18:00", unit_price=80_00)), [FEBRUARY], id="a one-off after the invoice went out"),
        pytest.param(Deal(), [JANUARY._replace(lines=[*JANUARY.lines[:1], fee(10, 10_00, FEB), line("tax", 20_00)], total=220_00, payments=[]), MARCH], id="two months on one invoice"),
        pytest.param(Deal(event("quantity_change", "2026-02-01T09:00", quantity=4)), [invoice(FEB, fee(4, 10_00)), invoice("2026-03-01", fee(4, 10_00))], id="renewal morning, on that invoice"),
        pytest.param(Deal(event("quantity_change", "2026-02-01T09:00", quantity=4)), [FEBRUARY, invoice("2026-03-01", fee(4, 10_00), line("proration", -60_00, FEB))], id="renewal morning, on the next"),
        pytest.param(Deal(add("packs"), event("cancel_now", "2026-01-22T20:00"), usage={"calls": [used("2026-01-22", 500)]}), [invoice("2026-01-22", line("proration", -32_26, "2026-01-22"), line("usage", 3_00, "2026-01-01"))], id="the last day's usage"),
    ],
)  # fmt: skip
def test_these_are_right(deal, invoices):
    assert set(deal.verdicts(*invoices)) == {"right"}


@pytest.mark.parametrize(
    ("deal", "invoices"),
    [
        pytest.param(Deal(), [FEBRUARY, invoice(FEB, fee(10, 12_00), id_="B", hour=14)], id="another product for as many seats"),
        pytest.param(Deal(), [invoice(FEB, SEATS, ADDON)], id="an item that is not on record"),
        pytest.param(Deal(), [invoice(FEB, fee(10, 12_00, plan_id="large"))], id="a plan that is not on record"),
        pytest.param(Deal(), [invoice(FEB, fee(5, 10_00, plan_id="small"), id_=id_) for id_ in "AB"], id="seats split between cost centres"),
        pytest.param(Deal(), [invoice(FEB, fee(10, 30_00), period_end=date(2026, 5, 1))], id="a quarter, where the records say a month"),
        pytest.param(Deal(add("addon"), REMOVAL), [invoice("2026-01-22", CREDIT), FEBRUARY], id="a credit that came early"),
        pytest.param(Deal(trial_end=date(2026, 1, 15)), [JANUARY, FEBRUARY], id="billed on the cycle that a trial should have moved"),
        pytest.param(Deal(event("upgrade", "2026-01-22", plan_id="yearly")), [FEBRUARY, MARCH, JANUARY], id="monthly, and the year never billed"),
        pytest.param(Deal(event("cancel_now", "2026-01-01T20:00", billing="never"), event("reactivate", "2026-01-09")), [FEBRUARY], id="ended for good, and reactivated"),
        pytest.param(Deal(event("one_off", "2026-01-09", unit_price=80_00)), [invoice(day, SEATS, line("one_off", 80_00)) for day in (FEB, "2026-03-01")], id="a second, undated one-off"),
    ],
)  # fmt: skip
def test_these_go_to_a_person_with_no_draft(deal, invoices):
    assert "unverifiable" in deal.verdicts(*invoices)
    assert deal.drafts(*invoices) == {}


def test_a_fixed_coupon_on_none_of_a_days_invoices_is_owed_once():
    invoices = invoice(FEB, ADDON, id_="A"), invoice(FEB, SEATS, id_="B")
    assert Deal(add("addon"), coupon("OFF20")).drafts(*invoices) == {("B", "credit"): 22_00}


def test_a_fault_on_one_of_a_days_invoices_leaves_the_other_right():
    invoices = invoice(FEB, fee(1, 35_00), id_="A"), invoice(FEB, SEATS, id_="B")
    assert Deal(add("addon")).verdicts(*invoices) == ["wrong_plan_price", "right"]


def test_a_cancellation_later_on_renewal_day_does_not_swell_another_fault():
    deal = Deal(event("cancel", "2026-02-01T20:00"))
    assert deal.drafts(invoice(FEB, fee(10, 12_00))) == {("02-01", "credit"): 22_00}


def test_twin_subscriptions_go_to_a_person():
    deal = Deal()
    deal.subscriptions["T"] = deal.subscriptions["S"]._replace(id="T")
    twin = JANUARY._replace(id="T", subscription_id="T")
    assert deal.verdicts(JANUARY, twin) == ["right", "unverifiable"]


@pytest.mark.parametrize("amount", [500, 1000_00])
def test_whether_an_adjustment_is_discounted_or_taxed_is_no_fault(amount):
    lines = SEATS, line("adjustment", amount), line("discount", -10_00), line("tax", 9_00)
    (check,) = Deal(coupon_id="TEN").checks(invoice(FEB, *lines, taxed=False)).values()
    assert (check.gap.difference, check.doubt) == (0, None)
