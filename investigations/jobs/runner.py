"""One attempt at a job: claim it, work under the lease, and on failure try later or give up."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Generic

from django.db import transaction
from django.utils import timezone

from investigations.jobs import leases
from investigations.jobs.leases import J, Lease, LeaseLostError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Runner(Generic[J]):
    model: type[J]
    work: Callable[[Lease[J]], None]
    give_up: Callable[[Lease[J], str], None]

    def __call__(self, pk: int) -> None:
        if (lease := leases.claim(self.model, pk, timezone.now())) is None:
            return
        try:
            self._attempt(lease)
        except LeaseLostError:
            logger.warning("Another worker has taken over %s.", lease.job)

    def _attempt(self, lease: Lease[J]) -> None:
        if lease.job.attempts > leases.MAX_ATTEMPTS:
            with transaction.atomic():
                self.give_up(lease, "It failed again and again; see the worker's log.")
            return
        try:
            with lease.kept_alive(timedelta(minutes=30)):
                self.work(lease)
        except LeaseLostError:
            raise
        except Exception:
            logger.exception("%s failed.", lease.job)
            lease.retry_at(timezone.now() + timedelta(seconds=2) * lease.job.attempts)
