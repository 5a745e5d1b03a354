from itertools import islice
from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from investigations.accounting import exports
from investigations.admin.base import OwnPageAdmin, csv_download
from investigations.admin.site import site
from investigations.models import SweepRun
from investigations.sweeps import checking, notices, results
from investigations.web.parts.access import actor_of

VIEW, START = "investigations.view_sweeprun", "investigations.add_sweeprun"
RECIPIENTS_SHOWN = 50


@admin.register(SweepRun, site=site)
class SweepList(OwnPageAdmin):
    page_name = "sweep"
    list_display = ("__str__", "started_at", "started_by", "finished_at")
    list_before_template = "desk/start_sweep.html"  # type: ignore[assignment]
    ordering = ("-pk",)


@site.page("sweeps/start/", "start_sweep", START)
@require_POST
def start_sweep(request: HttpRequest) -> HttpResponse:
    running = SweepRun.objects.filter(finished_at=None).first()
    run = running or checking.start(actor=actor_of(request), now=timezone.now())
    return redirect("admin:sweep", run.pk)


@site.page("sweeps/<int:pk>/", "sweep", VIEW)
def sweep_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(SweepRun, pk=pk)
    context: dict[str, Any] = {"run": run, "summary": results.summarise(run)}
    if run.finished_at:
        context |= {
            "groups": results.by_cause(run),
            "unopened": notices.unopened(run).values("customer").distinct().count(),
            "missing": list(islice(results.missing(run), RECIPIENTS_SHOWN)),
            "missing_count": run.gaps.count(),
            "missing_totals": results.missing_totals(run),
            "recipients": list(islice(notices.recipients(run), RECIPIENTS_SHOWN)),
        }
    return site.render(request, "sweep", title=str(run), **context)


@site.page("sweeps/<int:pk>/open/", "open_disputes", START)
@require_POST
def open_disputes(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(SweepRun.objects.exclude(finished_at=None), pk=pk)
    opened = notices.open_disputes(
        run=run, actor=actor_of(request), now=timezone.now(), at_most=1000
    )
    messages.success(request, f"Opened {len(opened)} dispute(s). Someone else must approve them.")
    return redirect("admin:sweep", pk)


@site.page("sweeps/<int:pk>/findings.csv", "sweep_findings", VIEW)
def sweep_findings(request: HttpRequest, pk: int) -> HttpResponseBase:
    sheet = exports.sweep_findings(get_object_or_404(SweepRun, pk=pk), request.GET.get("cause", ""))
    return csv_download(request, f"sweep-{pk}-findings.csv", sheet)


@site.page("sweeps/<int:pk>/recipients.csv", "sweep_recipients", VIEW)
def sweep_recipients(request: HttpRequest, pk: int) -> HttpResponseBase:
    sheet = exports.sweep_recipients(get_object_or_404(SweepRun, pk=pk))
    return csv_download(request, f"sweep-{pk}-recipients.csv", sheet)
