from django.db import models

from billing.models import AuditEntry, Invoice


class Investigation(models.Model):
    """One run on a dispute. Every tool call is audited under one, even if it never finishes."""

    dispute = models.ForeignKey("Dispute", models.PROTECT, related_name="investigations")
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True, db_index=True)
    error = models.TextField(blank=True)
    action = models.CharField(max_length=20, blank=True)
    asks = models.JSONField(default=list)
    root_causes = models.JSONField(default=list)
    reasons = models.JSONField(default=list)
    invoice_ids = models.JSONField(default=list)
    undercharge = models.BigIntegerField(default=0, help_text="Proven, on the whole account.")
    brief = models.JSONField(null=True, help_text="What the reply is rewritten from.")
    internal_note = models.TextField(blank=True)
    steps = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"Investigation {self.pk}"


class Finding(models.Model):
    """The verdict on one invoice. Amounts are minor units."""

    investigation = models.ForeignKey(Investigation, models.CASCADE, related_name="findings")
    invoice = models.ForeignKey(Invoice, models.PROTECT, related_name="+")
    verdict = models.CharField(max_length=20)
    causes = models.JSONField()
    billed = models.BigIntegerField()
    expected = models.BigIntegerField(null=True)
    proof = models.TextField(blank=True)
    policy = models.CharField(max_length=50, blank=True)
    policy_version = models.PositiveIntegerField(null=True)

    def __str__(self) -> str:
        return f"{self.invoice}: {self.verdict}"


class Evidence(models.Model):
    investigation = models.ForeignKey(
        Investigation, models.CASCADE, related_name="evidence", db_index=False
    )
    number = models.PositiveIntegerField()
    key = models.CharField(max_length=60)
    claim = models.TextField()
    source_tool = models.CharField(max_length=40)
    source_ref = models.CharField(max_length=255)
    value = models.TextField()
    source = models.ForeignKey(
        AuditEntry, models.PROTECT, null=True, related_name="+", db_index=False
    )

    class Meta:
        ordering = ["number"]
        verbose_name_plural = "evidence"
        constraints = [
            models.UniqueConstraint(fields=["investigation", "number"], name="evidence_is_numbered")
        ]

    def __str__(self) -> str:
        return f"E{self.number}"
