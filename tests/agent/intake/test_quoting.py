import pytest

from agent.intake.quoting import take_apart
from agent.intake.sentences import clauses_in, sentences_in

OWN = "Is the bill right?"


@pytest.mark.parametrize(
    "message",
    [
        f"<html><style>p {{color: red}}</style><p>{OWN}</p><blockquote>Old<br>mail</blockquote></html>",
        "<div>Is the <b>bill</b>&nbsp;right?</div><!-- x -->",
        f"{OWN}\n\nOn Mon, 5 Oct 2026 at 10:00, Billing <b@example.com>\nwrote:\nOld mail",
        f"{OWN}\n\nEl 5 oct 2026, Ana escribió:\nOld mail",
        f"{OWN}\n\nW dniu 5.10.2026 Ola napisała:\nOld mail",
        f"{OWN}\n\nVan: Billing\nVerzonden: maandag\nOld mail",
        f"{OWN}\n\n2026年10月5日(月) 10:00 Billing <b@example.com>:\nOld mail",
        f"On 5 Oct 2026, Billing wrote:\n> Old mail\n\n{OWN}",
        f"{OWN}\n\nOn Monday, Mia wrote:\n\n> Old mail",
        f"Am Montag schrieb Mia Roth:\n> Old mail\n\n{OWN}",
        f"{OWN}\n\nThanks\n\nAda van der Berg, Head of Finance",
        f"{OWN}\n\nCordiali saluti,\nLuca Bianchi",
        f"{OWN}\nSent from my phone",
        f"{OWN} This message is confidential. Delete it if it is not yours.",
        f"Subject: {OWN}",
        f"To: billing@example.com\nDate: Mon, 5 Oct 2026\n\n{OWN}",
    ],
)  # fmt: skip
def test_only_the_own_words_are_the_body(message):
    assert take_apart(message).body == OWN


@pytest.mark.parametrize(
    "text",
    [
        "Write to <ada@example.com> if 3 < 5.",
        "Thanks,\nbut the bill is wrong.",
        "From: the start it was wrong.",
        "To: please send invoices to ap@example.com",
        "Date: we cancelled on 3 March",
        "On 3 March your colleague wrote:\nyou get 20% off.",
    ],
)
def test_what_only_looks_like_markup_or_a_frame_stays(text):
    assert take_apart(text).body == text


@pytest.mark.parametrize(
    "text",
    [
        "Hi Maria,\n\nThank you!\n\nIs March paid? And the export is broken.",
        "Guten Tag Frau Roth,\nvielen Dank.\nDer Export geht nicht.",
        "Is the bill right?\nThanks\noh and we are leaving in May",
    ],
)
def test_thanks_before_the_end_is_no_sign_off(text):
    assert take_apart(text).body == text


def test_a_request_that_introduces_a_quotation_stays():
    own = "Please cancel our plan, as my colleague wrote:"
    assert take_apart(f"{own}\n> Old mail").body == own


def test_a_postscript_is_part_of_the_body():
    assert take_apart(f"{OWN}\nRegards\nAda\nPS: and May's?").body == f"{OWN}\nPS: and May's?"


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("Invoice no. 7 is 1,438.44. Why?", ["Invoice no. 7 is 1,438.44.", "Why?"]),
        ("Am 3. September kam sie. Warum?", ["Am 3. September kam sie.", "Warum?"]),
        ("账单不对。请取消", ["账单不对。", "请取消"]),
        (f"{'word ' * 12}do not\ncancel\nBye", [f"{'word ' * 12}do not cancel", "Bye"]),
    ],
)
def test_sentences(text, sentences):
    assert sentences_in(text) == sentences


def test_clauses():
    assert clauses_in("Explain the 1,200 and close it") == ["Explain the 1,200", "and close it"]
    assert clauses_in("Explain this bill") == []
