"""Read-only lists for a helpdesk's sidebar."""

from typing import Any

from django_filters import filters, filterset
from rest_framework import generics

from billing.models import CreditNote, Customer, Invoice
from investigations.api import responses
from investigations.models import ApiToken
from investigations.web.search import find_customers


class CustomerFilter(filterset.FilterSet):
    id = filters.CharFilter("external_id")
    email = filters.CharFilter(method="by_email")
    search = filters.CharFilter(method="by_search", label="Name, mail, id or invoice number")

    def by_email(self, customers: Any, _: str, email: str) -> Any:
        return customers.with_email(email)

    def by_search(self, customers: Any, _: str, text: str) -> Any:
        return customers & find_customers(text)


class InvoiceFilter(filterset.FilterSet):
    id = filters.CharFilter("external_id")
    customer_id = filters.CharFilter("customer__external_id")

    class Meta:
        model = Invoice
        fields = ("number", "status")


class CreditNoteFilter(filterset.FilterSet):
    customer_id = filters.CharFilter("customer__external_id")
    invoice_id = filters.CharFilter("invoice__external_id")

    class Meta:
        model = CreditNote
        fields = ("number", "status")


class CustomerList(generics.ListAPIView[Customer]):
    scope = ApiToken.Scope.LOOKUPS
    queryset = Customer.objects.order_by("pk")
    serializer_class = responses.CustomerSerializer
    filterset_class = CustomerFilter


class InvoiceList(generics.ListAPIView[Invoice]):
    scope = ApiToken.Scope.LOOKUPS
    queryset = Invoice.objects.select_related("customer").order_by("-issued_at", "-pk")
    serializer_class = responses.InvoiceSerializer
    filterset_class = InvoiceFilter


class CreditNoteList(generics.ListAPIView[CreditNote]):
    scope = ApiToken.Scope.LOOKUPS
    queryset = (
        CreditNote.objects.exclude(ready_at=None)
        .select_related("customer", "invoice")
        .defer("review", "inputs")
        .order_by("-pk")
    )
    serializer_class = responses.CreditNoteSerializer
    filterset_class = CreditNoteFilter
