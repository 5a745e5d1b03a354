from datetime import date

import pytest

from agent.follow_ups.answering import questions_among
from agent.intake import read_message
from billing.models import CreditNote
from investigations.approval import decisions
from investigations.disputes import escalations
from investigations.disputes.reports import report_on
from investigations.disputes.rewording import run_rewording
from investigations.models import Rewording
from tests.kit.company import approve, ask, by, file, fresh, investigated, ledger, load
from tests.kit.model_server import writing

pytestmark = [pytest.mark.django_db, pytest.mark.any_database]


@pytest.fixture
def dispute():
    load()
    return investigated()


@pytest.mark.parametrize(
    ("question", "phrasings"),
    {
        "credit_status": ["Where is my credit?", "When will I get the refund?", "Wann kommt die Gutschrift?", "Où en est le remboursement ?", "退款什么时候到账？"],
        "refund_route": ["How will I get it back?", "Does it go to my card?", "Wie wird das erstattet?", "Comment vais-je récupérer l'argent ?", "钱怎么退？"],
        "breakdown": ["Can you break this invoice down?", "Wie setzt sich das zusammen?", "Merci de détailler la facture.", "请给我明细"],
        "next_payment": ["What will I pay next?", "Wie hoch ist die nächste Rechnung?", "Et la prochaine facture ?", "下个月要付多少？"],
        "plan_price": ["What would Large cost?", "Was kostet Large?", "Combien coûterait Large ?", "换成Large要多少钱？"],
    }.items(),
)  # fmt: skip
def test_each_question_is_recognised_in_each_language(question, phrasings):
    for text in phrasings:
        asks = read_message(text, date(2026, 3, 10)).asks
        assert [questions_among([ask]) for ask in asks] == [[question]], text


def test_the_credit_is_reported_from_its_real_state(dispute, reviewer):
    (note,) = dispute.current_notes()
    pending = ask(dispute, "Where is my credit? How will I get it back?")
    assert "has not been approved yet" in pending
    assert "once our finance team has decided" in pending
    approve(note, reviewer)
    assert "(CN-000001). Our finance team has yet to carry it out" in ask(dispute, "Any news?")
    decisions.settle(note=note, reference="TX", **by(reviewer))
    assert "has carried it out" in ask(dispute, "Where is the refund?")


def test_several_questions_get_figures_from_the_engine_and_no_second_draft(dispute):
    reply = ask(
        dispute,
        "Break this invoice down. What will I pay next? And what would Large cost with 3 seats?",
    )
    for text in (
        "Regular fee: $120.00",
        "1 April 2026 will come to $110.00",
        "Large would cost $99.00 a month",
    ):
        assert text in reply
    report = report_on(dispute.pk)
    assert {"120.00", "99.00"} <= {item["value"] for item in report["evidence"]}
    assert report["follow_ups"][0]["questions"] == ["breakdown", "next_payment", "plan_price"]
    assert CreditNote.objects.count() == 1


def test_only_real_plans_are_priced(dispute):
    reply = ask(dispute, "What would the Platinum plan cost?")
    assert "Platinum" not in reply
    assert "Large would cost $330.00" in reply


def test_a_breakdown_does_not_disclose_an_undercharge():
    load(ledger(billed_price="9.00"))
    reply = ask(investigated(), "Please break it down")
    assert "Total: $99.00" in reply
    assert "110" not in reply


def test_an_answer_is_in_the_follow_ups_language(dispute):
    assert "1. April 2026 auf 110,00\xa0$" in ask(dispute, "Wie hoch ist die nächste Rechnung?")


def test_a_follow_up_waits_for_the_investigation():
    load()
    assert ask(dispute := file(), "Where is my credit?") == ""
    assert dispute.follow_ups.get().wake_at


def test_what_the_rules_cannot_answer_stays_with_a_person_until_closed(dispute, reviewer):
    assert "Thank you" in ask(dispute, "Great, thanks!")
    assert not fresh(dispute).has_open_question
    reply = ask(dispute, "Where is my credit? And who is your auditor?")
    assert "not been approved" in reply
    assert "passed your question on" in reply
    approve(dispute.current_notes()[0], reviewer)
    assert fresh(dispute).status == "escalated"
    escalations.close(dispute=dispute, reply="It is X.", **by(reviewer))
    assert (fresh(dispute).status, fresh(dispute).has_open_question) == ("resolved", False)


@pytest.mark.parametrize(
    ("answer", "is_used"), [("A seat is $10.00.", True), ("A seat is $8.00.", False)]
)
def test_the_model_answers_the_rest_if_its_figures_hold_and_a_person_still_looks(
    dispute, model, answer, is_used
):
    model.writes = writing(answer)
    assert (ask(dispute, "Does the app have a dark mode?") == answer) == is_used
    assert fresh(dispute).has_open_question


def test_support_has_a_reply_reworded_and_a_decision_replaces_it(
    dispute, model, client, agent, reviewer
):
    client.force_login(agent)
    client.post(f"/support/{dispute}/reword/", {"wish": "Warmer"})
    run_rewording(Rewording.objects.get().pk)
    assert fresh(dispute).customer_reply.startswith("Good day,")
    assert "A model worded this" in client.get(f"/support/{dispute}/").text
    assert "Warmer" in model.received[0].body.decode()
    approve(dispute.current_notes()[0], reviewer)
    assert (fresh(dispute).customer_reply[:6], fresh(dispute).template_reply) == ("Hello,", "")


def test_a_reply_in_another_language_is_translated_again_after_a_decision(model, reviewer):
    load()
    model.mishaps = [(400, {})]
    dispute = investigated(
        "Hej, varför är fakturan för februari så hög? Kan ni kontrollera den åt oss?"
    )
    approve(dispute.current_notes()[0], reviewer)
    run_rewording(Rewording.objects.get().pk)
    assert fresh(dispute).customer_reply.startswith("Good day,")
    assert "CN-000001" in fresh(dispute).customer_reply
