from enum import StrEnum

from django.db import models

ID_LENGTH = 255
# Fractions are stored as whole multiples of these, because a DecimalField is a float on SQLite.
TEN_THOUSAND = 10**4
BILLION = 10**9


def choices(values: type[StrEnum]) -> list[tuple[str, str]]:
    return [(member.value, member.value.replace("_", " ").capitalize()) for member in values]


def ids_in(text: str) -> frozenset[str]:
    """A list of ids is one cell, with `|` between them."""
    return frozenset(filter(None, map(str.strip, text.split("|"))))


class Imported(models.Model):
    """A record of the billing system, known there by `external_id`."""

    external_id = models.CharField("id", max_length=ID_LENGTH, unique=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.external_id
