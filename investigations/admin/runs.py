"""The trace of one run."""

import json

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from investigations.admin.base import as_download, record_export
from investigations.admin.site import site
from investigations.models import Investigation
from investigations.monitoring.traces import trace_of

VIEW = "billing.view_auditentry"


@site.page("runs/<int:pk>/", "trace", VIEW)
def trace_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Investigation, pk=pk)
    events = [
        event | {"text": json.dumps(event.get("detail"), indent=2, ensure_ascii=False)}
        for event in trace_of(run)
    ]
    return site.render(request, "trace", title=f"Trace of {run.dispute}", run=run, events=events)


@site.page("runs/<int:pk>/trace.jsonl", "trace_download", VIEW)
def trace_download(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Investigation, pk=pk)
    name = f"{run.dispute}-run-{pk}.jsonl"
    record_export(request, name, run.dispute.customer.external_id)
    lines = "".join(f"{json.dumps(event)}\n" for event in trace_of(run))
    return HttpResponse(lines, "application/jsonl", headers=as_download(name))
