"""Dates, months and relative dates in running text."""

import re
from calendar import monthrange
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from functools import cache, partial
from typing import Literal

from babel.dates import get_month_names

from agent.intake.clues import When
from agent.intake.lexicon import COUNTS
from agent.intake.quoting import unaccented
from billing.engine.periods import add_months

_SPELT = ("en", "de", "fr", "es", "pt", "it", "nl", "pl")  # The others number their months.


def _month_names(width: Literal["wide", "abbreviated"], *languages: str) -> dict[str, int]:
    contexts: tuple[Literal["format", "stand-alone"], ...] = ("format", "stand-alone")
    return {
        spelling: number
        for language in languages
        for context in contexts
        for number, name in get_month_names(width, context, language).items()
        for spelling in (name.lower().rstrip("."), unaccented(name.lower().rstrip(".")))
    }


_POLISH_IN = "styczniu lutym marcu kwietniu maju czerwcu lipcu sierpniu wrześniu październiku"
# These stand for a month by themselves. Other short forms are words too ("ago", "sie", "out").
_SURE_MONTHS = (
    _month_names("wide", *_SPELT)
    | _month_names("abbreviated", "en")
    | {name: n for n, name in enumerate(f"{_POLISH_IN} listopadzie grudniu".split(), 1)}
    | {"maerz": 3, "mrz": 3, "jänner": 1, "sept": 9, "okt": 10, "dez": 12}
)
del _SURE_MONTHS["marco"]  # A first name, more often than março.
_MONTHS = _month_names("abbreviated", *_SPELT) | _SURE_MONTHS
_COUNTS = COUNTS | {"a": 1}

_DAY = r"(?<![\d.,$€£¥-])(?P<day>[0-3]?\d)(?:st|nd|rd|th|er|o|°)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?![\d]|[.,]\d| ?[$€£¥])"
_COUNT = rf"(?P<count>\d\d?|{'|'.join(sorted(_COUNTS, key=len, reverse=True))})"
_END = r"(?!\d|[.,]\d)"
_WEEKS = "week|woche|semaine|semana|settiman|weken|tydzień|tygodni"
_LAST_MONTH = (
    r"(?:last|previous) month|(?:letzte|vorige|vergangene)[nrm] monat|vormonat|"
    r"mois (?:dernier|passé|précédent)|m[eê]s (?:pass?ado|anterior)|mese scorso|scorso mese|"
    r"(?:vorige|afgelopen) maand|(?:zeszł|ubiegł|poprzedni)\w{0,3} miesiąc|上个?月|先月|前月"
)
_THIS_MONTH = (
    r"this month|diese[nms] monat|ce mois|este m[eê]s|questo mese|deze maand|"
    r"(?:tym|ten|tego) miesiąc|本月|这个月|今月"
)
_LAST_WEEK = (
    r"last week|(?:letzte|vorige)n? w(?:oche|eek)|semaine dernière|semana pass?ada|"
    r"settimana scorsa|scorsa settimana|(?:zeszł|ubiegł)ym tygodniu|上周|上个?星期|先週"
)
# "May I ask" and "it may be" are no months.
_MAY_AS_MONTH = re.compile(
    r"(?:in|of|for|the|our|my|since|from|last|this|before|after|until|on|and|early|late)\s+\Z"
)
_MAY_NAMES_A_BILL = re.compile(r"'s|\s+(?:invoice|bill|charge|payment|statement)")

Parts = dict[str, str | None]
Read = Callable[[Parts, date], When]


def _count(word: str) -> int:
    return int(word) if word.isdecimal() else _COUNTS[word]


def _month(first: date) -> When:
    return When(first=first, last=first.replace(day=monthrange(first.year, first.month)[1]))


def _dated(year: int | None, month: int, day: int | None, today: date) -> When:
    """Without a year it is the last one so far, or else the one before that."""

    def in_year(year: int) -> When:
        first = date(year, month, day or 1)
        return When(first=first, last=first) if day else _month(first)

    if year is not None:
        return in_year(year if year > 99 else 2000 + year)
    latest = today.year - ((month, day or 1) > (today.month, today.day))
    when = in_year(latest)
    if (month, day) != (2, 29):
        when.second_reading = in_year(latest - 1)
    return when


def _calendar(parts: Parts, today: date) -> When:
    name, month, day, year = (parts.get(key) for key in ("name", "month", "day", "year"))
    number = _MONTHS[name] if name else _count(month or "")
    return _dated(int(year) if year else None, number, _count(day) if day else None, today)


def _day_first(parts: Parts, today: date) -> When:
    swapped = parts | {"day": parts["month"], "month": parts["day"]}
    if int(parts["month"] or 0) > 12:
        return _calendar(swapped, today)
    when = _calendar(parts, today)
    if int(parts["day"] or 0) <= 12:
        when.second_reading = _calendar(swapped, today)
    return when


def _months_ago(count: int | None = None) -> Read:
    def read(parts: Parts, today: date) -> When:
        back = _count(parts["count"] or "") if count is None else count
        return _month(add_months(today.replace(day=1), -back))

    return read


