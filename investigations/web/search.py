"""One search box for customers, disputes and credit notes."""

from django.db.models import Q, QuerySet

from billing.models import CreditNote, Customer, Invoice
from investigations.models import Dispute

# A search that fits more customers than this needs another word, not a longer list.
MAX_CUSTOMERS = 200


def find_customers(text: str) -> QuerySet[Customer]:
    """By name, mail, id or invoice number."""
    text = text.strip()
    spellings = {text, text.upper()}
    invoices = Invoice.objects.filter(Q(external_id__in=spellings) | Q(number__in=spellings))
    matches = Q(pk__in=list(invoices.values_list("customer", flat=True)[:MAX_CUSTOMERS]))
    # SQLite folds the case of ASCII letters only.
    for spelling in {text} if text.isascii() else {text, text.lower(), text.title(), text.upper()}:
        matches |= Q(name__icontains=spelling)
    return Customer.objects.filter(
        matches | Q(email__icontains=text) | Q(external_id__icontains=text)
    )


def _customer_keys(text: str) -> list[int]:
    return list(find_customers(text).values_list("pk", flat=True)[:MAX_CUSTOMERS])


def search_disputes(disputes: QuerySet[Dispute], text: str) -> QuerySet[Dispute]:
    if not (text := text.strip()):
        return disputes
    if pk := Dispute.pk_of(text):
        return disputes.filter(Q(pk=pk) | Q(external_id=text))
    return disputes.filter(Q(customer__in=_customer_keys(text)) | Q(external_id=text))


def search_notes(notes: QuerySet[CreditNote], text: str) -> QuerySet[CreditNote]:
    if not (text := text.strip()):
        return notes
    if pk := Dispute.pk_of(text):
        return notes.filter(disputes=pk)
    if pk := CreditNote.pk_of(text):
        return notes.filter(pk=pk)
    numbered = CreditNote.objects.exclude(number="").filter(number=text.upper())
    return notes.filter(
        Q(customer__in=_customer_keys(text)) | Q(pk__in=list(numbered.values_list("pk", flat=True)))
    )
