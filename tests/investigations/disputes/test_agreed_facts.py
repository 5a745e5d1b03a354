from datetime import date
from unittest import mock

import pytest

from billing.models import AuditEntry, Coupon, Customer, Subscription
from investigations.disputes import agreed_facts
from tests.kit.company import by, drafted, investigated, load, refused, run

pytestmark = pytest.mark.django_db
DAY = date(2026, 1, 20)


def add(user, type_="price_change", **terms):
    subscription = Subscription.objects.get()
    agreed_facts.add_event(
        subscription=subscription, type_=type_, day=DAY, reason="Signed.", **terms, **by(user)
    )


def owed(dispute):
    return [note.amount for note in dispute.current_notes()]


@pytest.mark.parametrize("ids", [["a", "b"], ["b", "a"]])
def test_the_later_of_two_prices_for_one_day_holds(manager, ids):
    load()
    with mock.patch.object(agreed_facts, "uuid4", side_effect=ids):
        add(manager, unit_price=80_00)
        add(manager, unit_price=8_00)
    assert owed(investigated()) == [44_00, 22_00]


def test_a_withdrawn_fact_is_as_if_never_added(manager):
    dispute = drafted().disputes.get()
    customer = Customer.objects.get()
    add(manager, unit_price=8_00)
    agreed_facts.add_exemption(customer=customer, day=DAY, reason="A charity.", **by(manager))
    facts = agreed_facts.added_for(customer)
    assert [(fact.day, fact.words) for fact in facts] == [
        (DAY, "Price of 8.00 USD on C-1/S"),
        (DAY, "Tax exempt"),
    ]
    assert owed(run(dispute)) != [22_00]

    for fact in facts:
        agreed_facts.withdraw(customer=customer, key=fact.key, reason="A typo.", **by(manager))
    assert owed(run(dispute)) == [22_00]
    logged = AuditEntry.objects.filter(action="fact.withdrawn").order_by("pk")
    assert [entry.data["fact"] for entry in logged] == [fact.words for fact in facts]


def test_an_imported_event_cannot_be_withdrawn(manager):
    load()
    key = f"event-{Subscription.objects.get().events.get().pk}"
    with refused("unknown_fact"):
        agreed_facts.withdraw(customer=Customer.objects.get(), key=key, reason="No.", **by(manager))


def test_a_coupon_in_another_currency_is_refused(manager):
    load()
    load({"coupons": [{"id": "EUR5", "kind": "amount", "value": "5.00", "currency": "EUR"}]})
    with refused("other_currency"):
        add(manager, "apply_coupon", coupon=Coupon.objects.get())
