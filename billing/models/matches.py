from django.db import models

from billing.models.billed import ImportedCreditNote
from billing.models.credit_notes import CreditNote
from billing.models.users import User


class NoteMatch(models.Model):
    """Finance's word on whether an imported note without our number is ours coming back."""

    ours = models.ForeignKey(CreditNote, models.PROTECT, related_name="matches", db_index=False)
    theirs = models.ForeignKey(ImportedCreditNote, models.PROTECT, related_name="matches")
    is_same = models.BooleanField()
    decided_by = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    decided_at = models.DateTimeField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["ours", "theirs"], name="one_word_a_pair")]

    def __str__(self) -> str:
        return f"{self.ours} is {'' if self.is_same else 'not '}{self.theirs}"
