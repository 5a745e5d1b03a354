"""A legal note's PDF: made once, at issue, and kept."""

import hashlib
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from billing.credit_notes.document import Document, Party, document_of
from billing.credit_notes.typesetting import families, is_right_to_left, printable, typeset
from billing.models import CreditNote, CreditNotePdf

DIGEST = "pdf_sha256"  # In the audit entry of the note's issue.


def render_pdf(note: CreditNote) -> bytes:
    """The stored file. A note of format 1 has none, and is drawn from its frozen fields."""
    stored = CreditNotePdf.objects.filter(credit_note=note).first()
    return bytes(stored.content) if stored else draw(document_of(note))


def store(note: CreditNote) -> str:
    """Returns the file's digest."""
    content = draw(document_of(note))
    CreditNotePdf.objects.create(credit_note=note, content=content)
    return digest_of(content)


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def draw(document: Document) -> bytes:
    data = {
        "fonts": families(document.summary + "".join(tax.code for tax in document.taxes)),
        "title": document.title,
        "issue_date": document.issue_date.isoformat(),
        "issuer": _party(document.issuer),
        "recipient": _party(document.recipient),
        "summary": printable(document.summary),
        "lines": [
            [
                line.description,
                f"{line.net:,f}",
                line.rate_text,
                f"{line.tax:,f}",
                f"{line.total:,f}",
            ]
            for line in document.lines
        ],
        "totals": [
            [printable(name), f"{amount:,f} {document.currency}"]
            for name, amount in _totals(document)
        ],
    }
    return typeset("credit_note.typ", data, document.issue_date)


def _party(party: Party) -> dict[str, Any]:
    tax_id = party.tax_id and f"Tax id {party.tax_id}"
    text = printable("\n".join(filter(None, (party.name, party.address, tax_id))))
    lines = [{"text": line, "rtl": is_right_to_left(line)} for line in text.splitlines()]
    return {"fonts": families(text, party.country), "lines": lines}


def _totals(document: Document) -> Iterator[tuple[str, Decimal]]:
    yield "Net", document.net
    for tax in document.taxes:
        name = f"Tax, invoiced at {tax.percent}%" if tax.percent else "Tax, as invoiced"
        yield f"{name} ({tax.code})" if tax.code else name, tax.amount
    yield "Total", document.total
