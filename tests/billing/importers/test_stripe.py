import json
import random
import time
from datetime import date

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from billing import models
from billing.audit import COMMAND_LINE
from billing.diagnosis.remedies import owed
from investigations.accounting.erasure import erase_customer
from tests.kit import stripe_account as kit
from tests.kit.company import load
from tests.kit.stripe_account import at, checks, load_objects, verdicts

pytestmark = pytest.mark.django_db
RIGHT = ["right"] * 3


def books():
    return [
        sorted(models.Invoice.objects.values_list("external_id", "status", "total", "caveat")),
        sorted(models.InvoiceLine.objects.values_list("invoice__external_id", "kind", "amount")),
        sorted(models.Payment.objects.values_list("external_id", "amount")),
        sorted(models.SubscriptionEvent.objects.values_list("type", "effective_at", "quantity")),
    ]


@pytest.mark.parametrize("basil", [True, False])
def test_both_shapes_give_the_same_right_invoices(basil):
    load_objects(kit.account(basil))
    assert verdicts() == RIGHT
    assert list(
        models.Payment.objects.order_by("gateway_ref").values_list("gateway_ref", "amount")
    ) == [(f"ch_{n}", 11000) for n in (1, 2, 3)]


@pytest.mark.parametrize("seed", range(3))
def test_objects_may_come_one_by_one_in_any_order(seed):
    objects = kit.account()
    random.Random(seed).shuffle(objects)
    for each in objects:
        load_objects([each])
    piecemeal = books()
    assert verdicts() == RIGHT
    assert models.Payment.objects.count() == 3
    load_objects(kit.account())
    assert books() == piecemeal


@pytest.mark.parametrize("raised", [("total",), ("line", "subtotal", "total")])
def test_an_invoice_with_a_raised_amount_is_not_right(raised):
    changed = kit.invoice(2)
    for name in raised:
        target, key = (changed["lines"]["data"][0], "amount") if name == "line" else (changed, name)
        target[key] += 700
    load_objects([*(each for each in kit.account() if each["id"] != "in_2"), changed])
    assert [verdict == "right" for verdict in verdicts()] == [True, False, True]


def test_only_the_companys_own_events_show_a_missed_cancellation():
    load_objects(kit.account())
    assert models.SubscriptionEvent.objects.get().origin == models.Origin.REBUILT
    load(kit.own_history(kit.CANCELLED), complete_through=date(2026, 4, 1))
    load_objects([kit.invoice(3, number="renumbered")])
    assert verdicts() == ["right", "right", "faulty"]
    assert [each.amount for each in owed(checks()["in_3"])] == [11000]


def test_a_difference_after_the_sources_last_day_is_unverifiable():
    load_objects([*(e for e in kit.account() if e["id"] != "in_3"), kit.invoice(3, seats=12)])
    load(kit.own_history(), complete_through=date(2026, 2, 10))
    assert verdicts() == ["right", "right", "unverifiable"]


def test_a_metered_price_is_carried_as_billed():
    objects = kit.account()
    for price in (objects[0], objects[3]["items"]["data"][0]["price"]):
        price["recurring"]["usage_type"] = "metered"
    load_objects(objects)
    assert verdicts() == ["unverifiable"] * 3


def test_refunds_card_disputes_and_credit_notes_come_in():
    load_objects([
        *kit.account(),
        {"object": "refund", "id": "re_1", "charge": "ch_1", "amount": 500},
        {"object": "dispute", "id": "dp_1", "charge": "ch_2", "status": "needs_response"},
        {"object": "credit_note", "id": "cn_1", "invoice": "in_3", "amount": 300, "status": "issued", "created": at(3, 5)},
    ])  # fmt: skip
    first, second, third = (check.balance for _, check in sorted(checks().items()))
    assert (first.paid, second.open_chargeback, third.credited) == (10500, True, 300)


def test_an_erased_name_does_not_come_back():
    load_objects(kit.account())
    erase_customer(customer=models.Customer.objects.get(), actor=COMMAND_LINE, now=timezone.now())
    load_objects(kit.account())
    kept = [*models.StripeObject.objects.values(), *models.Customer.objects.values()]
    assert "arbour" not in str(kept)


def test_files_may_nest_objects_anyhow_and_a_broken_one_changes_nothing(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"pages": [{"body": kit.listed(kit.account())}]}))
    (tmp_path / "b.json").write_text('{"object": ')
    with pytest.raises(CommandError, match=r"b\.json"):
        call_command("import_stripe", tmp_path / "a.json", tmp_path / "b.json")
    assert not models.StripeObject.objects.exists()
    call_command("import_stripe", tmp_path / "a.json")
    assert verdicts() == RIGHT


def test_the_api_is_paged_and_a_rate_limit_waited_out(stripe_server):
    stripe_server.mishaps = [kit.problem(429, "Slow down.")] * 2
    stripe_server.find("in_2")["lines"]["has_more"] = True
    call_command("import_stripe")
    assert verdicts() == RIGHT
    assert {request.method for request in stripe_server.received} == {"GET"}
    assert "/v1/invoices/in_2/lines" in {request.path for request in stripe_server.received}


def test_an_interrupted_import_carries_on_at_its_page(stripe_server, monkeypatch):
    def fail_on_second_page(request):
        is_second = request.path == "/v1/invoices" and "starting_after" in request.query
        return (
            kit.problem(400, "No.")
            if is_second
            else kit.StripeServer.answer(stripe_server, request)
        )

    with monkeypatch.context() as patch:
        patch.setattr(stripe_server, "answer", fail_on_second_page)
        with pytest.raises(CommandError, match="Run it again"):
            call_command("import_stripe")
    stripe_server.received.clear()
    call_command("import_stripe")
    first = stripe_server.received[0]
    assert (first.path, first.query["starting_after"]) == ("/v1/invoices", "in_2")
    assert verdicts() == RIGHT


def test_a_second_import_reads_only_what_is_new(stripe_server):
    call_command("import_stripe")
    voided = kit.invoice(1, status="void")
    stripe_server.objects.append(kit.event("invoice.voided", voided, int(time.time()) + 1))
    stripe_server.received.clear()
    call_command("import_stripe")
    assert all("created[gte]" in request.query for request in stripe_server.received)
    assert models.Invoice.objects.get(external_id="in_1").status == "void"


def test_a_refused_key_is_not_repeated_in_the_error(stripe_server, settings):
    settings.STRIPE_API_KEY = "rk_test_mistyped"
    with pytest.raises(CommandError, match="key was refused") as caught:
        call_command("import_stripe")
    assert "mistyped" not in str(caught.value)
