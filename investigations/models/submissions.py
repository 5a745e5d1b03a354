from django.db import models

from billing.models import User


class Submission(models.Model):
    """A person's latest form, and what they were told. See `web.parts.repeats`."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=64)
    expires_at = models.DateTimeField()
    location = models.TextField(blank=True, help_text="Empty while it is being carried out.")
    messages = models.JSONField(default=list)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["user", "digest"], name="one_submission")]

    def __str__(self) -> str:
        return self.digest
