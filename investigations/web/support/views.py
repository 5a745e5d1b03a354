from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from billing.errors import RefusedError
from billing.models import Customer
from billing.text import storable
from investigations.disputes import filing
from investigations.disputes.rewording import ask_for_rewording
from investigations.models import Dispute
from investigations.web.parts.access import actor_of, requires, user_of
from investigations.web.parts.dispute import dispute_context
from investigations.web.search import find_customers, search_disputes
from investigations.web.support.forms import DisputeForm, MessageForm

PAGE_SIZE = 50
RECENT_INVOICES = 8
VIEW, FILE = "investigations.view_dispute", "investigations.add_dispute"


@login_required
def home(request: HttpRequest) -> HttpResponse:
    is_finance = user_of(request).has_perm("billing.view_creditnote")
    return redirect("admin:index" if is_finance else "support:list")


@requires(VIEW)
def dispute_list(request: HttpRequest) -> HttpResponse:
    query, everyone = request.GET.get("q", "")[:200], request.GET.get("who") == "everyone"
    disputes = Dispute.objects.all() if everyone else user_of(request).disputes.all()
    if before := Dispute.pk_of(request.GET.get("before", "")):
        disputes = disputes.filter(pk__lt=before)
    disputes = search_disputes(disputes, query).select_related("customer").order_by("-pk")
    page = list(disputes[: PAGE_SIZE + 1])
    context = {
        "disputes": page[:PAGE_SIZE],
        "older_than": page[-2].public_id if len(page) > PAGE_SIZE else None,
        "query": query,
        "everyone": everyone,
    }
    return render(request, "support/list.html", context)


def customer_search(request: HttpRequest) -> dict[str, Any]:
    query = request.GET.get("q", "").strip()[:200]
    customers = list(find_customers(query).order_by("pk")[: PAGE_SIZE + 1]) if query else []
    return {"query": query, "customers": customers[:PAGE_SIZE], "more": len(customers) > PAGE_SIZE}


@requires(FILE)
def choose_customer(request: HttpRequest) -> HttpResponse:
    context = customer_search(request)
    if len(context["customers"]) == 1:
        return redirect("support:file", context["customers"][0].pk)
    return render(request, "support/choose_customer.html", context)


@requires(FILE)
def file_dispute(request: HttpRequest, customer_pk: int) -> HttpResponse:
    customer = get_object_or_404(Customer, pk=customer_pk)
    form = DisputeForm(request.POST or None, customer=customer)
    if form.is_valid():
        data = dict(form.cleaned_data)
        dispute, _ = filing.file_dispute(
            form_key=data.pop("form_key"),
            complaint=filing.Complaint(customer=customer, **data),
            source=Dispute.Source.FORM,
            actor=actor_of(request),
            now=timezone.now(),
        )
        return redirect("support:dispute", dispute.public_id)
    context = {
        "form": form,
        "customer": customer,
        "invoices": customer.invoices.order_by("-issued_at")[:RECENT_INVOICES],
        "open_disputes": customer.disputes.filter(status__in=Dispute.OPEN).order_by("-pk"),
    }
    return render(request, "support/file.html", context)


def _dispute(public_id: str) -> Dispute:
    if (pk := Dispute.pk_of(public_id)) is None:
        raise Http404
    return get_object_or_404(Dispute.objects.select_related("customer", "investigation"), pk=pk)


@requires(VIEW)
def dispute_page(request: HttpRequest, public_id: str) -> HttpResponse:
    context = dispute_context(_dispute(public_id)) | {"form": MessageForm()}
    return render(request, "support/dispute.html", context)


@requires(FILE)
def follow_up(request: HttpRequest, public_id: str) -> HttpResponse:
    dispute, form = _dispute(public_id), MessageForm(request.POST)
    if not form.is_valid():
        return render(request, "support/dispute.html", dispute_context(dispute) | {"form": form})
    filing.add_follow_up(
        dispute=dispute,
        message=form.cleaned_data["message"],
        actor=actor_of(request),
        now=timezone.now(),
    )
    return redirect("support:dispute", public_id)


@requires(FILE)
@require_POST
def reword(request: HttpRequest, public_id: str) -> HttpResponse:
    wish = storable(request.POST.get("wish", "")[:500])
    try:
        ask_for_rewording(
            dispute=_dispute(public_id), wish=wish, actor=actor_of(request), now=timezone.now()
        )
    except RefusedError as error:
        messages.error(request, error.message)
    return redirect("support:dispute", public_id)
