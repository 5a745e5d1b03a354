import pytest

from billing.credit_notes import checks, drafting
from billing.diagnosis.remedies import Purpose
from billing.models import Customer
from investigations.approval import decisions
from tests.kit.company import approve, by, fresh, investigated, load, payment
from tests.kit.documents import lines_on, taxed

pytestmark = [pytest.mark.django_db, pytest.mark.any_database]
PRICE, REGION, EXEMPT = "Wrong price", "Another region's tax", "Exemption ignored"
QUEBEC = {"GST": "0.05", "QST": "0.09975"}


def case(name, rates, expected, **invoice):
    return pytest.param(rates, invoice, expected, id=name)


def proven(rates, **invoice):
    load(taxed(rates, **invoice))
    (note,) = investigated("Our invoice looks too high.").current_notes()
    return note


@pytest.mark.parametrize(
    ("rates", "invoice", "expected"),
    [
        case("8.875% beside a nearer 9%", {"NYC": "0.08875"}, [(PRICE, "2.00", [("8.875", "0.18")])], agreed="2.00", net="4.00", billed={"NYC": "0.36"}, elsewhere={"X": "0.09"}),
        case("two rates", QUEBEC, [(PRICE, "100.00", [("5", "5.00"), ("9.975", "9.97")])], net="200.00", billed={"GST": "10.00", "QST": "19.95"}),
        case("two rates on one line", QUEBEC, [(PRICE, "100.00", [("5", "5.00"), ("9.975", "9.97")])], net="200.00", billed={"": "29.95"}),
        case("tax alone", {"A": "0.10"}, [(REGION, "0.00", [("20", "10.00")])], billed={"B": "20.00"}, elsewhere={"B": "0.20"}),
        case("price and tax", {"A": "0.10"}, [(PRICE, "20.00", [("20", "4.00")]), (REGION, "0.00", [("20", "10.00")])], net="120.00", billed={"B": "24.00"}, elsewhere={"B": "0.20"}),
        case("too high a price at too low a rate", {"A": "0.10"}, [(PRICE, "100.00", [("5", "5.00")]), (REGION, "0.00", [("5", "-5.00")])], net="200.00", billed={"B": "10.00"}, elsewhere={"B": "0.05"}),
        case("exempt", {"A": "0.10"}, [(EXEMPT, "0.00", [("10", "10.00")])], billed={"A": "10.00"}, tax_exempt=True),
        case("inclusive", {"A": "0.25"}, [(PRICE, "16.00", [("25", "4.00")])], net="120.00", billed={"A": "24.00"}, inclusive=True),
        case("no tax", {"A": "0"}, [(PRICE, "20.00", [])], net="120.00", billed={}),
    ],
)  # fmt: skip
def test_a_proven_credit_has_a_line_for_each_cause_at_the_billed_rates(
    rates, invoice, expected, reviewer
):
    approve(note := proven(rates, **invoice), reviewer)
    assert lines_on(fresh(note)) == expected
    assert list(checks.violations()) == []


@pytest.mark.parametrize(
    ("rates", "invoice", "expected"),
    [
        case("a right invoice", QUEBEC, [("5", "0.43"), ("9.975", "0.87")], billed={"GST": "5.00", "QST": "9.98"}),
        case("a provider's rate, as it printed it", {}, [("8.875", "0.82")], billed={"": "8.88"}, label="Sales tax (8.875%)", elsewhere={"X": "0.089"}),
        case("never a rate that only fits", {}, [("", "0.82")], billed={"": "8.88"}, elsewhere={"X": "0.089"}),
        case("never a rate that does not fit", {"A": "0.10"}, [("", "0.95")], billed={"A": "10.50"}, label="VAT 10%"),
    ],
)  # fmt: skip
def test_goodwill_is_split_as_the_invoice_was(rates, invoice, expected, reviewer, manager):
    load(taxed(rates, **invoice))
    note, _ = drafting.draft_by_hand(
        customer=Customer.objects.get(),
        invoice_id="C-1/1",
        purpose=Purpose.GOODWILL,
        amount=10_00,
        reason="Sorry",
        **by(manager),
    )
    approve(note, reviewer)
    ((description, _, taxes),) = lines_on(fresh(note))
    assert (description, taxes) == ("Goodwill credit", expected)
    assert list(checks.violations()) == []


def test_a_lowered_credit_lowers_every_line_and_its_reversal_negates_them(reviewer, manager):
    note = proven({"A": "0.10"}, net="120.00", billed={"B": "24.00"}, elsewhere={"B": "0.20"})
    decisions.change_amount(note=note, amount=17_00, reason="Half", **by(manager))
    approve(fresh(note), reviewer)
    reversal = decisions.reverse(note=note, reason="Oops", **by(manager))
    assert lines_on(fresh(note)) == [(PRICE, "10.00", [("20", "2.00")]), (REGION, "0.00", [("20", "5.00")])]  # fmt: skip
    assert lines_on(reversal) == [(PRICE, "-10.00", [("20", "-2.00")]), (REGION, "0.00", [("20", "-5.00")])]  # fmt: skip
    assert list(checks.violations()) == []


def test_a_second_invoice_goes_back_with_its_own_tax(reviewer):
    tables = taxed(QUEBEC, billed={"GST": "5.00", "QST": "9.98"})
    tables["invoices"].append(tables["invoices"][0] | {"id": "copy", "status": "open"})
    tables["invoice_lines"] += [line | {"invoice_id": "copy"} for line in tables["invoice_lines"]]
    load(tables)
    approve(note := investigated().current_notes()[0], reviewer)
    assert [line[1:] for line in lines_on(fresh(note))] == [("100.00", [("5", "5.00"), ("9.975", "9.98")])]  # fmt: skip


def test_a_second_payment_goes_back_without_tax(reviewer):
    tables = taxed({"A": "0.10"}, billed={"A": "10.00"})
    tables["payments"].append(payment("C-1/1", "110.00", id_="again"))
    load(tables)
    approve(note := investigated().current_notes()[0], reviewer)
    assert lines_on(fresh(note)) == [("Refund of a second payment", "110.00", [])]
