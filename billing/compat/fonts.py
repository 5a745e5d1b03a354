"""ReportLab markup in today's fonts, for a caller that draws with ReportLab itself."""

from collections.abc import Container
from functools import cache
from importlib.util import find_spec
from itertools import groupby
from xml.sax.saxutils import escape

from billing.credit_notes.typesetting import font_files


@cache
def _registered() -> dict[str, Container[int]]:
    if not find_spec("reportlab"):
        return {}
    from reportlab.pdfbase import pdfmetrics
    from reportlab.pdfbase.ttfonts import TTFont

    fonts = [TTFont(f"embedded{index}", path) for index, path in enumerate(font_files())]
    for font in fonts:
        pdfmetrics.registerFont(font)
    return {font.fontName: font.face.charToGlyph for font in fonts}


def _font_for(character: str) -> str:
    fonts = _registered().items()
    return next((name for name, glyphs in fonts if ord(character) in glyphs), "embedded0")


def markup(text: str) -> str:
    """Text as ReportLab paragraph markup. Any markup within it stays text."""
    return "<br/>".join(
        "".join(
            f'<font name="{font}">{escape("".join(run))}</font>'
            for font, run in groupby(line, key=_font_for)
        )
        for line in text.splitlines()
    )
