from datetime import datetime
from decimal import Decimal

from babel import Locale
from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.timesince import timesince

from billing.diagnosis.causes import label_of
from billing.diagnosis.remedies import REDUCE_DUE
from billing.models import CreditNote
from billing.money import money_text
from billing.sentences import english_date
from investigations.web.parts.asks import ASK_LABELS, meaning_of

register = template.Library()
register.filter("money", money_text)
register.filter("cause", label_of)

_TONES = {
    "good": ("answered", "resolved", "issued", "right", "imported", "delivered", "paid"),
    "wait": ("awaiting_approval", "draft", "checked", "unverifiable", "handed_over"),
    "bad": ("escalated", "rejected", "reversed", "faulty", "unexplained", "failed"),
}


@register.filter
def ask(kind: str, detail: str = "") -> str:
    return ASK_LABELS.get(meaning_of(kind, detail), kind)


@register.filter
def language(code: str) -> str:
    return str(Locale("en").languages.get(code, code))


@register.filter
def figure(amount: Decimal | str) -> str:
    return f"{Decimal(amount):,f}".replace("-", "−")


@register.filter
def signed(amount: Decimal | str) -> str:
    return f"{Decimal(amount):+,f}".replace("-", "−") if Decimal(amount) else ""


@register.filter
def booked(amount: int, note: CreditNote) -> str:
    """One of a note's amounts. A reversal stores the figures that it undoes."""
    sign = -1 if note.reverses_id else 1
    return money_text(sign * amount, note.currency).replace("-", "−")


@register.filter
def settlement(note: CreditNote) -> str:
    """How far an issued note has got. A credit off the balance due pays nothing out."""
    done = "taken off the balance due" if note.remedy == REDUCE_DUE.name else "paid out"
    if note.settled_at:
        return f"{done.capitalize()} on {english_date(timezone.localdate(note.settled_at))}"
    return f"Approved, not {done} yet" if note.status == CreditNote.Status.ISSUED else ""


@register.filter
def badge(status: str) -> SafeString:
    tone = next((tone for tone, statuses in _TONES.items() if status in statuses), "plain")
    return format_html(
        '<span class="bs-badge bs-{}">{}</span>', tone, status.replace("_", " ").capitalize()
    )


@register.filter
def age(moment: datetime) -> str:
    since = timesince(moment, depth=1)
    return "just now" if since.startswith("0") else since
