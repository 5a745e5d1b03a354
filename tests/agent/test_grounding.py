from dataclasses import replace

import pytest

from agent.grounding import Facts, note_problems, reply_problems
from agent.grounding.phrases import GUARDED
from agent.write_up import LANGUAGES, customer_reply
from investigations.disputes import outcome
from investigations.disputes.evidence import stored_evidence
from tests.kit.company import investigated, ledger, load, metered_ledger

pytestmark = pytest.mark.django_db
MESSAGE = "February was $1,500.00 I think. I demand a credit of $777.00."
OPENING = (
    "We have looked at your account and we overcharged you by $2,200.00, for which we are sorry. "
)


def facts_of(dispute, language="en", *, is_confirmed=True):
    notes = dispute.current_notes()
    brief = outcome.open_brief(dispute, notes).model_copy(update={"language": language})
    states = [outcome.state_of(n).model_copy(update={"is_confirmed": is_confirmed}) for n in notes]
    evidence = stored_evidence(dispute.investigation)
    return Facts(
        brief, states, evidence, customer_reply(brief, states, evidence), dispute.message, language
    )


@pytest.fixture
def dispute():
    """13,200.00 billed where 11,000.00 was due."""
    load(ledger(seats=1000))
    return investigated(MESSAGE)


def test_true_sentences_pass(dispute):
    facts = facts_of(dispute)
    for sentence in (
        "Invoice C-1/2 of February 1st, 2026 came to USD 13,200 instead of 11000.00 dollars.",
        "Tax is 10 percent, and you have 1,000 seats at US$10.",
        "You mention $1,500.00, but the invoice was for $13,200.00.",
        "We have drafted a credit note, which has not been approved yet. We will get back to you.",
    ):
        assert reply_problems(OPENING + sentence, facts) == []


def test_false_sentences_are_named(dispute):
    facts = facts_of(dispute)
    for sentence, problem in {
        "The invoice was $13,200.01.": "amount 13,200.01",
        "The invoice was €13,200.00.": "amount 13,200.00",
        "The invoice was 1\u200b3,201.": "13,201",
        "The invoice was ١٣٫٢٥.": "13.25",
        "We add fifty dollars.": "in digits",
        "Tax is 19%.": "percentage 19",
        "It was issued on 2 February 2026.": "date 2 February 2026",
        "It was issued on 2025-02-01.": "date 2025-02-01",
        "See invoice INV-77.": "reference INV-77",
        "See [E1].": "reference E1",
        "Your credit is $11,000.00.": "given as owed",
        "The invoice was $1,500.00.": "amount 1,500.00",
        "It is not $777.00.": "amount 777.00",
        "We will refund it.": "promises",
        "It has been credited.": "promises",
        "It goes to your card.": "way of payment",
        "You will hear within ten days.": "deadline",
        "Log in at https://example.com/pay": "links",
    }.items():
        assert problem in " ".join(reply_problems(OPENING + sentence, facts)), sentence


# An admission with a blank for the amount; then the right amount, an invented one, and the total.
ADMISSIONS = {
    "de": (
        "Wir haben Ihnen am 1. Februar 2026 leider {} zu viel berechnet. Wir wissen, dass Sie 10 Prozent Steuer zahlen.",
        ("2.200,00 $", "2.200,50 $", "13.200,00 $"),
    ),
    "fr": (
        "Le 1er février 2026, nous vous avons facturé {} de trop. Notre service financier examine le dossier.",
        ("2\u202f200,00 $US", "3\u202f200,00 $US", "13 200,00 $US"),
    ),
    "zh": (
        "我们在2026年2月1日的账单C-1/2中多收了{}，非常抱歉，财务团队正在审核。",
        ("２,２００美元", "2201美元", "13200美元"),
    ),
    "es": (
        "El 1.º de febrero de 2026 le cobramos {} de más. Nuestro equipo financiero lo está revisando.",
        ("2200 US$", "2200 CA$", "13.200,00 dólares"),
    ),
    "pt": (
        "Em 1º de fevereiro de 2026 cobramos {} a mais. O nosso departamento financeiro analisa o caso.",
        ("US$ 2.200,00", "US$ 2.020,00", "US$ 13.200,00"),
    ),
    "it": (
        "Il 1° febbraio 2026 le abbiamo addebitato {} di troppo. La nostra amministrazione sta verificando.",
        ("2.200 dollari", "2.200 euro", "13.200,00 USD"),
    ),
    "nl": (
        "Op 01-02-2026 hebben wij u helaas {} te veel gerekend. Onze financiële afdeling kijkt ernaar.",
        ("US$ 2.200,00", "US$ 220,00", "US$ 13.200,00"),
    ),
    "pl": (
        "Na fakturze za luty 2026, z 1 lutego 2026 r., naliczyliśmy o {} za dużo. Sprawę bada dział finansowy.",
        ("2 200 dolarów", "2 200,00 zł", "13 200,00 USD"),
    ),
    "ja": (
        "2026/2/1付の請求書C-1/2で{}多くご請求しておりました。現在、経理部門で審査しております。",
        ("２,２００ドル", "2,200円", "13,200ドル"),
    ),
}


def test_each_language_is_checked_in_its_own_format(dispute):
    assert {"en", *ADMISSIONS} == set(LANGUAGES)
    for language, (reply, (right, *wrong)) in ADMISSIONS.items():
        facts = facts_of(dispute, language)
        assert reply_problems(reply.format(right), facts) == []
        for amount in wrong:
            assert reply_problems(reply.format(amount), facts), (language, amount)


def test_nothing_is_admitted_before_the_terms_are_confirmed(dispute):
    for language, (reply, (right, *_)) in ADMISSIONS.items():
        facts = facts_of(dispute, language, is_confirmed=False)
        (problem,) = reply_problems(reply.format(right), facts)
        assert "admits an overcharge" in problem


def test_the_verdict_cannot_be_turned_round():
    load(ledger(months=()))
    facts = facts_of(investigated())
    padding = "Thank you for writing to us about this, and for your patience with the matter. "
    assert reply_problems(f"{padding}Your invoice is correct.", facts) == []
    assert reply_problems(f"{padding}We charged you too much.", facts)
    handed_over = replace(facts, text="A colleague is taking a closer look.")
    assert reply_problems(f"{padding}Your invoice is correct.", handed_over)


@pytest.mark.parametrize("is_confirmed", [True, False])
def test_a_drafts_template_passes_its_own_check_and_promises_nothing(dispute, is_confirmed):
    for language in LANGUAGES:
        facts = facts_of(dispute, language, is_confirmed=is_confirmed)
        assert reply_problems(facts.text, facts) == [], language
        assert not GUARDED["promises or reports a refund"].search(facts.template), language


def test_a_price_below_a_cent_is_one_figure():
    load(metered_ledger())
    dispute = investigated()
    for language in LANGUAGES:
        facts = facts_of(dispute, language)
        assert reply_problems(facts.text, facts) == [], language
        (problem,) = reply_problems(facts.text.replace("0025", "0052"), facts)
        assert problem.replace(",", ".") == "The amount 0.0052 is not in the evidence.", language


def test_a_note_cites_the_evidence_for_each_amount(dispute):
    facts = facts_of(dispute)
    billed = next(item.id for item in facts.evidence if item.key == "billed")
    assert note_problems(f"C-1/2 was 13200.00 [{billed}].", facts) == []
    for note in (
        "It is wrong.",
        "It was 13200.00 [E999].",
        f"It was 11000.00 [{billed}].",
        f"5.55 [{billed}]",
    ):
        assert note_problems(note, facts), note
