"""The language of a customer's own words."""

import re
from functools import cache
from typing import TYPE_CHECKING

from agent.intake.sentences import count_words

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

READ = ("en", "de", "fr", "es", "pt", "it", "nl", "pl", "ja", "zh")

_ENOUGH = 2000  # Characters.
_SHORT = 4  # Fewer words than this are no reason to leave a customer's known language.
_SURE = 0.6
# How much likelier than any other a language is, before the message is seen.
_ODDS = dict.fromkeys(READ, 8.0) | {"en": 24.0}
_KNOWN_ODDS = 4.0

_NOT_WORDS = re.compile(r"(?<![!-~])[!-~]*?[\d@/][!-~]*+|\b(?:USD|EUR|GBP|JPY|CHF)\b")
_KANA = re.compile("[\u3040-\u30ff]")
_HAN = re.compile("[\u4e00-\u9fff]")


@cache
def _detector() -> "LanguageIdentifier":
    # Imported late, so that the web server does not carry its model.
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    detector: LanguageIdentifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    return detector


def detect(text: str, known: str = "") -> str | None:
    """An ISO 639 code, or None if the text does not tell."""
    text = _NOT_WORDS.sub(" ", text[:_ENOUGH])
    words = count_words(text)
    kana, han = len(_KANA.findall(text)), len(_HAN.findall(text))
    # The script decides, unless it is only a name in a message of another language.
    spelt = count_words(_KANA.sub(" ", _HAN.sub(" ", text)))
    if kana + han > spelt:
        return "ja" if kana > han / 10 or (known == "ja" and words < _SHORT) else "zh"
    if not spelt or (known and words < _SHORT):
        return None
    ranked = _detector().rank(_KANA.sub(" ", _HAN.sub(" ", text)).lower())
    odds = {
        language: chance * _ODDS.get(language, 1) * (_KNOWN_ODDS if language == known else 1)
        for language, chance in ranked
        if len(language) == 2
    }
    best: str = max(odds, key=odds.__getitem__)
    rivals = [odds[language] for language in {*READ, best} if language in odds]
    return best if odds[best] >= _SURE * sum(rivals) else None
