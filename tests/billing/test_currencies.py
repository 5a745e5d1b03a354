import pytest

from agent.evidence import Evidence
from agent.write_up.writer import Writer
from billing.ledger.books import load_catalogue
from billing.models import Currency
from billing.money import amount_text
from investigations.accounting.verification import CHECKS
from tests.kit.company import load, refused


@pytest.mark.parametrize(
    ("currency", "text"),
    [
        ("HUF", "4990.00"),
        ("IDR", "4990.00"),
        ("RSD", "4990.00"),
        ("IQD", "499.000"),
        ("ISK", "499000"),
    ],
)
def test_decimals_are_iso_4217s(currency, text):
    assert amount_text(499000, currency) == text


@pytest.mark.parametrize(
    ("language", "currency", "amount", "written"),
    [
        ("en", "HUF", "4990.50", "HUF\xa04,990.50"),
        ("de", "EUR", "0.0014", "0,0014\xa0€"),
        ("en", "JPY", "4990", "¥4,990"),
        ("en", "JPY", "0.308", "¥0.308"),
    ],
)
def test_a_reply_rounds_no_amount_or_price(language, currency, amount, written):
    evidence = Evidence(key="", claim="", source_tool="", source_ref="", value=amount)
    assert Writer(language, currency, [evidence]).money(amount) == written


def test_books_that_were_stored_with_other_decimals_are_never_misread(db):
    load()
    assert Currency.objects.filter(code="USD", digits=2).update(digits=3)
    assert "USD with 3 decimals" in next(CHECKS["Currencies"]())
    with refused("other_digits"):
        load_catalogue()
