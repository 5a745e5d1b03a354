"""The imported records. They are read-only here: the billing system owns them."""

from collections.abc import Callable
from datetime import date
from fractions import Fraction
from operator import attrgetter
from typing import Any

from django.contrib import admin
from django.db.models import FloatField, Q
from django.db.models.functions import Cast
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.http import urlencode
from unfold.paginator import InfinitePaginator

from billing import models
from billing.ledger.books import lock_customer
from billing.models.base import BILLION
from billing.money import as_decimal, money_text, percent_text
from billing.sentences import english_date
from investigations.admin.base import AuditedAdmin, ReadOnlyAdmin, ReadOnlyInline
from investigations.admin.site import site
from investigations.disputes import agreed_facts
from investigations.web.parts.access import user_of
from investigations.web.search import find_customers


def money(field: str, currency: str = "currency") -> Callable[[Any, Any], str]:
    @admin.display(description=field.replace("_", " "))
    def show(self: Any, obj: Any) -> str:
        amount = getattr(obj, field)
        return "–" if amount is None else money_text(amount, attrgetter(currency)(obj))

    return show


def number(field: str) -> Callable[[Any, Any], str]:
    @admin.display(description=field.replace("_", " "))
    def show(self: Any, obj: Any) -> str:
        quantity = getattr(obj, field)
        return "–" if quantity is None else f"{as_decimal(quantity):,f}"

    return show


class ChangeInline(ReadOnlyInline):
    model = models.CustomerChange


@admin.register(models.Customer, site=site)
class CustomerAdmin(ReadOnlyAdmin):
    list_display = ("external_id", "name", "email", "currency", "tax_region", "tax_exempt")
    search_fields = ("name",)
    search_help_text = "Name, mail, id or invoice number"
    ordering = ("pk",)
    readonly_fields = ("related",)
    inlines = (ChangeInline,)
    change_form_after_template = "desk/agreed_facts.html"  # type: ignore[assignment]

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        return (queryset & find_customers(search_term) if search_term else queryset), False

    def render_change_form(
        self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any
    ) -> Any:
        customer = context["original"]
        context |= {"customer": customer, "agreed_facts": agreed_facts.added_for(customer)}
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.display(description="Go to")
    def related(self, customer: models.Customer) -> str:
        return format_html(
            '<span class="bs"><a href="{}?customer={pk}">Invoices</a> · '
            '<a href="{}?customer={pk}">Subscriptions</a> · <a href="{}?{}">Audit log</a></span>',
            reverse("admin:billing_invoice_changelist"),
            reverse("admin:billing_subscription_changelist"),
            reverse("admin:billing_auditentry_changelist"),
            urlencode({"customer": customer.external_id}),
            pk=customer.pk,
        )


class EventInline(ReadOnlyInline):
    model = models.SubscriptionEvent
    fields = readonly_fields = (
        "effective_at",
        "type",
        "item_id",
        "plan",
        "units",
        "price",
        "coupon",
        "billing",
        "origin",
    )
    ordering = ("effective_at",)
    units = number("quantity")
    price = money("unit_price", "subscription.customer.currency")


@admin.register(models.Subscription, site=site)
class SubscriptionAdmin(AuditedAdmin):
    """Only the policy is ours to choose."""

    list_display = ("external_id", "customer", "start_date", "policy")
    list_filter = ("policy",)
    list_select_related = ("customer", "policy")
    search_fields = ("=external_id", "=customer__external_id")
    ordering = ("pk",)
    paginator = InfinitePaginator
    show_full_result_count = False
    readonly_fields = (
        *("external_id", "customer", "start_date", "billing_anchor_day", "coupon", "trial_end"),
        "complete_through",
    )
    inlines = (EventInline,)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        lock_customer(obj.customer_id)
        super().save_model(request, obj, form, change)
        if form.has_changed():
            user, now = user_of(request), timezone.now()
            models.FactEdit.objects.create(user=user, customer=obj.customer, edited_at=now)


class LineInline(ReadOnlyInline):
    model = models.InvoiceLine
    fields = readonly_fields = (
        "kind",
        "description",
        "subscription",
        "plan_id",
        "units",
        "unit",
        "sum",
        "period_start",
        "period_end",
        "tax_code",
    )
    units = number("quantity")
    unit = money("unit_amount", "invoice.currency")
    sum = money("amount", "invoice.currency")


class PaymentInline(ReadOnlyInline):
    model = models.Payment
    fields = readonly_fields = ("attempted_at", "status", "sum", "refunded", "gateway_ref")
    sum = money("amount", "invoice.currency")
    refunded = money("refunded_amount", "invoice.currency")


