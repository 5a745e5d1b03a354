"""The released engine's names still do their work. `tests/billing/engine/test_replay.py` has more."""

from datetime import date

import pytest
from reportlab.platypus import Paragraph

from billing.credit_notes.fonts import markup
from billing.diagnosis import suspects
from billing.diagnosis.matching import match_invoices
from billing.diagnosis.proof import prove
from billing.engine.replay import Slot
from billing.engine.slips import Slips
from tests.kit.accounts import RATES, Books, event, fee, invoice, tax

pytestmark = pytest.mark.any_database
UPGRADE = event("upgrade", "2026-01-22", plan_id="large")
OVERPRICED = invoice("2026-02-01", fee(10, 12_00), tax(12_00))


@pytest.mark.parametrize(
    ("books", "slips", "total"),
    [
        (Books(UPGRADE), Slips(), 400_96),
        (Books(UPGRADE), Slips(divide_by_thirty=True), 403_34),
        (Books(UPGRADE), Slips(omit_unused_time=True), 436_45),
        (Books(UPGRADE), Slips(ignored_plan_changes=frozenset({UPGRADE.id})), 110_00),
        (Books(UPGRADE), Slips(fee_price=31_00, fee_price_on_prorations=True), 415_51),
        (Books(event("upgrade", "2026-01-22T17:00", plan_id="large"), zone="Asia/Singapore"), Slips(date_changes_in_utc=True), 400_96),
        (Books(coupon_id="TEN"), Slips(omit_coupon=True), 110_00),
        (Books(coupon_id="TEN"), Slips(tax_before_discount=True), 100_00),
        (Books(exempt=True), Slips(ignore_exemption=True, tax_rates=tuple(RATES["B"])), 120_00),
        (Books(event("cancel", "2026-01-09")), Slips(charge_despite=frozenset({"cancel"})), 110_00),
        (Books(trial_end=date(2026, 3, 1)), Slips(charge_despite=frozenset({"trial"})), 110_00),
    ],
)  # fmt: skip
def test_a_checks_case_replays_with_slips(books, slips, total):
    case = books.check_one(invoice("2026-02-01", fee(10, 10_00), tax(10_00))).case
    assert case.replay.bill(Slot(case.slot.period), slips).total == total


def test_invoices_are_matched_suspected_and_proven():
    replay = Books().check_one(OVERPRICED).case.replay
    invoices = [
        OVERPRICED,
        OVERPRICED._replace(id="J"),
        invoice("2026-02-11", fee(1, 1_00), id_="K"),
    ]
    first, copy, odd = match_invoices(replay, invoices)
    assert (copy.duplicate_of, bool(odd.obstacle)) == (OVERPRICED, True)
    assert list(suspects.billed_price(first.case)) == [Slips(fee_price=12_00)]
    assert [(fault.cause.name, fault.share) for fault in prove(first.case)] == [
        ("wrong_plan_price", 22_00)
    ]


def test_markup_names_fonts_that_reportlab_can_draw_with():
    latin, han = Paragraph(markup("<b>远")).frags[-2:]
    assert (latin.text[-1], han.text) == (">", "远")
    assert latin.fontName != han.fontName
