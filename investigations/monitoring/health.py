"""Probes for load balancers and orchestrators. They need no token and reveal nothing."""

from collections.abc import Callable
from datetime import timedelta

from celery import current_app
from django.http import HttpRequest, JsonResponse
from django.utils import timezone
from kombu import Queue

from investigations.models import Heartbeat
from investigations.models.jobs import UPKEEP_QUEUE

WORKER_HEARTBEAT = "worker"
WORKER_SILENT_FOR = timedelta(seconds=60)


def healthz(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"alive": True})


def readyz(request: HttpRequest) -> JsonResponse:
    checks = {"database": _passes(_database), "queue": _passes(_queue), "worker": _passes(_worker)}
    response = JsonResponse(checks, status=200 if all(checks.values()) else 503)
    setattr(response, "_has_been_logged", True)  # noqa: B010 - "not yet" is no server error.
    return response


def _passes(check: Callable[[], bool]) -> bool:
    try:
        return check()
    except Exception:  # Whatever went wrong, the answer is "not ready".
        return False


def _database() -> bool:
    Heartbeat.objects.exists()
    return True


def _queue() -> bool:
    with current_app.connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)
        Queue(UPKEEP_QUEUE).bind(connection.default_channel).queue_declare()
    return True


def _worker() -> bool:
    """The periodic job leaves this mark, so it shows that scheduler, broker and worker all work."""
    since = timezone.now() - WORKER_SILENT_FOR
    return Heartbeat.objects.filter(name=WORKER_HEARTBEAT, beat_at__gte=since).exists()
