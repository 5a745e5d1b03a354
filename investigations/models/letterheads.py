from django.db import models


class Letterhead(models.Model):
    """How replies in one language begin and end. An empty field keeps the shipped wording."""

    language = models.CharField(max_length=10, unique=True)
    greeting = models.CharField(max_length=200, blank=True, help_text="Such as “Dear customer,”.")
    signature = models.TextField(
        max_length=1000, blank=True, help_text="The closing words, such as “Best wishes,”."
    )
    sender = models.CharField("sender name", max_length=200, blank=True)

    def __str__(self) -> str:
        return f"Letterhead ({self.language})"
