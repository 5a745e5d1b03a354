"""The outbox with its delivery log, and the webhooks' addresses."""

from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from billing.errors import RefusedError
from investigations.admin.base import OwnPageAdmin
from investigations.admin.control_lists import NeverDeleted
from investigations.admin.site import site
from investigations.integrations.outbox import delivering
from investigations.models import Delivery, WebhookEndpoint
from investigations.templatetags.billsleuth import badge
from investigations.web.parts.access import user_of


@admin.register(WebhookEndpoint, site=site)
class WebhookAdmin(NeverDeleted):
    """No role covers it: an address receives every report, so it is a superuser's to set."""

    list_display = ("url", "is_active")

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        return ("secret",) if obj else ()

    def snapshot(self, obj: Any) -> dict[str, Any]:
        return {"host": obj.host, "address_digest": obj.address_digest, "is_active": obj.is_active}


@admin.register(Delivery, site=site)
class DeliveryAdmin(OwnPageAdmin):
    page_name = "delivery"
    list_display = ("created_at", "kind", "event", "about", "state", "problem")
    list_filter = ("status", "kind")
    list_select_related = ("dispute", "credit_note")
    ordering = ("-pk",)

    def about(self, delivery: Delivery) -> str:
        return str(delivery.credit_note or delivery.dispute or f"Ticket {delivery.ticket}")

    @admin.display(description="Status")
    def state(self, delivery: Delivery) -> str:
        return badge(delivery.status)


@site.page("outbox/<int:pk>/", "delivery", "investigations.view_delivery")
def delivery_page(request: HttpRequest, pk: int) -> HttpResponse:
    delivery = get_object_or_404(Delivery, pk=pk)
    return site.render(request, "delivery", title=str(delivery), delivery=delivery)


@site.page("outbox/<int:pk>/retry/", "retry_delivery", delivering.RETRY)
@require_POST
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    delivery = get_object_or_404(Delivery, pk=pk)
    try:
        delivering.retry(delivery=delivery, user=user_of(request), now=timezone.now())
    except RefusedError as error:
        messages.error(request, error.message)
    else:
        messages.success(request, "It is being tried again.")
    return redirect("admin:delivery", pk)
