from django.db import models

from billing.models import Customer, Invoice, Subscription
from investigations.models.disputes import Dispute
from investigations.models.jobs import Job


class SweepRun(models.Model):
    started_at = models.DateTimeField()
    started_by = models.CharField(max_length=200)
    finished_at = models.DateTimeField(null=True)
    newest_invoice_date = models.DateField(null=True, help_text="In the books when it started.")

    class Meta:
        verbose_name = "sweep"

    def __str__(self) -> str:
        return f"Sweep {self.pk}"


class SweepChunk(Job):
    """A range of customers, by primary key."""

    run = models.ForeignKey(SweepRun, models.CASCADE, related_name="chunks")
    first_customer = models.BigIntegerField()
    last_customer = models.BigIntegerField()
    counts = models.JSONField(default=dict, help_text="Invoices by verdict, and `exact`.")
    better_policies = models.JSONField(default=dict)
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"Chunk {self.pk}"


class SweepFinding(models.Model):
    """One cause or verdict on one invoice. Amounts are minor units."""

    run = models.ForeignKey(SweepRun, models.CASCADE, related_name="findings", db_index=False)
    customer = models.ForeignKey(Customer, models.PROTECT, related_name="+", db_index=False)
    invoice = models.ForeignKey(Invoice, models.PROTECT, related_name="+")
    cause = models.CharField(max_length=40)
    issue_date = models.DateField()
    currency = models.CharField(max_length=3)
    share = models.BigIntegerField(help_text="This cause's part of the difference.")
    owed = models.BigIntegerField(help_text="What would be drafted on the whole invoice.")
    undercharge = models.BigIntegerField(
        default=0, help_text="On the whole invoice, after netting."
    )
    history = models.CharField(max_length=20, blank=True)
    dispute = models.ForeignKey(Dispute, models.PROTECT, null=True, related_name="sweep_findings")

    class Meta:
        indexes = [models.Index(fields=["run", "cause", "customer"], name="finding_by_cause")]

    def __str__(self) -> str:
        return f"{self.cause} on {self.invoice}"


class SweepGap(models.Model):
    """A day on which money was due, and nothing was invoiced."""

    run = models.ForeignKey(SweepRun, models.CASCADE, related_name="gaps")
    subscription = models.ForeignKey(Subscription, models.PROTECT, related_name="+", db_index=False)
    due_date = models.DateField()
    amount = models.BigIntegerField()
    currency = models.CharField(max_length=3)
    has_stopped = models.BooleanField(help_text="It lies after the subscription's last invoice.")

    def __str__(self) -> str:
        return f"{self.subscription} on {self.due_date}"
