from django.db import models


class Currency(models.Model):
    """What the books' integers mean in one currency."""

    code = models.CharField(max_length=3, unique=True)
    digits = models.PositiveSmallIntegerField(
        help_text="The decimals that amounts are stored with."
    )
    bills_whole_units = models.BooleanField(
        default=False,
        help_text="The billing system rounds lines, discounts and tax to whole units, as is usual "
        "for forints and rupiah.",
    )

    class Meta:
        verbose_name_plural = "currencies"

    def __str__(self) -> str:
        return self.code
