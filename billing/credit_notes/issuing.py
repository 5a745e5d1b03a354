"""A draft's end: issued as a frozen, numbered document, or rejected. Then settled or reversed."""

from datetime import datetime
from itertools import islice

from billing import audit
from billing.credit_notes import composing, events, numbering, pdf, typesetting
from billing.credit_notes.document import Document, Party
from billing.credit_notes.drafting import record
from billing.credit_notes.inputs import inputs_of
from billing.errors import RefusedError
from billing.ledger.books import CheckedAccount
from billing.models import CreditNote, FinanceSettings, User
from billing.money import to_minor


def require_issuable(note: CreditNote, *, as_record: bool = False) -> None:
    """Refuses while this draft's legal document cannot be made. An approval record needs none."""
    settings = FinanceSettings.current()
    if as_record or not settings.issues_documents:
        return
    _require_complete(composing.issuer(settings))
    customer, invoice = composing.recipient(note.customer), note.invoice
    _require_printable("the customer's details", customer.name, customer.address, customer.tax_id)
    tax_codes = invoice.lines.values_list("tax_code", flat=True)
    _require_printable("the invoice's number or tax codes", invoice.shown_number, *tax_codes)


def issue(
    *, note: CreditNote, account: CheckedAccount, user: User, now: datetime, as_record: bool = False
) -> None:
    """`as_record` is for a note whose legal document another system is about to issue."""
    require_issuable(note, as_record=as_record)
    check = account.invoice(note.invoice.external_id)
    settings = FinanceSettings.current()
    note.status = CreditNote.Status.ISSUED
    note.decided_at, note.decided_by = now, user
    note.is_legal_document = settings.issues_documents and not as_record
    note.returned_before = check.balance.returned_in_ledger
    note.inputs = inputs_of(check, account)
    note.number = numbering.take(is_legal_document=note.is_legal_document)
    document = composing.credit(note, check, account, composing.issuer(settings))
    note.net, note.tax = (to_minor(each, note.currency) for each in (document.net, document.tax))
    data = {"number": note.number} | _freeze(note, document)
    record("issued", note, actor=audit.Actor.of(user), now=now, data=data)


def reject(*, note: CreditNote, reason: str, user: User, now: datetime) -> None:
    note.decision_reason = _required(reason, "Give the reason for rejecting it.")
    note.status = CreditNote.Status.REJECTED
    note.decided_at, note.decided_by = now, user
    note.save()
    record("rejected", note, actor=audit.Actor.of(user), now=now, text={"reason": reason})


def settle(*, note: CreditNote, reference: str, actor: audit.Actor, now: datetime) -> None:
    """Records that the note has been paid out."""
    _require_outstanding(note)
    note.settlement_reference = _required(reference, "Give the payment's reference.")
    note.settled_at = now
    note.save(update_fields=["settled_at", "settlement_reference"])
    record("settled", note, actor=actor, now=now, text={"reference": note.settlement_reference})
    events.settled(note, now)


def reverse(*, note: CreditNote, reason: str, user: User, now: datetime) -> CreditNote:
    """The issued note stays as it is; a new entry with the next number undoes it."""
    _require_outstanding(note)
    note.decision_reason = _required(reason, "Give the reason for reversing it.")
    issuer = composing.issuer(FinanceSettings.current())
    if note.is_legal_document:
        _require_complete(issuer)
    note.status = CreditNote.Status.REVERSED
    note.save(update_fields=["status", "decision_reason"])

    reversal = CreditNote.objects.get(pk=note.pk)
    reversal.pk, reversal._state.adding = None, True
    reversal.status, reversal.reverses = CreditNote.Status.REVERSAL, note
    reversal.drafted_at = reversal.decided_at = now
    reversal.decided_by = user
    reversal.number = numbering.take(is_legal_document=note.is_legal_document)
    digest = _freeze(reversal, composing.reversal(reversal, issuer))
    data = {"number": note.number, "reversal": reversal.number} | digest
    record(
        "reversed", note, actor=audit.Actor.of(user), now=now, data=data, text={"reason": reason}
    )
    return reversal


def _required(text: str, complaint: str) -> str:
    if not text.strip():
        raise RefusedError("reason_required", complaint)
    return text.strip()


def _require_outstanding(note: CreditNote) -> None:
    if note.status != CreditNote.Status.ISSUED:
        raise RefusedError("not_issued", f"{note} is {note.status}, not issued.")
    if note.settled_at:
        raise RefusedError("settled", f"{note} is already settled.")


def _freeze(note: CreditNote, document: Document) -> dict[str, str]:
    """Returns the PDF's digest, for the audit chain to vouch for."""
    note.document = document.model_dump(mode="json")
    note.save()
    return {pdf.DIGEST: pdf.store(note)} if note.has_pdf else {}


def _require_complete(issuer: Party) -> None:
    details = {"name": issuer.name, "address": issuer.address}
    if empty := [name for name, text in details.items() if not text.strip()]:
        raise RefusedError(
            "company_details_missing",
            f"A credit note must show your company's {' and '.join(empty)}. "
            "A finance manager can fill that in under Settings.",
        )
    _require_printable("your company's details", issuer.name, issuer.address, issuer.tax_id)


def _require_printable(where: str, *texts: str) -> None:
    if missing := list(islice(typesetting.unprintable("\n".join(texts)), 5)):
        shown = ", ".join(f"{each} {typesetting.code_point(each)}" for each in missing)
        raise RefusedError(
            "unprintable",
            f"No font can print {shown} in {where}. Correct the text, or have an administrator "
            "add a font that has it to BILLSLEUTH_PDF_FONTS.",
        )
