"""Tells the customer's own words from quoted mail and signatures."""

import re
import unicodedata

_QUOTE_STARTS = re.compile(
    r"^\s*(?:"
    r"on\b.{5,200}\bwrote:|am\b.{5,200}\bschrieb\b.{0,200}:|le\b.{5,200}\ba écrit ?:|.{0,200}写道:"
    r"|[-_ ]{2,}.{0,20}(?:original|forwarded|ursprüngliche|weitergeleitete|d'origine|transféré|"
    r"原始邮件|转发).*|begin forwarded message:|_{10,}"
    r"|(?:from|von|de|发件人) ?:.*@.*"
    r")\s*$",
    re.IGNORECASE,
)
_SIGNATURE_STARTS = re.compile(
    r"^\s*(?:--|(?:best|kind|warm|many)? ?(?:regards|wishes|thanks)|thank you|best|cheers|"
    r"(?:yours )?sincerely|sent from my .*|(?:mit )?(?:freundliche|beste|"
    r"viele|liebe)n? grü(?:ß|ss)en?|"
    r"mfg|danke|(?:bien )?cordialement|merci|salutations|此致|谢谢|祝好)[\s,.!。]*$",
    re.IGNORECASE,
)
# No reader needs more of a gap, and several patterns could split a long one in countless ways.
_LONG_GAP = re.compile(r"[^\S\r\n]{4,}")


def plain(text: str) -> str:
    """Full-width digits and marks, no-break spaces and curly quotes become their plain forms."""
    return unicodedata.normalize("NFKC", text).replace("’", "'")


def split_message(message: str) -> tuple[str, str]:
    """The customer's own words, and the rest."""
    own: list[str] = []
    rest: list[str] = []
    ended = False
    for line in _LONG_GAP.sub(" ", plain(message)).splitlines():
        # A "Thanks," that opens a message is no signature.
        has_said_something = len("".join(own).strip()) > 20
        if _QUOTE_STARTS.match(line) or (has_said_something and _SIGNATURE_STARTS.match(line)):
            ended = True
        elif line.lstrip().startswith(">"):
            rest.append(line.lstrip("> "))
            ended = ended and has_said_something  # A reply may be written below the quotation.
        else:
            ended = ended and not re.match(r"\s*p\.? ?s\b", line, re.IGNORECASE)
            (rest if ended else own).append(line)
    return "\n".join(own).strip(), "\n".join(rest).strip()
