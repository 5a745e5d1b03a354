import time
from datetime import date
from decimal import Decimal

import pytest

from agent.intake import read_message
from agent.intake.locate import locate
from agent.tools.results import InvoiceSummary
from billing.engine.periods import add_months

TODAY = date(2026, 10, 15)


def read(message):
    return read_message(message, TODAY)


@pytest.mark.parametrize(
    ("message", "values"),
    [
        ("It was 1,438.44.", ["1438.44"]),
        ("über 1.438,44 € am 14.06.2026", ["1438.44"]),
        ("de 1\u202f438,44 €", ["1438.44", "438.44"]),
        ("CHF 1'438.44 or 10£ or 115USD or 49,- €", ["1438.44", "10", "115", "49"]),
        ("8月的账单是１４３８．４４美元", ["1438.44"]),
        ("KWD 9.372", ["9372", "9.372"]),
        ("septembre 3 325,31 €", ["3325.31", "325.31"]),
        ("19% on 12 seats, INV-00045, Tel +1 555 0100", []),
    ],
)
def test_amounts(message, values):
    assert [v for amount in read(message).amounts for v in amount.readings] == list(
        map(Decimal, values)
    )


@pytest.mark.parametrize(
    ("message", "first"),
    [
        ("on 15 Jul 2026", "2026-07-15"), ("July 3rd", "2026-07-03"), ("03/04/2026", "2026-04-03"),
        ("07/25/2026", "2026-07-25"), ("im März", "2026-03-01"), ("le 1er août", "2026-08-01"),
        ("in December", "2025-12-01"), ("十月的账单", "2026-10-01"), ("2026年7月3日", "2026-07-03"),
        ("last month", "2026-09-01"), ("vor zwei Monaten", "2026-08-01"), ("上个月", "2026-09-01"),
        ("le mois dernier", "2026-09-01"), ("yesterday", "2026-10-14"), ("May I ask why?", None),
    ],
)  # fmt: skip
def test_dates(message, first):
    assert [str(when.first) for when in read(message).whens] == ([first] if first else [])


@pytest.mark.parametrize(
    ("message", "claims"),
    [
        ("I cancelled by mail in March", ["cancel"]),
        ("You never processed our cancellation", ["cancel"]),
        ("Wir haben längst gekündigt", ["cancel"]),
        ("Nous avons réduit le nombre de licences", ["fewer_seats"]),
        ("你们答应过给我们折扣", ["discount"]),
        ("We have not cancelled, and we changed nothing", []),
        ("What happens if we cancelled?", []),
    ],
)
def test_claims(message, claims):
    assert [claim.kind for claim in read(message).claims] == claims


@pytest.mark.parametrize(
    ("message", "is_billing", "language"),
    [
        ("Why was I charged twice?", True, "en"),
        ("Warum wurde das abgebucht?", True, "de"),
        ("Pourquoi ce prélèvement ?", True, "fr"),
        ("为什么多收了钱？", True, "zh"),
        ("This is 远山科技, why is our bill so high?", True, "en"),
        ("Please update our billing address.", True, "en"),
        ("I cannot log in any more.\n\nThanks,\nAccounts Payable, Billing Dept", False, "en"),
        ("Ich habe mein Passwort vergessen.", False, "de"),
    ],
)
def test_subject_and_language(message, is_billing, language):
    assert (read(message).is_billing, read(message).language) == (is_billing, language)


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


@pytest.mark.parametrize(
    "message",
    [
        "Please check my invoice" + " " * 5000 + "thanks",
        "invoice" + "\n" * 19_900 + "x",
        " " * 19_900 + "x",
        "#" + "1" * 19_900 + ".1",
    ],
    ids=["spaces after invoice", "line breaks", "leading spaces", "digits"],
)
def test_a_long_run_of_one_character_does_not_stall_the_reader(message):
    started = time.process_time()
    read(message)
    assert time.process_time() - started < 2


def test_a_reference_is_found_across_a_long_gap():
    assert read("Please check invoice" + " " * 5000 + "A-17").references == ["A-17"]
