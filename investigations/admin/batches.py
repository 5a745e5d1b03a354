"""Approving a whole cause at once, through a confirmation page."""

from collections import Counter

from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from billing.credit_notes.drafting import facts_to_confirm
from billing.errors import RefusedError
from billing.models import CreditNote
from billing.money import money_text
from investigations.admin.site import site
from investigations.approval import batches, controls, decisions, payouts
from investigations.approval.decisions import Outcome, Seen
from investigations.web.parts.access import user_of

MAX_BATCH = 200
QUEUE = "admin:investigations_draft_changelist"
_OUTCOMES = {
    Outcome.ISSUED: "issued",
    Outcome.NEEDS_SECOND_APPROVER: "now waiting for a second approver",
    Outcome.STALE: "stale, and being investigated again",
}


def open_batch(drafts: QuerySet[CreditNote]) -> HttpResponse:
    """The page has an address of its own, so that a reload or a new login comes back to it."""
    pks = drafts.values_list("pk", flat=True)[: MAX_BATCH + 1]
    return redirect(f"{reverse('admin:batch')}?drafts={'.'.join(map(str, pks))}")


@site.page("notes/batch/review/", "batch", decisions.APPROVE)
def batch_page(request: HttpRequest) -> HttpResponse:
    pks = request.GET.get("drafts", "").split(".")[: MAX_BATCH + 1]
    drafts = CreditNote.objects.filter(pk__in=[pk for pk in pks if pk.isdecimal() and len(pk) < 16])
    return confirmation_page(request, drafts.exclude(ready_at=None).order_by("ready_at", "pk"))


def confirmation_page(request: HttpRequest, drafts: QuerySet[CreditNote]) -> HttpResponse:
    notes = list(drafts.defer(None).select_related("customer", "invoice")[: MAX_BATCH + 1])
    selected = [Seen(note, note.amount, note.revision) for note in notes[:MAX_BATCH]]
    batch = batches.sort_out(selected, user_of(request))
    going = [seen.note for seen in batch.rows]
    totals = [
        (
            money_text(total, currency),
            any(controls.approvers_needed(n, total) > 1 for n in going if n.currency == currency),
        )
        for currency, total in batches.batch_totals(batch.rows).items()
    ]
    rows = [(note, facts_to_confirm(note), batch.warnings[note]) for note in going]
    return site.render(
        request,
        "batch",
        title=f"Approve {len(rows)} × {batch.label}" if rows else "Approve as a batch",
        rows=rows,
        left_out=batch.left_out.items(),
        totals=totals,
        has_facts=any(facts for _, facts, _ in rows),
        routes=any(map(payouts.needs_route, going)) and CreditNote.Route.choices,
        cut_at=len(notes) > MAX_BATCH and MAX_BATCH,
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
    outcomes = batches.approve_batch(
        batch=batch,
        user=user_of(request),
        now=timezone.now(),
        facts_confirmed="facts_confirmed" in request.POST,
        route=request.POST.get("route", ""),
    )
    done = Counter(outcome for _, outcome in outcomes if isinstance(outcome, Outcome))
    for outcome, count in done.items():
        messages.success(request, f"{count} {_OUTCOMES[outcome]}.")
    refused: dict[str, list[str]] = {}
    for note, refusal in outcomes:
        if isinstance(refusal, RefusedError):
            refused.setdefault(refusal.message, []).append(str(note))
    for reason, names in refused.items():
        level = messages.WARNING if done else messages.ERROR
        messages.add_message(request, level, f"Left out {', '.join(names)}: {reason}")
    return redirect(QUEUE)
