import base64
import hmac

import pytest
from django.utils import timezone

from billing.audit import COMMAND_LINE
from billing.models import AuditEntry, Customer
from investigations.accounting.erasure import erase_customer
from investigations.approval import decisions
from investigations.disputes import escalations
from investigations.integrations.outbox import delivering
from investigations.models import Delivery, WebhookEndpoint
from tests.kit.company import (
    approve,
    by,
    drafted,
    investigated,
    issued,
    load,
    refused,
    their_credit,
    unexplained_ledger,
)
from tests.kit.loopback import LOST, Loopback
from tests.kit.outbox import deliver


@pytest.fixture
def receiver(db):
    with Loopback() as server:
        server.endpoint = WebhookEndpoint.objects.create(url=f"{server.url}/hook")
        yield server


def test_each_event_arrives_signed_to_the_specification(receiver, reviewer):
    approve(drafted(), reviewer)
    decisions.reject(note=drafted(customer="C-2"), reason="Agreed by phone.", **by(reviewer))
    load(unexplained_ledger("C-3"))
    investigated(customer="C-3")
    assert set(deliver()) == {"delivered"}
    assert [(r.json["type"], r.json["data"]["dispute"]["status"]) for r in receiver.received] == [
        ("dispute.investigated", "awaiting_approval"),
        ("credit_note.issued", "resolved"),
        ("dispute.investigated", "awaiting_approval"),
        ("credit_note.rejected", "resolved"),
        ("dispute.investigated", "escalated"),
        ("dispute.escalated", "escalated"),
    ]
    key = base64.b64decode(receiver.endpoint.secret.removeprefix("whsec_"))
    for request in receiver.received:
        head = f"{request.headers['webhook-id']}.{request.headers['webhook-timestamp']}."
        digest = base64.b64encode(hmac.digest(key, head.encode() + request.body, "sha256"))
        assert request.headers["webhook-signature"] == f"v1,{digest.decode()}"


def test_a_closing_and_a_reversal_are_announced(receiver, reviewer, manager):
    note = issued(reviewer)
    escalations.close(dispute=note.disputes.get(), reply="All done.", **by(reviewer))
    decisions.reverse(note=note, reason="A mistake.", **by(manager))
    deliver()
    closing, reversal = (request.json for request in receiver.received[2:])
    assert (closing["type"], reversal["type"]) == ("dispute.closed", "credit_note.reversed")
    assert reversal["data"]["dispute"]["customer_reply"] == "All done."


def test_a_note_that_an_import_settles_is_announced(receiver, reviewer):
    note = issued(reviewer)
    load(their_credit("22.00", billsleuth_number=note.number))
    deliver()
    settled = receiver.received[-1].json
    assert settled["type"] == "credit_note.settled"
    assert "has carried it out" in settled["data"]["dispute"]["customer_reply"]


def test_a_hand_over_beside_a_draft_goes_out_at_once(receiver):
    load()
    investigated("February looks too high. Please also cancel our subscription.")
    deliver()
    assert [(r.json["type"], r.json["data"]["dispute"]["action"]) for r in receiver.received] == [
        ("dispute.investigated", "credit_note"),
        ("dispute.escalated", "credit_note"),
    ]


def test_failures_back_off_are_logged_and_keep_the_id(receiver):
    drafted()
    receiver.mishaps = [LOST, (500, {}), (429, {}, {"Retry-After": "900"})]
    pauses = []
    while deliver() == ["pending"]:
        pauses.append(
            round((Delivery.objects.get().wake_at - timezone.now()).total_seconds() / 5) * 5
        )
    assert pauses == [5, 30, 900]
    assert [each.succeeded for each in Delivery.objects.get().log.all()] == [False] * 3 + [True]
    assert len({request.headers["webhook-id"] for request in receiver.received}) == 1


def test_a_redirect_is_not_followed(receiver):
    drafted()
    receiver.mishaps = [(307, {}, {"Location": f"{receiver.url}/elsewhere"})]
    assert deliver() == ["pending"]
    assert [request.path for request in receiver.received] == ["/hook"]


def test_after_the_last_try_it_waits_for_a_person(receiver, reviewer, agent):
    drafted()
    receiver.mishaps = [(503, {})] * (len(delivering.PAUSES) + 1)
    while deliver() == ["pending"]:
        pass
    assert AuditEntry.objects.filter(action="delivery.failed").count() == 1
    with refused("not_permitted"):
        delivering.retry(delivery=Delivery.objects.get(), **by(agent))
    delivering.retry(delivery=Delivery.objects.get(), **by(reviewer))
    assert deliver() == ["delivered"]
    with refused("not_failed"):
        delivering.retry(delivery=Delivery.objects.get(), **by(reviewer))


def test_what_was_erased_is_never_sent(receiver, reviewer):
    approve(drafted(), reviewer)
    erase_customer(customer=Customer.objects.get(), actor=COMMAND_LINE, now=timezone.now())
    assert (deliver(), receiver.received) == (["failed"] * 2, [])


def test_a_password_in_an_address_stays_out_of_the_audit_log(client, person):
    client.force_login(person("boss", is_superuser=True))
    address = {"url": "https://hooks.example.com/t0ps3cret", "is_active": "on"}
    client.post("/admin/investigations/webhookendpoint/add/", address)
    logged = str(AuditEntry.objects.get(action="webhook.added").data)
    assert "hooks.example.com" in logged
    assert "t0ps3cret" not in logged
