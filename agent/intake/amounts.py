"""Amounts in running text. `\\b` is no use here: it finds no edge between 账单 and a digit."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache

from babel.numbers import list_currencies

from agent.intake.clues import Amount
from agent.intake.lexicon import COUNTS, DAYS, MONTHS, PERCENT, SEATS

_SIGNS = r"US ?\$|[$€£¥₹₩]|[美日欧]?元|円|块|英镑|ドル|ユーロ|zł(?:ot[ey]\w{0,2})?"
_WORDS = (
    r"dollar[si]?|dólar(?:es)?|dolar(?:ów|y)|reais|euros?|pounds?|yen|francs?|franken|dinars?|"
    r"bucks|KD"
)
DIGITS = r"\d{1,3}(?:[.,' ]\d{3}){1,5}(?:[.,]\d{1,12})?|\d{1,15}(?:[.,]\d{1,12})?"
_NUMBER = rf"(?<![\d.,/#])(?:{DIGITS})(?![\d/]|[.,]\d)"
_NOT_MONEY_AFTER = re.compile(
    rf"\s?(?:{PERCENT}|:\d|-\w|{SEATS}|{DAYS}|{MONTHS}|个)", re.IGNORECASE
)
_PHONE = re.compile(
    r"(?:\+|\b(?:tel|phone|fax|tél)\b[.: ]{0,4}|[电電][话話]:?)[\d ()./+-]{7,24}", re.IGNORECASE
)


@cache
def _currency_patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    common = "usd|eur|gbp|jpy|chf|cny|rmb|kwd|aud|cad|sgd"
    codes = f"{'|'.join(sorted(list_currencies()))}|(?i:{common}|{_WORDS})"
    before = re.compile(rf"(?:{_SIGNS}|(?<![A-Za-z])(?:{codes})) ?-?\Z")
    after = re.compile(rf"(?:[.,]-)? ?(?:{_SIGNS}|(?:{codes})(?![A-Za-z]))")
    return before, after


def currency_beside(text: str, start: int, end: int) -> str:
    """The sign, code or name that is written next to a number, if any."""
    before, after = _currency_patterns()
    found = before.search(text[max(start - 12, 0) : start]) or after.match(text, end)
    return found[0].strip(" .,-") if found else ""


def readings(number: str) -> list[Decimal]:
    """'1.438,44' has one value; '9.372' may be a fraction or thousands."""
    *groups, last = re.split(r"[.,' ]", number)
    marks = re.findall(r"[.,' ]", number)
    whole = Decimal("".join(groups) + last)
    if not marks or marks[-1] in "' ":
        return [whole]
    fraction = Decimal(f"{''.join(groups)}.{last}")
    if len(last) != 3 or len(set(marks)) > 1 or groups == ["0"]:
        return [fraction]
    return [whole] if len(marks) > 1 else [whole, fraction]


def find_counts(text: str, unit: str) -> list[int]:
    """The whole numbers, in digits or spelt, that stand before a unit such as `SEATS`."""
    spelt = "|".join(sorted(COUNTS, key=len, reverse=True))
    count = rf"(?<![a-zà-ž\d.,$€£¥])(\d{{1,6}}|(?:{spelt})(?![a-zà-ž]))"
    form = rf"{count}[ -]?个?(?:(?!(?:an?|per|pro|par|por)\b)[a-zà-ž]{{4,12}} )??(?:{unit})"
    return [int(n) if n.isdecimal() else COUNTS[n] for n in re.findall(form, text.lower())]


def find_amounts(text: str) -> Iterator[Amount]:
    """`text` has had its dates blanked out."""
    text = _PHONE.sub(" ", text)
    for match in re.finditer(_NUMBER, text, re.ASCII):
        lead = text[max(match.start() - 12, 0) : match.start()]
        has_currency = bool(currency_beside(text, *match.span()))
        in_a_code = re.search(r"[A-Za-z][-_]?\Z|\d-\Z", lead)
        if not has_currency and (in_a_code or _NOT_MONEY_AFTER.match(text, match.end())):
            continue
        values = readings(match[0])
        if " " in match[0]:  # "2 100.00" may be a count and then an amount.
            values += readings(match[0].partition(" ")[2])
        has_cents = re.search(r"[.,]\d{2,3}$", match[0])
        yield Amount(readings=values, is_money=has_currency or bool(has_cents))
