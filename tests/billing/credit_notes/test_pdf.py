from importlib.resources import files

import pytest
from django.db import DatabaseError, transaction

from billing.audit import triggers
from billing.credit_notes import checks
from billing.credit_notes.document import document_of
from billing.credit_notes.pdf import draw, render_pdf
from billing.credit_notes.typesetting import printable
from billing.errors import RefusedError
from billing.models import CreditNote, CreditNotePdf, Customer, FinanceSettings
from investigations.approval import decisions
from tests.kit.company import approve, by, drafted, fresh, issued
from tests.kit.documents import lines_on, poppler, text_of

pytestmark = pytest.mark.django_db
LONG_ADDRESS = "\n".join(f"Row {n}" for n in range(120))


def addressed_to(note, **party):
    document = document_of(note)
    return draw(document.model_copy(update={"recipient": document.recipient.model_copy(update=party)}))  # fmt: skip


def picture_of(pdf):
    return poppler("pdftoppm", pdf, "-r", "100", "-gray")


def test_the_pdf_shows_both_parties_and_the_lines_and_takes_no_text_for_markup(reviewer):
    name = 'Müller <b>远山</b> *É* #panic("x") $1 // "A" --'
    text = text_of(render_pdf(issued(reviewer, name=name)))
    for expected in ("Credit note CN-000001", "Example Software Ltd", name, "C-1/2", "20.00 10% 2.00 22.00", "22.00 USD"):  # fmt: skip
        assert expected.replace(" ", "") in text


@pytest.mark.any_database
def test_names_print_in_their_own_scripts(reviewer):
    note = issued(reviewer)
    for name in ("주식회사똠방", "บริษัทน้ำดื่ม", "श्रीकृष्णलिमिटेड", "远山科技", "臺灣龜山", "株式会社髙﨑さくら", "Nguyễn", "Ωμέγα"):  # fmt: skip
        assert name in text_of(addressed_to(note, name=name))


@pytest.mark.any_database
@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        pytest.param({"name": "سلم"}, {"name": "س\u200cل\u200cم"}, False, id="Arabic letters join"),
        pytest.param({"name": "क्ष"}, {"name": "क्\u200cष"}, False, id="Hindi consonants merge"),
        pytest.param({"name": "אב 12 A"}, {"name": "\u202dA 12 בא"}, True, id="Hebrew runs from the right"),
        pytest.param({"name": "直", "country": "JP"}, {"name": "直", "country": "CN"}, False, id="Han has its country's shape"),
    ],
)  # fmt: skip
def test_text_is_shaped(one, other, alike, reviewer):
    note = issued(reviewer)
    assert (picture_of(addressed_to(note, **one)) == picture_of(addressed_to(note, **other))) == alike  # fmt: skip


@pytest.mark.any_database
def test_a_thai_tone_mark_stands_above_its_vowel(reviewer):
    note = issued(reviewer)
    blank, vowel, both = (picture_of(addressed_to(note, name=n)) for n in ("ท", "ที", "ที่"))

    def top(picture):
        return (
            next(i for i, pair in enumerate(zip(blank, picture, strict=True)) if len(set(pair)) > 1)
            // 827
        )

    assert top(both) < top(vowel) - 1


@pytest.mark.any_database
def test_a_long_name_and_address_flow_over_pages(reviewer):
    note = drafted(name="W" * 200)
    Customer.objects.update(address=LONG_ADDRESS)
    approve(note, reviewer)
    text = text_of(render_pdf(fresh(note)))
    assert all(part in text for part in ("W" * 200, "Row0", "Row119", "Page4of4", "22.00USD"))


@pytest.mark.any_database
def test_a_character_that_no_font_has_is_refused_until_one_is_added(reviewer, settings):
    note = drafted(name="Acme \ue0a0")
    with pytest.raises(RefusedError, match=r"U\+E0A0\] in the customer's details.*PDF_FONTS"):
        approve(note, reviewer)

    font = files("weblate_fonts") / "static/weblate_fonts/source-code/ttf/SourceCodePro-Regular.ttf"
    settings.BILLSLEUTH_PDF_FONTS = [str(font)]
    approve(note, reviewer)
    assert b"SourceCodePro" in poppler("pdffonts", render_pdf(fresh(note)), "-")


@pytest.mark.any_database
@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("A😇", "A[U+1F607]"),
        ("😇\u0ac9", "[U+1F607]\u0ac9"),
        ("\uf8ff", "[U+F8FF]"),
        ("\ufeffe\u0301\x07\r\n远", "é \n远"),
    ],
)
def test_what_no_font_has_is_never_dropped_or_swapped(text, shown):
    assert printable(text) == shown


def test_the_pdf_is_the_one_made_at_issue(reviewer, settings):
    before = render_pdf(note := issued(reviewer))
    settings.TIME_ZONE = "Pacific/Kiritimati"
    FinanceSettings.objects.update(company_name="Renamed")
    assert render_pdf(fresh(note)) == before == bytes(CreditNotePdf.objects.get().content)


def test_the_database_refuses_to_change_what_a_note_says(reviewer):
    note = issued(reviewer)
    notes, pdfs = CreditNote.objects.all(), CreditNotePdf.objects.all()
    for change in (
        lambda: notes.update(cause="other"),
        lambda: notes.update(proven_amount=1),
        lambda: notes.update(reverses=note),
        lambda: notes.update(review={}),
        lambda: pdfs.update(content=b""),
        pdfs.delete,
    ):
        with pytest.raises(DatabaseError, match="cannot be changed"), transaction.atomic():
            change()


def test_tampering_behind_the_triggers_is_found(reviewer):
    first, second, third = (issued(reviewer, customer=f"C-{n}") for n in (1, 2, 3))
    triggers.remove()
    CreditNote.objects.filter(pk=first.pk).update(net=22_00, tax=0)
    CreditNotePdf.objects.filter(pk=second.pk).update(content=render_pdf(first))
    third.pdf.delete()
    assert list(checks.violations()) == [
        "The lines of CN-000001 do not add up to its net and tax.",
        "The PDF of CN-000002 is not the one that was issued.",
        "The PDF of CN-000003 is missing.",
    ]


def test_a_note_of_format_1_gives_its_pdf_whatever_it_holds_and_can_be_reversed(reviewer, manager):
    note = issued(reviewer)
    triggers.remove()
    note.pdf.delete()
    CreditNote.objects.update(
        document={
            "issuer": {"name": "", "address": "", "tax_id": ""},
            "recipient": {"id": "C-1", "name": "Acme\t\ue0a0", "address": LONG_ADDRESS, "tax_id": ""},
            "invoice": {"number": "C-1/2", "issue_date": "2026-02-01", "total": "132.00", "tax_percent": "10"},
        }
    )  # fmt: skip
    text = text_of(render_pdf(fresh(note)))
    assert all(part in text for part in ("Acme[U+E0A0]", "Row119", "10%", "22.00USD"))

    reversal = decisions.reverse(note=note, reason="Oops", **by(manager))
    assert [line[1:] for line in lines_on(reversal)] == [("-20.00", [("10", "-2.00")])]
    text = text_of(render_pdf(reversal))
    assert all(part in text for part in ("ReversesCN-000001", "ExampleSoftware", "-22.00USD"))


def test_a_font_that_cannot_be_read_is_named(reviewer, settings):
    settings.BILLSLEUTH_PDF_FONTS = [__file__]
    with pytest.raises(RefusedError, match=r"test_pdf\.py cannot be read as a font"):
        issued(reviewer)
