"""Cuts a message into sentences, and a sentence into clauses."""

import re

from agent.intake.lexicon import any_of

_WRAPPED_FROM = 55  # A shorter line was ended by its writer, not by a mail program.
_MOST_WORDS = 24

_SHORT_FORMS = "no nr mr mrs ms dr ca approx inv ref vs incl inkl bzw evtl ggf sr sra sig fr ok"
_MONTHS = "jan feb aug sep sept oct okt nov dec dez"
_NOT_SHORT = "".join(rf"(?<!\b{word})" for word in f"{_SHORT_FORMS} {_MONTHS} [a-z]".split())
# "3. September" is a German date.
_NOT_A_DAY = r"(?!(?<=\d)\. (?:jan|feb|mär|apr|mai|ju[nl]i|aug|sep|okt|nov|dez))"
_NO_FULL_STOP = r"(?<=\w) (?=(?-i:We|Please|Also|Wir|Ich|Bitte|Nous|Je|Merci)\b)"
_SENTENCE_END = any_of(r"[!?。;]++", rf"(?=\.){_NOT_SHORT}{_NOT_A_DAY}\.++(?!\S)", _NO_FULL_STOP)
_CLAUSE_END = any_of(
    r",(?!\d)|、|[.:] | [-–—]++ |[()—]",
    r" (?=(?:and|but|also|plus|then|so|or|otherwise|und|aber|außerdem|sowie|sonst|et|mais|puis|"
    r"sinon|y|pero|además|e|mas|ma|inoltre|en|maar|oraz|ale) )",
    r"(?=另外|并且|顺便|还有|但是|それと|ついでに)",
)
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]{1,2}|[^\W\d_]+")


def count_words(text: str) -> int:
    """Two characters count as a word where there are no spaces."""
    return len(_WORD.findall(text))


def sentences_in(text: str) -> list[str]:
    found = []
    for paragraph in _unwrapped(text):
        start = 0
        for end in [*(match.end() for match in _SENTENCE_END.finditer(paragraph)), len(paragraph)]:
            found.append(paragraph[start:end].strip(" -*•"))
            start = end
    return [sentence for sentence in found if any(map(str.isalnum, sentence))]


def _unwrapped(text: str) -> list[str]:
    paragraphs: list[list[str]] = []
    for line in text.splitlines():
        if paragraphs and len(paragraphs[-1][-1]) >= _WRAPPED_FROM and line[:1].isalnum():
            paragraphs[-1].append(line)
        else:
            paragraphs.append([line])
    return [" ".join(lines) for lines in paragraphs]


def clauses_in(sentence: str) -> list[str]:
    """None if it is all one clause. A run-on clause is cut, or it would bury an ask."""
    clauses = [
        " ".join(words[at : at + _MOST_WORDS])
        for clause in _CLAUSE_END.split(sentence)
        for words in [clause.split()]
        for at in range(0, max(len(words) - _MOST_WORDS // 2, 1), _MOST_WORDS // 2)
    ]
    telling = [clause for clause in clauses if count_words(clause) > 1]
    return telling if len(telling) > 1 else []
