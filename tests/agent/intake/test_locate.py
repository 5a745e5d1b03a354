from datetime import date

import pytest

from agent.intake import Ask, read_message
from agent.intake.locate import locate
from agent.tools.results import InvoiceSummary
from billing.engine.periods import add_months


def read(message):
    return read_message(message, date(2026, 10, 15))


def summary(id_, month, total, number=""):
    day = date(2026, month, 5)
    return InvoiceSummary(
        id=id_, number=number or id_, subscription_id="S", period_start=day, period_end=add_months(day, 1),
        issued_at=f"{day}T10:00Z", issue_date=day, payment_dates=[], status="paid", total=total, currency="USD",
    )  # fmt: skip


INVOICES = [
    summary("A/10", 9, "100.00"),
    summary("A/1 #2", 8, "250.40", number="R-000812"),
    summary("A/1", 7, "100.00"),
    summary("7", 6, "100.00"),
]


@pytest.mark.parametrize(
    ("message", "asked"),
    [
        ("The bill is too high", "A/10"),
        ("Look at a/1.", "A/1"),
        ("Look at A/1 #2", "A/1 #2"),
        ("账单号R-000812不对", "A/1 #2"),
        ("invoice 812", "A/1 #2"),
        ("invoice no. 7", "7"),
        ("We have 7 people and the bill is odd", "A/10"),
        ("The July bill of 250.40", "A/1 #2"),
        ("The July bill of about $250", "A/1 #2"),
        ("100.00 in July", "A/1"),
        ("The charge of 06/05/2026", "7"),
        ("The charge on 8 August", "A/1 #2"),
        (
            "What is this charge please?\n\nOn 5 Sep 2026, Billing wrote:\n> Invoice R-000812",
            "A/1 #2",
        ),
        ("The July bill is wrong.\n\nOn 5 Sep 2026, Billing wrote:\n> Invoice R-000812", "A/1"),
    ],
)
def test_the_invoice_asked_about(message, asked):
    assert locate(read(message), INVOICES).asked == [asked]


def test_two_invoices_that_fit_are_both_kept():
    location = locate(read("What is this 100.00?"), INVOICES[:3])
    assert (location.asked, location.also_fitting) == (["A/10"], ["A/1"])


HISTORY = [
    summary("N-105", 10, "120.00"),
    summary("N-104", 9, "120.00").model_copy(update={"failed_payments": 1, "succeeded_payments": 1}),
    summary("N-103", 8, "120.00").model_copy(update={"has_money_back": True}),
    summary("N-102", 7, "120.00"),
    summary("N-101", 6, "100.00").model_copy(update={"status": "open"}),
]  # fmt: skip


@pytest.mark.parametrize(
    ("kind", "detail", "asked"),
    [
        ("explain_bill", "change", "N-102"),
        ("check_bill", "duplicate", "N-104"),
        ("payment_status", "credit", "N-103"),
        ("payment_status", "", "N-101"),
        ("check_bill", "", "N-105"),
    ],
)
def test_with_no_date_it_is_the_invoice_that_the_question_fits(kind, detail, asked):
    reading = read("Hello").model_copy(update={"asks": [Ask(kind=kind, detail=detail)]})
    assert locate(reading, HISTORY).asked == [asked]


def test_a_date_outranks_the_question():
    assert locate(read("Why did the bill go up in September?"), HISTORY).asked == ["N-104"]


@pytest.mark.parametrize(
    ("message", "unknown"),
    [
        ("Is N-999 right?", ["N-999"]),
        ("Is invoice INV-9041 right?", ["INV-9041"]),
        ("Stimmt die Rechnung Nr. RE-2210?", ["RE-2210"]),
        ("Are N-104 and N-204 right?", ["N-204"]),
        ("Is invoice 104 right?", []),
        ("Is the bill USD120 right? Our order is #4471, ticket T-55210.", []),
    ],
)
def test_an_invoice_number_that_does_not_exist_is_reported(message, unknown):
    assert locate(read(message), HISTORY).unknown_references == unknown


def test_of_two_rounded_totals_that_are_compared_the_later_is_meant():
    invoices = [summary("new", 9, "310.90"), summary("old", 8, "99.99")]
    assert locate(read("About $310 in September, after $100 in August?"), invoices).asked == ["new"]