def _days_ago(most: int, least: int, unit: int = 0) -> Read:
    def read(parts: Parts, today: date) -> When:
        day = today - timedelta(days=unit * _count(parts.get("count") or "0"))
        return When(first=day - timedelta(days=most), last=day - timedelta(days=least))

    return read


def _ago(spelt: str, written: str) -> list[str]:
    """`spelt` has the unit in the languages that use spaces, and `written` in the others."""
    return [
        rf"\b{_COUNT} (?:{spelt})\w{{0,3}} (?:ago|fa|geleden|temu|atrás)\b",
        rf"\b(?:vor|il y a|hace|há) {_COUNT} (?:{spelt})",
        rf"{_COUNT}(?:{written})[以之]?前",
    ]


def _name(names: Iterable[str]) -> str:
    choices = "|".join(sorted(names, key=len, reverse=True))
    return rf"(?<![a-zà-ž])(?P<name>{choices})(?![a-zà-ž])\.?"


@cache
def _forms(language: str) -> list[tuple[re.Pattern[str], Read]]:
    """The most specific first: each form takes its text away from the later ones."""
    own = _month_names("abbreviated", language) if language in _SPELT else {}
    name, any_name = _name(_SURE_MONTHS), _name(_SURE_MONTHS | own)
    numbered = r"(?P<day>\d\d?)/(?P<month>\d\d?)"
    if language in ("ja", "zh"):
        numbered = r"(?P<month>\d\d?)/(?P<day>\d\d?)"
    calendar = [
        r"(?:(?P<year>\d{4}) ?年 ?)?(?<![\d上下个])(?P<month>\d\d?|十[一二]?|[一二三四五六七八九])"
        r" ?月份?(?: ?(?P<day>\d\d?) ?[日号])?",
        rf"{_DAY}\.?(?: of| de)?[ -]?{any_name}(?:(?:,| de)?[ -]{_YEAR})?",
        rf"{name} (?:the )?{_DAY}{_END}(?! ?[$€£¥%]| \d{{3}}(?!\d))(?:,? {_YEAR})?",
        rf"{name}(?:(?: de)? {_YEAR})?",
        rf"(?<![\w./-])(?P<month>\d\d?)/{_YEAR}",
    ]
    day_first = [
        rf"(?<![\d./-])(?P<day>\d\d?)([./-])(?P<month>\d\d?)\2(?P<year>\d{{4}}|\d\d){_END}",
        rf"(?<![a-z\d./-]){numbered}(?![\d/])",
        r"(?:(?<=am )|(?<=vom )|(?<=zum ))(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?!\d)",
    ]
    iso = r"(?<![\d-])(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?![\d-])"
    yesterday = r"\b(?:yesterday|gestern|ayer|ontem|ieri|gisteren|wczoraj)\b|昨[天日]"
    forms: list[tuple[list[str], Read]] = [
        ([iso], _calendar),
        (day_first, _day_first),
        (calendar, _calendar),
        ([r"month before last|vorletzte[nrm] monats?|上上个?月|先々月"], _months_ago(2)),
        ([_LAST_MONTH], _months_ago(1)),
        ([_THIS_MONTH], _months_ago(0)),
        (_ago("month|monat|mois|m[eê]s|maand|miesi[ąę]c", "[个かヶカ]月"), _months_ago()),
        (_ago(_WEEKS, "周|个?星期|週間"), _days_ago(4, -4, unit=7)),
        (_ago("day|tag|jour|d[ií]a|giorn|dag|dni", "天|日"), _days_ago(1, -1, unit=1)),
        ([_LAST_WEEK], _days_ago(13, 1)),
        # In German and Dutch, "hier" means "here".
        ([yesterday, *[r"\bhier\b"] * (language == "fr")], _days_ago(1, 1)),
    ]
    return [(re.compile(form), read) for patterns, read in forms for form in patterns]


def _is_the_verb_may(match: re.Match[str]) -> bool:
    if match[0].rstrip(".") != "may":
        return False
    text = match.string
    return not (
        _MAY_AS_MONTH.search(text[max(match.start() - 12, 0) : match.start()])
        or _MAY_NAMES_A_BILL.match(text, match.end())
    )


def find_dates(text: str, today: date, language: str = "en") -> tuple[list[When], str]:
    """The dates in the order written, and the text with them blanked out."""
    text = text.replace("İ", "I")  # The one letter whose lower case is longer.
    found: list[tuple[int, When]] = []

    def blank_out(read: Read, match: re.Match[str]) -> str:
        if _is_the_verb_may(match):
            return match[0]
        try:
            found.append((match.start(), read(match.groupdict(), today)))
        except (ValueError, OverflowError):
            return match[0]
        return " " * len(match[0])

    lowered = text.lower()
    for form, read in _forms(language):
        lowered = form.sub(partial(blank_out, read), lowered)
    undated = "".join(" " if left == " " else own for own, left in zip(text, lowered, strict=True))
    return [when for _, when in sorted(found, key=lambda pair: pair[0])], undated
