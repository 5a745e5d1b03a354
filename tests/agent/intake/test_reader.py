import time
from datetime import date
from decimal import Decimal

import pytest

from agent.intake import read_message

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


@pytest.mark.parametrize(
    ("message", "kinds"),
    [
        ("Where is my credit? Also, please cancel", {"payment_status", "account_change"}),
        ("Could you explain this invoice and cancel our subscription", {"explain_bill", "account_change"}),
        ("Why did the bill go up?\n\nThanks,\nAda\n\nP.S. Please cancel our plan.", {"explain_bill", "account_change"}),
        ("Why did the bill go up?\n\nThanks,\nAda\nPlease cancel our subscription too.", {"explain_bill", "account_change"}),
        ("When is our next invoice?\n\nOn 5 Sep 2026, Ada wrote:\n> Please cancel our plan.", {"next_bill"}),
        ("You took $64.00 on 2 October.", {"check_bill"}),
        ("Thanks a lot!", set()),
        ("Hej, varför är vår faktura så mycket högre den här månaden?", {"unclear"}),
        ("Почему счёт в этом месяце выше, чем обычно?", {"unclear"}),
    ],
)  # fmt: skip
def test_every_part_of_a_message_is_read(message, kinds):
    assert {ask.kind for ask in read(message).asks} == kinds


def test_what_only_a_clause_asks_is_never_sure():
    _, second = read("Could you explain this invoice and cancel our subscription").asks
    assert (second.words, second.is_sure) == ("Could you explain this invoice", False)


def test_an_ask_quotes_the_customer():
    asks = read("Hi. Is the last invoice paid? Please close our account. Bye").asks
    assert [ask.words for ask in asks] == ["Is the last invoice paid?", "Please close our account."]


@pytest.mark.parametrize(
    ("message", "known", "language"),
    [
        ("¿Por qué ha subido la factura?", "", "es"), ("Por que a fatura subiu este mês?", "es", "pt"),
        ("Perché la fattura è più alta?", "", "it"), ("Waarom is de factuur hoger?", "", "nl"),
        ("Dlaczego faktura jest wyższa?", "", "pl"), ("請求額が上がったのはなぜですか", "", "ja"),
        ("ok", "de", "de"), ("INV-0042 120,00 EUR?", "fr", "fr"), ("ok", "", "en"),
        ("Why is this bill higher than the last?", "de", "en"),
        ("Warum ist das so teuer?\n\nThis email is confidential and meant only for the addressee.", "", "de"),
    ],
)  # fmt: skip
def test_the_language_is_that_of_the_own_words_or_else_the_known_one(message, known, language):
    assert read_message(message, TODAY, known).language == language


@pytest.mark.parametrize(
    ("message", "first"),
    [
        ("la factura del 3 de agosto de 2026", "2026-08-03"), ("a fatura do mês passado", "2026-09-01"),
        ("la fattura di due mesi fa", "2026-08-01"), ("de factuur van 12 mei", "2026-05-12"),
        ("faktura wystawiona we wrześniu", "2026-09-01"), ("faktura z dnia 5 lipca", "2026-07-05"),
        ("先月の請求書", "2026-09-01"), ("9/3の請求について", "2026-09-03"), ("Prüfen Sie das, out of 3 ago", None),
    ],
)  # fmt: skip
def test_dates_in_the_other_languages(message, first):
    assert [str(when.first) for when in read(message).whens] == ([first] if first else [])


@pytest.mark.parametrize(
    ("message", "seats"),
    [("Pro for 5 people?", 5), ("mit zwölf Nutzern", 12), ("20个席位", 20), ("$30 a seat", None)],
)
def test_seats(message, seats):
    assert read(message).seats == seats


@pytest.mark.parametrize(
    "run", [" ", "\n", "1", "1,", " 111", "a", "a ", "a. ", "-", "<", "<p ", "@", "#1", "月", "may ", "on 1 "]
)  # fmt: skip
def test_reading_takes_time_in_proportion_to_length(run):
    def seconds(length):
        started = time.process_time()
        read(f"<p>We agreed on invoice #{run * (length // len(run))}.1 x")
        return time.process_time() - started

    read("This loads the weights and the detector.")
    assert seconds(10_000) < 0.1 + 25 * seconds(1_000)  # A square would give a hundred times.


def test_a_reference_is_found_across_a_long_gap():
    assert read("Please check invoice" + " " * 5000 + "A-17").references == ["A-17"]


def test_what_is_too_long_to_be_read_goes_to_a_person():
    message = " ".join(
        f"Could you check whether invoice {number} is right?" for number in range(200)
    )
    assert {ask.kind for ask in read(message).asks} == {"check_bill", "unclear"}
