from datetime import UTC, date, datetime

import pytest

from billing import models
from billing.importers.problems import LedgerError
from billing.ledger.books import check_customer
from tests.kit.company import fresh, issued, ledger, load, their_credit

pytestmark = pytest.mark.django_db
IN_FEBRUARY = datetime(2026, 2, 15, tzinfo=UTC)


def problems_of(tables, **options):
    with pytest.raises(LedgerError) as caught:
        load(tables, **options)
    return [str(problem) for problem in caught.value.problems]


def verdicts():
    return [
        check.verdict for check in check_customer(models.Customer.objects.get()).checks.values()
    ]


def priced(price):
    return {"plans": [ledger()["plans"][0] | {"unit_price": price}]}


@pytest.mark.parametrize(
    ("table", "change", "problem"),
    [
        ("customers", {"timezone": "Mars"}, "column timezone: 'Mars' is no time zone"),
        ("customers", {"name": ""}, "column name: a value is required"),
        ("customers", {"name": "a\0b"}, "column name: it holds a NUL byte"),
        (
            "plans",
            {"minimum": "10.005"},
            "column minimum: it has more decimals than its currency",
        ),
        (
            "plans",
            {"unit_price": "0.0000000000001"},
            "column unit_price: '0.0000000000001' has too many decimals",
        ),
        ("plans", {"unit_price": "-1"}, "column unit_price: '-1' is less than 0"),
        ("plans", {"unit_price": "9" * 20}, "is more than"),
        ("tax_rates", {"rate": "19"}, "write 19% as 0.19"),
        ("subscriptions", {"policy": "nope"}, "column policy: 'nope' is not among the policies"),
        ("subscription_events", {"plan_id": ""}, "a create event needs a plan"),
        ("subscription_events", {"effective_at": "2026-01-01 10:00"}, "has no time zone"),
        (
            "invoices",
            {"total": "1.00"},
            "column total: subtotal − discount + tax is 110.00, not 1.00",
        ),
        ("invoices", {"period_end": "2026-02-30"}, "column period_end: '2026-02-30' is not a date"),
        (
            "invoice_lines",
            {"amount": "99.00"},
            "the lines of C-1/1 add up to a subtotal of 99.00, not 100.00",
        ),
        (
            "payments",
            {"invoice_id": "ghost"},
            "column invoice_id: 'ghost' is not among the invoices",
        ),
        ("payments", {"id": "C-1/2/P"}, "'C-1/2/P' is already in row 1"),
    ],
)
def test_one_bad_value_is_named_and_nothing_is_loaded(table, change, problem):
    tables = ledger()
    tables[table][0] |= change
    (found,) = problems_of(tables)
    assert problem in found
    assert ", row " in found
    assert not models.Customer.objects.exists()


def test_all_problems_come_in_one_report():
    tables = ledger()
    tables["customers"][0]["timezone"] = "Mars"
    tables["payments"][2]["status"] = "maybe"
    tables["invoices"][1]["total"] = "5"
    assert [problem.split(":")[0] for problem in problems_of(tables)] == [
        "customers, row 1, column timezone",
        "invoices, row 2, column total",
        "payments, row 3, column status",
    ]


def test_a_dry_run_changes_nothing():
    assert load(dry_run=True).tables["invoices"].new == 3
    assert not models.Invoice.objects.exists()
    assert not models.AuditEntry.objects.exists()


def test_loading_again_changes_nothing():
    load()
    assert all(count.new == count.changed == 0 for count in load().tables.values())
    assert set(models.AuditEntry.objects.values_list("action", flat=True)) == {"ledger.imported"}


def test_a_changed_invoice_replaces_its_lines_and_is_audited():
    load()
    load(ledger(months=()))
    assert verdicts() == ["right"] * 3
    assert models.InvoiceLine.objects.count() == 6
    entry = models.AuditEntry.objects.filter(action="invoice.changed", subject_id="C-1/2").first()
    assert entry.data["total"] == {"old": 132_00, "new": 110_00}


@pytest.mark.parametrize("table", ["invoices", "invoice_lines"])
def test_one_table_alone_is_checked_against_the_stored_other(table):
    load()
    assert "add up" in problems_of({table: ledger(months=())[table]})[0]


def test_an_absent_column_keeps_its_value():
    load()
    load({"customers": [{k: v for k, v in ledger()["customers"][0].items() if k != "email"}]})
    assert models.Customer.objects.get().email == "c-1@example.com"


def test_an_undated_price_counts_from_the_day_of_the_import():
    load(ledger(months=(3,)))
    report = load(priced("12.00"), now=IN_FEBRUARY)
    assert "counts from 2026-02-15" in report.notices[0]
    assert verdicts() == ["right"] * 3
    assert load(priced("12.00")).tables["plans"].unchanged == 1


def test_an_undated_exemption_does_not_reach_backwards():
    load(ledger(months=()))
    load({"customers": [ledger()["customers"][0] | {"tax_exempt": "yes"}]}, now=IN_FEBRUARY)
    assert verdicts() == ["right", "right", "faulty"]


def test_correct_replaces_only_the_value_last_imported():
    load(ledger(months=(1, 2, 3)))
    load(priced("12.00"), correct=True)
    assert verdicts() == ["right"] * 3
    load(priced("13.00"), now=IN_FEBRUARY)
    load(priced("14.00"), correct=True)
    plan = models.Plan.objects.get(external_id="small")
    assert (plan.unit_price, *plan.prices.values_list("valid_from", "unit_price")) == (
        12_00,
        (date(2026, 2, 15), 14_00),
    )


def test_a_change_of_currency_needs_correct():
    load()
    assert "--correct" in problems_of({"plans": [ledger()["plans"][0] | {"currency": "EUR"}]})[0]


def test_our_own_note_coming_back_is_settled_and_counts_once(reviewer):
    note = issued(reviewer)
    assert (
        "our CN-000001 is for 22.00 USD"
        in problems_of(their_credit("23.00", billsleuth_number=note.number))[0]
    )
    load(their_credit("22.00", billsleuth_number=note.number))
    assert fresh(note).settlement_reference == "X"
    assert check_customer(note.customer).invoice("C-1/2").balance.credited == 22_00
