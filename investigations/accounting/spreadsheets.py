"""CSV that a spreadsheet opens safely."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

_NUMBER = re.compile(r"-\d+(\.\d+)?")


class Sheet(NamedTuple):
    header: Sequence[str]
    rows: Iterable[Sequence[object]]


def as_text(value: object) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    text = "" if value is None else str(value)
    runs = text.startswith(("\t", "\r")) or text.lstrip().startswith(tuple("=+-@＝＋－＠"))
    return f"'{text}" if runs and not _NUMBER.fullmatch(text) else text


def csv_lines(sheet: Sheet) -> Iterator[str]:
    # Without the byte order mark, Excel reads UTF-8 as Windows-1252.
    yield "\ufeff" + _line(sheet.header)
    yield from map(_line, sheet.rows)


def _line(row: Sequence[object]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(map(as_text, row))
    return line.getvalue()
