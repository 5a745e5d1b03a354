"""Numbers as people and spreadsheets write them. The decimal mark is a column's, never a cell's."""

import re
import unicodedata
from decimal import Decimal

from billing.text import shortened

AMBIGUOUS = "?"

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₪₺₽฿]|[A-Z]{3}|kr\.?|zł|Fr\.|[美日欧]?元|円)"
_DECORATED = re.compile(
    rf"(?P<open>\()?\s*(?P<sign>[-+])?\s*{_CURRENCY}?\s*(?P<inner>[-(])?\s*"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?)(?:[.,]--?)?\s*(?P<percent>%)?\s*{_CURRENCY}?\s*"
    r"(?P<close>[-)])?"
)
# Programs write a small price so, in full. A spreadsheet writes a capital E, and has rounded.
_SMALL = re.compile(r"[1-9](?:\.[0-9]{1,20})?e-[0-9]{1,2}")
_SCIENTIFIC = re.compile(r"-?[0-9.,]{1,30}[eE][-+]?[0-9]{1,3}")
_PLAIN_MARKS = str.maketrans({"−": "-", "–": "-", "’": "'", "‘": "'"})
_WITH_MARK = {
    mark: re.compile(
        rf"([0-9]*|[1-9][0-9]{{0,2}}(?:[{other}' ][0-9]{{2,3}})*[{other}' ][0-9]{{3}})"
        rf"(?:[{mark}]([0-9]+))?"
    )
    for mark, other in ((".", ","), (",", "."))
}


def _parts(text: str) -> re.Match[str] | None:
    plain = unicodedata.normalize("NFKC", text).translate(_PLAIN_MARKS).strip()
    return _DECORATED.fullmatch(plain) if len(plain) < 60 else None


def decimal_mark(text: str) -> str | None:
    """The only mark that this cell allows; AMBIGUOUS for 1.234; None where it does not matter."""
    parts = _parts(text)
    if not parts or not re.search("[.,]", parts["digits"]):
        return None
    fitting = [mark for mark, form in _WITH_MARK.items() if form.fullmatch(parts["digits"])]
    return AMBIGUOUS if len(fitting) > 1 else next(iter(fitting), None)


def read_number(text: str, mark: str) -> tuple[Decimal, bool]:
    """The value, and whether it carried a per cent sign."""
    parts = _parts(text)
    if not parts:
        if _SMALL.fullmatch(text):
            return Decimal(text), False
        if _SCIENTIFIC.fullmatch(text):
            raise ValueError(f"{text} is not a number in full; export it with all of its digits")
        raise ValueError(f"{shortened(text)} is not a number")
    signs = "".join(parts[name] or "" for name in ("open", "sign", "inner", "close"))
    if signs not in ("", "+", "-", "()"):
        raise ValueError(f"{shortened(text)} is not a number")
    digits = _WITH_MARK[mark].fullmatch(parts["digits"])
    if not digits:
        raise ValueError(f"{shortened(text)} is not a number with {mark!r} as its decimal mark")
    value = Decimal(f"{re.sub('[^0-9]', '', digits[1]) or 0}.{digits[2] or 0}")
    return value.copy_negate() if signs in ("-", "()") else value, bool(parts["percent"])
