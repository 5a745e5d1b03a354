from django.db import models
from django.db.models import Q

DISPUTES_QUEUE = "disputes"
UPKEEP_QUEUE = "upkeep"
BULK_QUEUE = "bulk"
MODEL_QUEUE = "model"
OUTBOX_QUEUE = "outbox"


class Job(models.Model):
    """A row that stands for work. The broker only wakes a worker; see `jobs.leases`."""

    wake_at = models.DateTimeField(null=True, editable=False)  # Null once there is nothing to do.
    lease_token = models.UUIDField(null=True, editable=False)
    lease_expires_at = models.DateTimeField(null=True, editable=False)
    attempts = models.PositiveSmallIntegerField(default=0, editable=False)

    class Meta:
        abstract = True
        indexes = [
            models.Index(
                fields=["wake_at"], condition=Q(wake_at__isnull=False), name="%(class)s_due"
            )
        ]

    @property
    def queue(self) -> str:
        return BULK_QUEUE


class Heartbeat(models.Model):
    """When a periodic job last ran on a worker."""

    name = models.CharField(max_length=50, unique=True)
    beat_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
