from uuid import uuid4

import pytest

from agent.intake import AskKind
from billing.models import Customer, Invoice
from investigations.access import roles
from investigations.disputes import escalations
from investigations.models import Dispute
from investigations.web.parts.asks import ASK_LABELS
from tests.kit.company import by, file, fresh, investigated, ledger, load

pytestmark = pytest.mark.django_db
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def desk(client, agent):
    load(ledger(months=()))
    client.force_login(agent)
    return client


def correct(desk, dispute, **changes):
    """Sends the form as it was offered, but for `changes`."""
    url = f"/support/{dispute}/correct/"
    form = desk.get(url).context["form"]
    fields = [field for each in (form, form.asks.management_form, *form.asks) for field in each]
    data = {field.html_name: "" if field.value() is None else field.value() for field in fields}
    data = {name: str(value).replace("\n", "\r\n") for name, value in data.items()}
    return desk.post(url, data | {f.replace("_", "-"): value for f, value in changes.items()})


@pytest.mark.parametrize(
    "role", [None, roles.SUPPORT, roles.AUDITOR, roles.REVIEWER, roles.FINANCE_MANAGER]
)
def test_each_role_against_correcting_and_handing_over(client, person, role):
    load(ledger(name=MARKUP))
    dispute = investigated(MARKUP)
    client.force_login(person("visitor", role))
    may = role not in (None, roles.AUDITOR)
    for action in ("correct", "hand-over"):
        url = f"/support/{dispute}/{action}/"
        assert (url in client.get(f"/support/{dispute}/").text) == may
        for response in (client.get(url), client.post(url, {"language": "xx"})):
            assert response.status_code == (200 if may else 403)
            assert MARKUP not in response.text


def test_every_kind_of_ask_can_be_chosen():
    assert {meaning.partition(".")[0] for meaning in ASK_LABELS} == set(AskKind) <= set(ASK_LABELS)


def test_only_what_was_changed_is_corrected(desk):
    dispute = investigated("Our February invoice\nlooks too high.")
    assert "Nothing was changed" in correct(desk, dispute).text
    correct(desk, dispute, language="fr")
    dispute = fresh(dispute)
    assert (dispute.corrected_language, dispute.corrected_asks) == ("fr", None)
    assert (dispute.status, dispute.asked_invoice) == ("queued", None)


def test_a_correction_that_cannot_be_made_says_why(desk, reviewer):
    load(ledger("C-2"))
    dispute = investigated()
    refusals = {
        "Copy the words from the message": {"ask_1_words": "Refund", "ask_1_meaning": "goodwill"},
        "Choose what these words mean": {"ask_1_words": "too high"},
        "Choose at least one thing": {"ask_0_meaning": ""},
        "Select a valid choice": {"invoice": Invoice.objects.get(external_id="C-2/1").pk},
    }
    for reason, changes in refusals.items():
        assert reason in correct(desk, dispute, **changes).text
    escalations.close(dispute=dispute, reply="Done.", **by(reviewer))
    assert "was closed by a person" in correct(desk, dispute, language="fr").text
    assert fresh(dispute).corrected_at is None
    assert "has not been read yet" in desk.get(f"/support/{file()}/correct/", follow=True).text


def test_a_dispute_is_handed_over_with_a_reason_even_while_it_runs(desk):
    url = f"/support/{(dispute := file())}/hand-over/"
    assert "Say what a person should look at" in desk.post(url, {"reason": " "}).text
    desk.post(url, {"reason": "Their lawyer wrote."})
    assert fresh(dispute).open_questions == ["Handed over by support: Their lawyer wrote."]


def test_nothing_that_was_changed_before_a_form_is_sent_again_is_dropped(desk):
    url = f"/support/new/{Customer.objects.get().pk}/"
    form = {"message": "Too high", "form_key": uuid4()}
    invoice = Invoice.objects.first()
    for change in ({}, {"message": "Far too high"}, {"external_id": "7"}, {"invoice": invoice.pk}):
        for _ in ("a double", "click"):
            desk.post(url, form | change)
    assert list(
        Dispute.objects.order_by("pk").values_list(
            "follow_ups__message", "external_id", "asked_invoice"
        )
    ) == [("Far too high", "", None), (None, "7", None), (None, "", invoice.pk)]


def test_a_sender_who_only_resembles_a_customer_is_not_taken_for_them(desk):
    page = desk.get("/support/new/", {"q": "Müller <someone@elsewhere.example>"})
    assert "No customer has the address someone@elsewhere.example" in page.text
    assert desk.get("/support/new/", {"q": "Anyone <C-1@example.com>"}).status_code == 302


def test_an_invoice_is_preselected_from_a_list_of_customers_too(desk):
    load(ledger("C-2", name="See C-1/2"))
    link = f"/support/new/{Customer.objects.get(external_id='C-1').pk}/?invoice=C-1%2F2"
    assert link in desk.get("/support/new/?q=C-1/2").text
    assert desk.get(link).context["form"].initial["invoice"].external_id == "C-1/2"
    other = f"/support/new/{Customer.objects.get(external_id='C-2').pk}/?invoice=C-1%2F2"
    assert desk.get(other).context["form"].initial == {}
