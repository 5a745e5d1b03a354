"""Copies what a document says out of the books, at the moment of issue."""

from collections.abc import Sequence
from fractions import Fraction

from django.utils import timezone

from billing.credit_notes import lines
from billing.credit_notes.billed_tax import BilledTax, billed_taxes
from billing.credit_notes.document import (
    CreditedInvoice,
    Document,
    Line,
    Party,
    Tax,
    document_of,
    summary_of,
    title_of,
)
from billing.diagnosis.check import InvoiceCheck
from billing.ledger.books import CheckedAccount
from billing.models import CreditNote, Customer, FinanceSettings
from billing.money import percent_text, to_major


def issuer(settings: FinanceSettings) -> Party:
    return Party(
        name=settings.company_name, address=settings.company_address, tax_id=settings.company_tax_id
    )


def recipient(customer: Customer) -> Party:
    return Party(
        id=customer.external_id,
        name=customer.name,
        address="\n".join(filter(None, (customer.address, customer.country))),
        tax_id=customer.tax_id,
        country=customer.country,
    )


def credit(note: CreditNote, check: InvoiceCheck, account: CheckedAccount, by: Party) -> Document:
    billed = billed_taxes(check, account)
    invoice = CreditedInvoice(
        number=note.invoice.shown_number,
        issue_date=account.account.customer.local_date(note.invoice.issued_at),
        total=to_major(note.invoice.total, note.currency),
        tax_percent=_percent(billed),
    )
    return Document(
        title=title_of(note),
        issue_date=timezone.localdate(note.decided_at),
        summary=summary_of(note, invoice),
        currency=note.currency,
        issuer=by,
        recipient=recipient(note.customer),
        invoice=invoice,
        lines=[_line(each, note.currency) for each in lines.lines_of(note, check, billed)],
    )


def reversal(note: CreditNote, by: Party) -> Document:
    assert note.reverses
    original = document_of(note.reverses)
    return Document(
        title=title_of(note),
        issue_date=timezone.localdate(note.decided_at),
        summary=summary_of(note, original.invoice),
        currency=note.currency,
        issuer=by,
        recipient=original.recipient,
        invoice=original.invoice,
        lines=[line.negated() for line in original.lines],
    )


def _line(line: lines.Line, currency: str) -> Line:
    taxes = [
        Tax(code=tax.code, percent=_percent([tax]), amount=to_major(tax.amount, currency))
        for tax in line.taxes
    ]
    return Line(description=line.description, net=to_major(line.net, currency), taxes=taxes)


def _percent(taxes: Sequence[BilledTax]) -> str:
    rates = [tax.rate for tax in taxes if tax.rate is not None]
    return percent_text(sum(rates, Fraction())) if len(rates) == len(taxes) else ""
