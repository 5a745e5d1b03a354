"""What `verify_books` holds a numbered note's document against."""

from collections.abc import Iterator

from billing.credit_notes import pdf
from billing.credit_notes.document import document_of
from billing.models import AuditEntry, CreditNote, CreditNotePdf
from billing.money import to_major


def violations() -> Iterator[str]:
    notes = CreditNote.objects.exclude(number="").select_related("reverses")
    for note in notes.defer("review", "inputs", "reverses__review", "reverses__inputs").iterator():
        document, sign = document_of(note), -1 if note.reverses_id else 1
        figures = [to_major(sign * (each or 0), note.currency) for each in (note.net, note.tax)]
        if [document.net, document.tax] != figures:
            yield f"The lines of {note} do not add up to its net and tax."

    entries = AuditEntry.objects.filter(action__in=["credit_note.issued", "credit_note.reversed"])
    logged = {
        data.get("reversal", data["number"]): data[pdf.DIGEST]
        for data in entries.values_list("data", flat=True).iterator()
        if pdf.DIGEST in data
    }
    stored = CreditNotePdf.objects.values_list("credit_note__number", "content")
    for number, content in stored.iterator(chunk_size=50):
        if logged.pop(number, None) != pdf.digest_of(bytes(content)):
            yield f"The PDF of {number} is not the one that was issued."
    for number in logged:
        yield f"The PDF of {number} is missing."
