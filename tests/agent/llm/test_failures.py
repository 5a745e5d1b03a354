import json
from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from agent.llm import spend
from agent.models import Breaker, ModelCall
from billing.audit import COMMAND_LINE
from investigations.accounting.erasure import erase_customer
from investigations.approval import decisions
from investigations.disputes import escalations
from investigations.monitoring import traces
from tests.kit.company import by, investigated, load
from tests.kit.loopback import LOST

pytestmark = pytest.mark.django_db
UNREADABLE = "Varför är vår räkning så mycket högre än vanligt?"  # The reader knows no Swedish.
BUSY = (503, {"error": {"message": "busy"}})


@pytest.fixture(autouse=True)
def _books(db):
    load()


def failures():
    return list(ModelCall.objects.order_by("pk").values_list("failure", flat=True))


def assert_the_rules_answered(dispute):
    assert [note.amount for note in dispute.current_notes()] == [22_00]
    assert "a correction of $22.00" in dispute.customer_reply


@pytest.mark.parametrize(
    ("mishaps", "recorded"),
    [
        ([(429, {}, {"Retry-After": "0"}), BUSY], ["http_429", "http_503", ""]),
        ([BUSY] * 3, ["http_503"] * 3),
        ([(429, {}, {"Retry-After": "3600"})], ["http_429"]),
        ([LOST], ["no_answer", ""]),
        ([(200, b"<html>")], ["no_answer"]),
        ([{"choices": []}], ["no_answer"]),
        ([(307, {}, {"Location": "/elsewhere"})], ["http_307"]),
    ],
)
def test_in_auto_any_failure_leaves_the_rules_answer_and_a_record(model, mishaps, recorded):
    model.mishaps = list(mishaps)
    assert_the_rules_answered(investigated(UNREADABLE))
    assert failures() == recorded


def test_a_hang_ends_at_the_timeout_and_keeps_its_reservation(model, settings):
    settings.LLM_TIMEOUT = 0.3
    model.reads = lambda _: model.closing.wait(30) and {}
    assert_the_rules_answered(investigated(UNREADABLE))
    call = ModelCall.objects.get()
    assert (call.failure, call.input_tokens) == ("timeout", 0)
    assert call.held_tokens > 2000


def test_in_always_an_outage_goes_to_a_person(model, settings):
    settings.LLM_MODE, model.mishaps = "always", [BUSY] * 9
    dispute = investigated()
    assert (dispute.status, dispute.current_notes(), len(model.received)) == ("escalated", [], 3)


def test_the_breaker_opens_for_every_run_and_closes_after_a_good_call(model):
    model.mishaps = [BUSY] * spend.FAILURES_TO_OPEN
    for _ in range(3):
        investigated(UNREADABLE)
    assert len(model.received) == spend.FAILURES_TO_OPEN
    Breaker.objects.update(open_until=timezone.now())
    investigated(UNREADABLE)
    assert (failures()[-1], Breaker.objects.get().open_until) == ("", None)


@pytest.mark.parametrize(
    ("limit", "value", "calls"),
    [
        ("LLM_TOKENS_A_DISPUTE", 2000, 0),
        ("LLM_TOKENS_A_DAY", 4000, 1),
        ("LLM_COST_A_DISPUTE", 0.001, 0),
        ("LLM_COST_A_DAY", 0.0058, 1),
    ],
)
def test_a_call_that_could_pass_a_budget_is_not_made(model, settings, limit, value, calls):
    settings.LLM_PRICES = (Decimal(1), Decimal(2))
    setattr(settings, limit, value)
    for _ in range(2):
        assert_the_rules_answered(investigated(UNREADABLE))
    assert len(model.received) == calls
    assert list(ModelCall.objects.values_list("cost", flat=True)) == [1200] * calls


def test_the_key_is_sent_but_reaches_no_log_or_trace(model, settings, caplog, client, reviewer):
    settings.LLM_EXTRA_BODY = {"thinking": {"type": "disabled"}}
    model.mishaps = [(401, {"error": {"message": f"Incorrect API key {model.KEY}"}})]
    run = investigated(UNREADABLE).investigation
    assert model.received[0].headers["Authorization"] == f"Bearer {model.KEY}"
    assert model.received[0].json["thinking"] == {"type": "disabled"}

    client.force_login(reviewer)
    download = client.get(f"/admin/runs/{run.pk}/trace.jsonl").text
    assert {json.loads(line)["type"] for line in download.splitlines()} == {
        "step",
        "model_call",
        "tool_call",
    }
    for text in (caplog.text, download, client.get(f"/admin/runs/{run.pk}/").text):
        assert "Incorrect API key [key]" in text
        assert model.KEY not in text


def test_prompts_expire_or_are_erased_but_the_spend_stays(model, reviewer):
    old = investigated(UNREADABLE)
    traces.expire(timezone.now() + timedelta(days=29))
    assert UNREADABLE in str(ModelCall.objects.get().trace)
    traces.expire(timezone.now() + timedelta(days=31))
    assert ModelCall.objects.get().trace is None

    new = investigated(UNREADABLE)
    decisions.reject(note=old.current_notes()[0], reason="No", **by(reviewer))
    for dispute in (old, new):
        escalations.close(dispute=dispute, reply="Done", **by(reviewer))
    erase_customer(customer=new.customer, actor=COMMAND_LINE, now=timezone.now())
    assert list(ModelCall.objects.values_list("trace", "input_tokens")) == [(None, 1000)] * 2