class ImportedCreditInline(ReadOnlyInline):
    model = models.ImportedCreditNote
    fields = readonly_fields = (
        "issued_at",
        "status",
        "sum",
        "purpose",
        "settlement",
        "reason",
        "billsleuth_number",
    )
    sum = money("amount", "invoice.currency")


@admin.register(models.Invoice, site=site)
class InvoiceAdmin(ReadOnlyAdmin):
    list_display = ("external_id", "customer", "period_start", "status", "in_total")
    list_filter = ("status",)
    list_select_related = ("customer",)
    search_fields = ("external_id",)
    search_help_text = "Invoice or customer id"
    ordering = ("-pk",)
    fields = (
        ("external_id", "number", "status"),
        ("customer", "subscription", "issued_at"),
        ("period_start", "period_end", "in_total"),
        ("from_balance", "caveat", "accepted"),
    )
    inlines = (LineInline, PaymentInline, ImportedCreditInline)
    in_total = money("total")
    from_balance = money("balance_applied")

    @admin.display(description="Difference accepted")
    def accepted(self, invoice: models.Invoice) -> str:
        if not (found := models.AcceptedDifference.objects.filter(invoice=invoice).first()):
            return "–"
        day = english_date(timezone.localdate(found.accepted_at))
        return f"By {found.accepted_by} on {day}: {found.reason}"

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        if not (text := search_term.strip()):
            return queryset, False
        customers = list(models.Customer.objects.filter(external_id=text))
        return queryset.filter(
            Q(external_id=text) | Q(number=text) | Q(customer__in=customers)
        ), False


class PriceInline(ReadOnlyInline):
    model = models.PlanPrice
    fields = readonly_fields = ("valid_from", "price", "origin")
    price = money("unit_price", "plan.currency")


class TierInline(ReadOnlyInline):
    model = models.PlanTier
    hide_title = True
    fields = readonly_fields = ("since", "bound", "price", "flat", "package")
    ordering = ("valid_from", Cast("up_to", FloatField()).asc(nulls_last=True))
    bound, package = number("up_to"), number("package_size")
    price, flat = money("unit_price", "plan.currency"), money("flat_price", "plan.currency")

    def since(self, tier: models.PlanTier) -> str:
        return "The start" if tier.valid_from == date.min else english_date(tier.valid_from)


@admin.register(models.Usage, site=site)
class UsageAdmin(ReadOnlyAdmin):
    list_display = ("external_id", "subscription", "meter", "units", "occurred_at", "event_key")
    fields = list_display
    list_select_related = ("subscription",)
    search_fields = ("subscription__external_id__exact",)
    search_help_text = "Subscription id"
    ordering = ("-pk",)
    units = number("quantity")


@admin.register(models.Payment, site=site)
class UnappliedPaymentAdmin(ReadOnlyAdmin):
    """The others are on their invoices' pages."""

    list_display = fields = (
        "external_id",
        "customer",
        "sum",
        "status",
        "attempted_at",
        "gateway_ref",
    )
    list_select_related = ("customer",)
    ordering = ("-pk",)
    sum = money("amount")

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).filter(invoice=None)


@admin.register(models.Plan, site=site)
class PlanAdmin(ReadOnlyAdmin):
    list_display = ("external_id", "name", "every", "model", "meter", "price")
    fields = (
        ("external_id", "name", "every"),
        ("model", "price", "package"),
        ("meter", "aggregation", "allowance"),
        ("at_least", "plan_ids"),
    )
    ordering = ("external_id",)
    inlines = (TierInline, PriceInline)
    price, at_least = money("unit_price"), money("minimum")
    package, allowance = number("package_size"), number("included")

    def every(self, plan: models.Plan) -> str:
        count = plan.interval_count
        return plan.interval if count == 1 else f"{count} {plan.interval}s"


@admin.register(models.Coupon, site=site)
class CouponAdmin(ReadOnlyAdmin):
    list_display = fields = (
        "external_id",
        "kind",
        "value",
        "currency",
        "duration_months",
        "plan_ids",
    )
    ordering = ("external_id",)


@admin.register(models.TaxRate, site=site)
class TaxRateAdmin(ReadOnlyAdmin):
    list_display = fields = ("code", "region", "rate", "valid_from", "valid_to", "inclusive")
    ordering = ("region", "valid_from")

    def rate(self, rate: models.TaxRate) -> str:
        return f"{percent_text(Fraction(rate.rate_ppb, BILLION))}%"
