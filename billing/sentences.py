"""Sentences with named blanks, shared by causes, reasons and remedies.

A blank's suffix says how it is written for a reader: `_amount` and `_price` are money, `_date` is
an ISO day, `_percent` is a percentage and `_units` a quantity. Anything else is plain text.
"""

from collections.abc import Callable, Mapping
from datetime import date

Details = dict[str, str]

MONEY_SUFFIXES = ("_amount", "_price")
UNITS_SUFFIX = "_units"


def translatable(sentence: str) -> str:
    """Marks a sentence for the catalogues in agent/locale; the write-up translates it."""
    return sentence


def english_date(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def fill(
    sentence: str,
    details: Mapping[str, str],
    *,
    money: Callable[[str], str] = str,
    day: Callable[[date], str] = english_date,
    percent: Callable[[str], str] = "{}%".format,
    units: Callable[[str], str] = str,
) -> str:
    def written(name: str, value: str) -> str:
        if name.endswith(MONEY_SUFFIXES):
            return money(value)
        if name.endswith("_date"):
            return day(date.fromisoformat(value))
        if name.endswith(UNITS_SUFFIX):
            return units(value)
        return percent(value) if name.endswith("_percent") else value

    used = {
        name: written(name, value) for name, value in details.items() if f"{{{name}}}" in sentence
    }
    return sentence.format(**used)
