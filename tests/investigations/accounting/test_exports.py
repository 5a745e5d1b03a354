import csv
import io
import json
import zipfile
from decimal import Decimal

import pytest
from django.core import mail
from django.utils import timezone

from billing.models import AuditEntry
from investigations.accounting import exports
from investigations.approval import decisions
from investigations.approval.digest import send_digests
from investigations.web.dashboard import dashboard_context
from tests.kit.company import approve, by, drafted, fresh, investigated, issued, ledger, load
from tests.kit.documents import taxed

pytestmark = pytest.mark.django_db


def export(client, kind, day=None):
    day = day or timezone.localdate()
    response = client.get("/admin/exports/", {"kind": kind, "first": day, "last": day})
    return list(csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig"))))


def test_exports_by_state_and_date_and_a_balanced_journal(client, reviewer, manager):
    first, second, _ = (
        issued(reviewer, customer=f"C-{n}", name="=cmd|' /C calc'!A0") for n in (1, 2, 3)
    )
    decisions.settle(note=first, reference="TX", **by(reviewer))
    decisions.reverse(note=second, reason="Oops", **by(manager))
    client.force_login(reviewer)
    assert [row["amount"] for row in export(client, "issued")] == ["22.00"] * 3 + ["-22.00"]
    assert [
        row["number"] for kind in ("settled", "outstanding") for row in export(client, kind)
    ] == ["CN-000001", "CN-000003"]
    assert export(client, "issued")[0]["customer_name"].startswith("'=")
    assert export(client, "issued", "2020-01-01") == []
    journal = export(client, "journal")
    assert (
        sum(Decimal(row["debit"]) for row in journal)
        == sum(Decimal(row["credit"]) for row in journal)
        == 88
    )
    assert export(client, "audit")[-1]["action"] == "export.downloaded"
    assert AuditEntry.objects.filter(action="export.downloaded").count() == 7


def test_lines_are_exported_by_rate_and_add_up(client, reviewer, manager):
    load(taxed({"GST": "0.05", "QST": "0.09975"}, net="120.00", billed={"GST": "6.00", "QST": "11.97"}))  # fmt: skip
    approve(note := investigated().current_notes()[0], reviewer)
    decisions.reverse(note=note, reason="Oops", **by(manager))
    client.force_login(reviewer)
    columns = ("number", "line", "net", "tax_code", "tax_percent", "tax")
    assert [[row[name] for name in columns] for row in export(client, "lines")] == [
        ["CN-000001", "1", "20.00", "GST", "5", "1.00"],
        ["CN-000001", "1", "", "QST", "9.975", "1.99"],
        ["CN-000002", "1", "-20.00", "GST", "5", "-1.00"],
        ["CN-000002", "1", "", "QST", "9.975", "-1.99"],
    ]
    assert [row["tax"] for row in export(client, "issued")] == ["2.99", "-2.99"]


def test_the_evidence_pack_keeps_the_inputs_as_they_stood(reviewer):
    note = issued(reviewer)
    load({"plans": [ledger()["plans"][0] | {"unit_price": "99.00"}]}, correct=True)
    pack = zipfile.ZipFile(io.BytesIO(exports.evidence_pack(fresh(note))))
    assert json.loads(pack.read("inputs-at-approval.json"))["plans"][0]["unit_price"] == 10_00
    assert b"credit_note.approved" in pack.read("audit-log.csv")
    assert pack.read("CN-000001.pdf") == bytes(note.pdf.content)
    assert json.loads(pack.read("inputs-at-approval.json"))["format"] == 2
    assert json.loads(pack.read("credit-note.json"))["document"]["lines"][0]["net"] == "20.00"


def test_the_dashboard_keeps_currencies_apart(reviewer):
    issued(reviewer)
    load(
        json.loads(
            json.dumps(ledger("C-2"))
            .replace("USD", "EUR")
            .replace('"small"', '"klein"')
            .replace('"large"', '"gross"')
        )
    )
    approve(investigated(customer="C-2").current_notes()[0], reviewer)
    decisions.reject(note=drafted(customer="C-3"), reason="No", **by(reviewer))
    figures = dashboard_context(timezone.now())
    assert [each["total"] for each in figures["credits"]] == ["22.00 EUR", "22.00 USD"]
    assert figures["rejection_rate"] == "33%"


def test_each_reviewer_gets_one_digest_a_day_when_mail_is_set_up(person, settings):
    person("reviewer", email="r@example.com"), person("support", "Support", email="s@example.com")
    drafted()
    assert send_digests(timezone.now()) == 0
    settings.BILLSLEUTH_SENDS_MAIL = True
    assert [send_digests(timezone.now()) for _ in range(2)] == [1, 0]
    assert mail.outbox[0].to == ["r@example.com"]
    assert "22.00 USD for Müller" in mail.outbox[0].body
