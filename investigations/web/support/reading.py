"""The form in which support corrects how a message was read."""

from collections.abc import Sequence
from typing import Any

from babel import Locale
from django import forms

from agent.intake import Ask
from agent.write_up import LANGUAGES
from billing.models import Invoice
from billing.text import folded
from investigations.disputes.filing import MAX_MESSAGE_LENGTH
from investigations.disputes.outcome import stored_brief
from investigations.models import Dispute
from investigations.web.parts.asks import MEANINGS, meaning_of
from investigations.web.support.forms import InvoiceChoice


class _Words(forms.CharField):
    def has_changed(self, initial: str | None, data: str | None) -> bool:
        """A browser rewrites line breaks, which is no correction."""
        return (initial or "").split() != (data or "").split()


class AskForm(forms.Form):
    words = _Words(
        label="The customer's words",
        required=False,
        max_length=MAX_MESSAGE_LENGTH,
        widget=forms.Textarea({"rows": 2}),
    )
    meaning = forms.ChoiceField(
        label="What they mean",
        required=False,
        choices={"": "Nothing is asked"} | MEANINGS,
    )

    def __init__(self, *args: Any, quotable: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.quotable = quotable

    def clean(self) -> None:
        words = self.cleaned_data.get("words", "")
        if not self.cleaned_data.get("meaning"):
            if words and not self.initial:
                self.add_error("meaning", "Choose what these words mean.")
        elif folded(words) not in self.quotable:
            self.add_error("words", "Copy the words from the message, or leave this empty.")

    def ask(self) -> Ask | None:
        if not (meaning := self.cleaned_data.get("meaning")):
            return None
        kind, _, detail = meaning.partition(".")
        return Ask(kind=kind, detail=detail, words=self.cleaned_data["words"])


_AskRows = forms.formset_factory(AskForm, extra=2)


class ReadingForm(forms.Form):
    invoice = InvoiceChoice(
        Invoice.objects.none(),
        required=False,
        empty_label="Work it out from the message",
        help_text="The whole account is checked either way.",
    )
    language = forms.ChoiceField(label="Language of the reply", required=False)

    def __init__(self, data: Any, *, dispute: Dispute) -> None:
        brief = stored_brief(dispute)
        super().__init__(
            data, initial={"invoice": dispute.asked_invoice_id, "language": brief.language}
        )
        invoice: Any = self.fields["invoice"]
        invoice.queryset = dispute.customer.invoices.order_by("-issued_at")
        if dispute.asked_invoice_id:
            invoice.empty_label = None
        language: Any = self.fields["language"]
        language.choices = _languages(brief.language)
        # What was read may be quoted again, even where the reader has tidied it.
        quotable = folded(" ".join([dispute.message, *(ask.words for ask in brief.asks)]))
        self.asks = _AskRows(
            data,
            prefix="ask",
            initial=[
                {"words": ask.words, "meaning": meaning_of(ask.kind, ask.detail)}
                for ask in brief.asks
            ],
            form_kwargs={"quotable": quotable},
        )

    def is_valid(self) -> bool:
        return super().is_valid() and self.asks.is_valid()

    def changes(self) -> dict[str, Any]:
        """The arguments for `correct_reading`. What was left alone is worked out again."""
        changes = {name: self.cleaned_data[name] for name in self.changed_data}
        if self.asks.has_changed():
            changes["asks"] = [ask for row in self.asks if (ask := row.ask())]
        return changes


def _languages(current: str) -> Sequence[tuple[str, str]]:
    names = Locale("en").languages
    codes = {*LANGUAGES, current}
    return sorted(((code, names.get(code, code)) for code in codes), key=lambda each: each[1])
