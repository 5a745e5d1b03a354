"""How the upgrade finds out which decimals a currency was stored with."""

from importlib import import_module

import pytest
from django.apps import apps
from django.core.management import CommandError

from billing.models import Currency, Invoice
from tests.kit.company import investigated, ledger, load

follow_iso = import_module("investigations.migrations.0003_from_format_1").follow_iso


@pytest.fixture(autouse=True)
def forints(db):
    tables = ledger()
    for name in ("customers", "plans", "invoices"):
        tables[name] = [row | {"currency": "HUF"} for row in tables[name]]
    load(tables)


def upgraded():
    Currency.objects.all().delete()
    follow_iso(apps, None)
    return Invoice.objects.earliest("pk").total, Currency.objects.get(code="HUF").bills_whole_units


def test_an_investigations_text_outranks_the_installed_babel():
    investigated()
    assert upgraded() == (110_00, False)


@pytest.mark.parametrize(
    ("stated", "result"), [("huf=2", (110_00, False)), ("HUF=0", (11_000_00, True))]
)
def test_the_operator_has_the_last_word(monkeypatch, stated, result):
    investigated()
    monkeypatch.setenv("BILLSLEUTH_STORED_DIGITS", stated)
    assert upgraded() == result


@pytest.mark.parametrize("stated", ["HUF:2", "HUF=1", "USD=0"])
def test_a_statement_that_cannot_be_true_is_refused(monkeypatch, stated):
    monkeypatch.setenv("BILLSLEUTH_STORED_DIGITS", stated)
    with pytest.raises(CommandError, match="write it as HUF=2"):
        upgraded()
