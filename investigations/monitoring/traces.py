"""Everything that one run did, in order: steps, model calls and tool calls."""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings

from agent.llm.spend import cost_text
from agent.models import ModelCall
from billing.models import AuditEntry
from investigations.models import Investigation

Event = dict[str, Any]


def trace_of(run: Investigation) -> list[Event]:
    where = {"dispute_id": run.dispute.public_id, "investigation_id": run.pk}
    tool_calls = AuditEntry.objects.filter(**where, subject_type="tool").select_related("text")
    events = [
        *map(_step, run.steps),
        *map(_model_call, ModelCall.objects.filter(**where).order_by("pk")),
        *map(_tool_call, tool_calls.order_by("pk")),
    ]
    events.sort(key=lambda event: event["at"])
    return [event | {"at": event["at"].isoformat()} for event in events]


def _step(step: dict[str, Any]) -> Event:
    return {
        "type": "step",
        "name": step["name"],
        "at": datetime.fromisoformat(step["started_at"]),
        "milliseconds": step["milliseconds"],
    }


def _model_call(call: ModelCall) -> Event:
    return {
        "type": "model_call",
        "name": call.purpose,
        "at": call.started_at,
        "milliseconds": call.milliseconds,
        "error": call.failure or None,
        "model": call.model,
        "input_tokens": call.input_tokens,
        "output_tokens": call.output_tokens,
        "cost": cost_text(call.cost),
        "detail": call.trace,
    }


def _tool_call(entry: AuditEntry) -> Event:
    failure = entry.text.data if hasattr(entry, "text") else {}
    return {
        "type": "tool_call",
        "name": entry.subject_id or failure.get("tool", ""),
        "at": entry.at,
        "milliseconds": entry.data.get("milliseconds"),
        "error": failure.get("error"),
        "actor": entry.actor,
        "detail": entry.data.get("arguments", failure.get("arguments")),
    }


def expire(now: datetime) -> None:
    """Prompts and replies go. Tokens and cost stay."""
    before = now - timedelta(days=settings.BILLSLEUTH_TRACE_DAYS)
    ModelCall.objects.filter(started_at__lt=before, trace__isnull=False).update(trace=None)
