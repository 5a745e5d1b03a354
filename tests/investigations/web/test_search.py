from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from billing.audit import COMMAND_LINE
from billing.models import CreditNote, Customer
from investigations.accounting.erasure import erase_customer
from investigations.approval import decisions
from investigations.models import Dispute
from investigations.web import search
from tests.kit.company import by, file, issued, ledger, load, their_credit

pytestmark = pytest.mark.django_db
NAMES = {
    "C-10": "Crêperie d’Or, S.A.",
    "C-11": "Creperie Nord",
    "C-12": "ŁÓDŹ Straße",
    "C-13": "ガス１００%",
    "C-1": "Ёлка-Ωμέγα",
}


def load_names(names):
    load({"customers": [ledger(id_, name=name)["customers"][0] for id_, name in names.items()]})


def found(text):
    return [customer.external_id for customer in search.closest_customers(text)]


def test_customers_are_found_by_what_people_type_and_paste():
    load_names(NAMES)
    tables = ledger(name=NAMES["C-1"])
    tables["invoices"][0]["number"], tables["invoices"][1]["number"] = "INV-7", "#1042"
    load(tables | their_credit("1.00", id="cn_1aB"))
    expected = {
        "creperie": ["C-10", "C-11"],
        "CRÊPERIE": ["C-10", "C-11"],
        "cre\u0302perie  nord": ["C-11"],
        "creperie d'or sa": ["C-10"],
        "lodz strasse": ["C-12"],
        "елка ωμεγα": ["C-1"],
        "ｶﾞｽ100": ["C-13"],
        "カス": [],
        "%": ["C-13"],
        "...": [],
        "c-1": ["C-1", "C-10", "C-11", "C-12", "C-13"],
        "Anne Nord <C-12@Example.com>": ["C-12"],
        'From: "Nord, Anne" <mailto:c-12@example.com>;': ["C-12"],
        '"Crêperie Nord" <anne@elsewhere.example>': ["C-11"],
        "<anne@elsewhere.example>": [],
        "#INV-7": ["C-1"],
        "Invoice # inv-7.": ["C-1"],
        "1042": ["C-1"],
        "cn_1aB": ["C-1"],
        "#": [],
    }
    assert {text: found(text) for text in expected} == expected


def test_a_name_is_found_no_more_once_it_is_changed_or_erased():
    load_names({"C-1": "Crêperie"})
    load_names({"C-1": "Café"})
    assert (found("creperie"), found("cafe")) == ([], ["C-1"])
    erase_customer(customer=Customer.objects.get(), actor=COMMAND_LINE, now=timezone.now())
    assert "caf" not in str(Customer.objects.values().get()).lower()


def test_the_migration_makes_earlier_customers_findable():
    load_names({"C-1": "Crêperie"})
    Customer.objects.update(folded_name="")
    migration = import_module("billing.migrations.0003_folded_names")
    migration.fold_names(apps, connection.schema_editor())
    assert found("creperie") == ["C-1"]


def test_a_number_finds_its_own_dispute_and_note_and_not_all_of_the_customers(reviewer, manager):
    note = issued(reviewer)
    first, second = note.disputes.get(), file(external_id="4711")
    reversal = decisions.reverse(note=note, reason="A mistake", **by(manager))
    expected = {
        f"#{first}": ({first}, {note}),
        note.number.lower(): ({first}, {note}),
        note.public_id: ({first}, {note}),
        reversal.number: ({first}, {reversal}),
        "Ticket #4711": ({second}, set()),
        "muller": ({first, second}, {note, reversal}),
    }
    disputes, notes = Dispute.objects.all(), CreditNote.objects.all()
    assert expected == {
        text: (set(search.search_disputes(disputes, text)), set(search.search_notes(notes, text)))
        for text in expected
    }
