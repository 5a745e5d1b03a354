"""Approving a whole cause at once, through a confirmation page."""

from collections import Counter

from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from billing.credit_notes.drafting import facts_to_confirm
from billing.diagnosis.causes import label_of
from billing.errors import RefusedError
from billing.models import ApprovalThreshold, CreditNote
from billing.money import money_text
from investigations.admin.site import site
from investigations.approval import decisions, payouts
from investigations.approval.decisions import Outcome, Seen
from investigations.web.parts.access import user_of

MAX_BATCH = 200
QUEUE = "admin:investigations_draft_changelist"
_OUTCOMES = {
    Outcome.ISSUED: "issued",
    Outcome.NEEDS_SECOND_APPROVER: "now waiting for a second approver",
    Outcome.STALE: "stale, and being investigated again",
}


def confirmation_page(request: HttpRequest, drafts: QuerySet[CreditNote]) -> HttpResponse | None:
    notes = list(drafts.defer(None).select_related("customer", "invoice")[: MAX_BATCH + 1])
    batch = [Seen(note, note.amount, note.revision) for note in notes[:MAX_BATCH]]
    try:
        decisions.require_one_cause(batch)
    except RefusedError as error:
        messages.error(request, f"{error.message} Filter the queue by cause first.")
        return None
    thresholds = dict(ApprovalThreshold.objects.values_list("currency", "amount"))
    totals = [
        (money_text(total, currency), currency in thresholds and total >= thresholds[currency])
        for currency, total in decisions.batch_totals(batch).items()
    ]
    rows = [(seen.note, facts_to_confirm(seen.note)) for seen in batch]
    return site.render(
        request,
        "batch",
        title=f"Approve {len(batch)} × {', '.join(map(label_of, notes[0].causes))}",
        rows=rows,
        totals=totals,
        has_facts=any(facts for _, facts in rows),
        routes=any(map(payouts.needs_route, notes)) and CreditNote.Route.choices,
        has_more=len(notes) > MAX_BATCH,
    )


@site.page("notes/batch/", "approve_batch", decisions.APPROVE)
@require_POST
def approve_batch(request: HttpRequest) -> HttpResponse:
    try:
        shown = [
            tuple(map(int, each.split(":"))) for each in request.POST.getlist("seen")[:MAX_BATCH]
        ]
        notes = CreditNote.objects.in_bulk([pk for pk, _, _ in shown])
        batch = [Seen(notes[pk], amount, revision) for pk, amount, revision in shown]
    except (ValueError, KeyError, OverflowError):
        raise Http404 from None
    try:
        outcomes = decisions.approve_batch(
            batch=batch,
            user=user_of(request),
            now=timezone.now(),
            facts_confirmed="facts_confirmed" in request.POST,
            route=request.POST.get("route", ""),
        )
    except RefusedError as error:
        messages.error(request, error.message)
        return redirect(QUEUE)
    for outcome, count in Counter(o for _, o in outcomes if isinstance(o, Outcome)).items():
        messages.success(request, f"{count} {_OUTCOMES[outcome]}.")
    for note, refusal in outcomes:
        if isinstance(refusal, RefusedError):
            messages.error(request, f"{note}: {refusal.message}")
    return redirect(QUEUE)
