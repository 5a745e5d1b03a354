from datetime import date

import pytest

from agent.intake import Ask
from agent.intake.claims import is_borne_out
from agent.tools import results

INVOICE = results.InvoiceSummary(
    id="I", number="I", subscription_id="S", period_start="2026-10-01", period_end="2026-11-01",
    issued_at="2026-10-01T10:00Z", issue_date="2026-10-01", payment_dates=[], status="paid", total="700.00", currency="USD",
)  # fmt: skip
PLANS = [results.PlanRecord(id=name, name=name, interval="month") for name in ("Team", "Basic")]


def event(type_, day, **fields):
    empty = dict.fromkeys(("plan", "quantity", "unit_price", "coupon_id"))
    return results.TimelineEvent(
        id=day, type=type_, effective_at=f"2026-{day}T10:00Z", local_date=f"2026-{day}", **empty | fields
    )  # fmt: skip


def borne_out(detail, words, *events, trial_end=None, tax_exempt=False, language="en"):
    created = event("create", "01-01", plan="Team", quantity=25)
    timeline = results.SubscriptionTimeline(
        id="S", start_date="2026-01-01", anchor_day=1, trial_end=trial_end, coupon_id=None, policy="", events=[created, *events]
    )  # fmt: skip
    status = results.TaxStatus(
        since_date=None, tax_region="", tax_exempt=tax_exempt, timezone="UTC"
    )
    customer = results.CustomerRecord(
        id="C", name="", country="", currency="USD", tax_history=[status], subscription_ids=["S"]
    )
    ask = Ask(kind="unrecorded_agreement", detail=detail, words=words)
    return is_borne_out(
        ask, today=date(2026, 10, 15), language=language, invoice=INVOICE, timelines=[timeline], customer=customer, plans=PLANS
    )  # fmt: skip


def seats(quantity):
    return event("quantity_change", "08-10", quantity=quantity)


def price(unit_price):
    return event("price_change", "03-01", unit_price=unit_price)


def coupon(percent, months=None):
    return event(
        "apply_coupon", "02-01", coupon_id="X", coupon_percent=percent, coupon_months=months
    )


@pytest.mark.parametrize(
    ("detail", "words", "bearing_out", "falling_short"),
    [
        ("cancel", "We gave notice on 28 September.", event("cancel", "09-29"), event("cancel", "10-05")),
        ("cancel", "We cancelled.", event("cancel", "10-05"), event("pause", "10-05")),
        ("pause", "We paused in March.", event("pause", "03-20"), event("pause", "07-01")),
        ("seats", "We have only 20 seats.", seats(20), seats(22)),
        ("seats", "Tenemos solo veinte, 20 usuarios.", seats(20), seats(22)),
        ("seats", "We went down from 25 to 9.", seats(9), seats(12)),
        ("seats", "We removed five users.", seats(20), seats(22)),
        ("seats", "We reduced our seats.", seats(20), seats(30)),
        ("seats", "席位已经减少到20个席位", seats(20), seats(21)),
        ("plan", "We switched to Basic.", event("downgrade", "08-01", plan="Basic"), seats(20)),
        ("price", "We agreed on $30 a seat, and got 700.00.", price("30.00"), price("35.00")),
        ("price", "Vereinbart waren 27,50 € pro Nutzer.", price("27.50"), price("27.00")),
        ("discount", "We were promised 20% off.", coupon("20"), coupon("10")),
        ("discount", "It was to be 20% for twelve months.", coupon("20", 12), coupon("20", 3)),
        ("discount", "The discount was meant to be permanent.", coupon("20"), coupon("20", 3)),
    ],
)  # fmt: skip
def test_a_claim_needs_a_record_with_its_figures(detail, words, bearing_out, falling_short):
    assert borne_out(detail, words, bearing_out)
    assert not borne_out(detail, words, falling_short)
    assert not borne_out(detail, words)


@pytest.mark.parametrize(
    ("detail", "words", "events"),
    [
        ("seats", "You bill 30 seats but we have 25 users.", [seats(30)]),
        ("seats", "We did not order 30 seats.", [seats(30)]),
        ("seats", "We never added those seats.", [seats(30)]),
        ("seats", "We added five seats, which were promised free.", [seats(30)]),
        ("plan", "We never upgraded to Basic.", [event("upgrade", "08-01", plan="Basic")]),
        ("price", "That is not the price we agreed.", [price("30.00")]),
        ("cancel", "We cancelled.", [event("cancel", "05-01"), event("reactivate", "05-09")]),
        ("cancel", "", [event("cancel", "05-01")]),
        ("", "We had a deal.", [price("30.00")]),
    ],
)
def test_a_record_that_the_customer_disputes_bears_nothing_out(detail, words, events):
    assert not borne_out(detail, words, *events)


def test_a_free_period_must_have_been_as_long_as_claimed():
    words = "The first three months were to be free."
    assert borne_out("trial", words, trial_end="2026-04-01")
    assert not borne_out("trial", words, trial_end="2026-01-15")
    assert not borne_out("trial", "We are still in our trial.", trial_end="2026-04-01")


def test_an_exemption_must_be_on_record():
    assert borne_out("tax", "We are tax exempt.", tax_exempt=True)
    assert not borne_out("tax", "We are tax exempt.")
