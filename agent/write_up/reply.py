"""The customer's reply: verdict and amount, then the cause with its arithmetic, then what is next.

Nothing is promised before approval, an undercharge is never mentioned, and no figure from the
customer's message is repeated.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from agent.contract import Brief, Examined, NoteState
from agent.evidence import Evidence, total_of
from agent.verdict import NOT_BILLING, is_made_good
from agent.write_up.breakdown import breakdown
from agent.write_up.voice import Voice
from billing.diagnosis.causes import CAUSES, DUPLICATE_CHARGE
from billing.diagnosis.check import Verdict
from billing.diagnosis.reasons import REASONS
from billing.diagnosis.recomputation import ProvenCause
from billing.diagnosis.remedies import REMEDIES
from billing.sentences import translatable as _

_LEFT_OUT = {
    Verdict.VOID: _("Invoice {invoice} was withdrawn and no longer counts."),
    Verdict.REPLACED: _("Invoice {invoice} was withdrawn and no longer counts."),
    Verdict.ACCEPTED: _(
        "Our finance team has reviewed invoice {invoice}, and it stands as billed."
    ),
}
_SHOULD_HAVE_BEEN = _(
    "Invoice {invoice} of {issue_date} came to {billed_amount}. It should have been "
    "{expected_amount}, which is {difference_amount} less."
)
_CAME_TO = _("Invoice {invoice} of {issue_date} came to {billed_amount}, for a whole period.")
_PAID_TWICE = _("Invoice {invoice} of {issue_date} was paid more than once.")
_TOOK_TOO_MUCH = _("We took too much for invoice {invoice} of {issue_date}.")
_SAME_CAUSE = _("The cause is the same.")
_ONLY_MOVED = _(
    "Of that difference, {netted_amount} was left off another invoice for the same reason, so you "
    "have not paid it twice."
)


def customer_reply(brief: Brief, notes: Sequence[NoteState], evidence: Sequence[Evidence]) -> str:
    voice = Voice(brief.language, brief.currency, evidence)
    return letter(voice, list(_Reply(voice, brief, notes).paragraphs()))


def closing_reply(brief: Brief, notes: Sequence[NoteState], evidence: Sequence[Evidence]) -> str:
    """What a person who closes the dispute starts from. It promises no further letter."""
    return customer_reply(brief.model_copy(update={"is_closed": True}), notes, evidence)


def letter(voice: Voice, paragraphs: Sequence[str]) -> str:
    greeting, closing = voice.say(_("Hello,")), voice.say(_("Kind regards,\nThe billing team"))
    return "\n\n".join([greeting, *filter(None, paragraphs), closing])


_NOT_STANDING = {
    "rejected": _(
        "Our finance team has reviewed a possible correction of {note_amount} on invoice "
        "{invoice} and has not approved it."
    ),
    "reversed": _(
        "The credit of {note_amount} on invoice {invoice} ({number}) has been withdrawn."
    ),
}


def decision(voice: Voice, note: NoteState) -> str:
    sentence = _NOT_STANDING.get(note.status) or REMEDIES[note.remedy].issued
    return voice.say(
        sentence, note_amount=note.amount, invoice=note.invoice_number, number=note.number
    )


def under_review(voice: Voice, notes: Sequence[NoteState]) -> str:
    if len(notes) == 1:
        sentence = _(
            "A correction of {total_amount} is now with our finance team for review. It has not "
            "been approved yet; we will write again once they have decided."
        )
    else:
        sentence = _(
            "These corrections are now with our finance team for review. They have not been "
            "approved yet; we will write again once they have decided."
        )
    return voice.say(sentence, total_amount=total_of(note.amount for note in notes))


@dataclass(frozen=True)
class _Reply:
    voice: Voice
    brief: Brief
    notes: Sequence[NoteState]

    def paragraphs(self) -> Iterator[str]:
        say, brief = self.voice.say, self.brief
        pending = [note for note in self.notes if note.status == "draft"]
        decided = [note for note in self.notes if note.status != "draft"]
        standing = {n.invoice_id for n in self.notes if n.status in ("draft", "issued")}

        if not self.notes and any(h.kind == NOT_BILLING for h in brief.handovers):
            yield say(_("Thank you for your message. We have passed it on to our support team."))
            return
        yield self._headline()
        yield self.voice.join(decision(self.voice, note) for note in decided)

        told: set[str] = set()
        for id_, examined in brief.invoices.items():
            has_only_moved = id_ in brief.asked and Decimal(examined.result.netted or 0) > 0
            if id_ in standing or is_made_good(examined.result) or has_only_moved:
                yield from self._fault(examined, told)
        for id_ in brief.asked:
            yield from self._asked(id_)

        if pending:
            yield under_review(self.voice, pending)
        yield self._handed_over()
        if brief.unmatched_amount and not self.notes and not brief.handovers:
            yield say(
                _(
                    "None of your invoices is for exactly the amount that you mention. If you "
                    "meant another charge, please send us its date or invoice number."
                )
            )
        elif not pending and not brief.handovers:
            yield say(_("If anything is unclear, just reply to this message."))

    def _headline(self) -> str:
        say, brief = self.voice.say, self.brief
        if not self.notes:
            if brief.handovers:
                return "" if brief.is_notice else say(_("Thank you for your message."))
            if any(is_made_good(each.result) for each in brief.invoices.values()):
                return say(
                    _("There was an error in your billing, and it has already been put right.")
                )
            return say(_("We have checked your account, and you have not been overcharged."))

        total = total_of(note.amount for note in self.notes)
        if not all(map(self._is_as_proven, self.notes)):
            sentence = _(
                "We have reviewed a possible correction of {total_amount} to your account."
            )
        elif brief.is_notice:
            sentence = _(
                "In a routine check we found an error in our billing: we charged you "
                "{total_amount} too much. We are sorry."
            )
        else:
            sentence = _(
                "We have checked your account and found that we charged you {total_amount} too "
                "much. We are sorry."
            )
        return say(sentence, total_amount=total)

    def _is_as_proven(self, note: NoteState) -> bool:
        examined = self.brief.invoices.get(note.invoice_id)
        owed = [(o.remedy, o.amount) for o in examined.result.owed] if examined else []
        return note.status in ("draft", "issued") and (note.remedy, note.amount) in owed

    def _about(self, sentence: str, examined: Examined) -> str:
        result = examined.result
        return self.voice.say(
            sentence,
            invoice=examined.summary.number,
            issue_date=examined.summary.issue_date,
            billed_amount=result.billed_total,
            expected_amount=result.expected_total,
            difference_amount=result.difference,
            returned_amount=result.made_good,
            previous_amount=result.previous_total,
            netted_amount=result.netted,
        )

    def _fault(self, examined: Examined, told: set[str]) -> Iterator[str]:
        """A fault that lasted for months is explained and worked through once."""
        result = examined.result
        is_proven = bool(result.owed) or not (result.doubt or result.holds)
        is_overcharged = Decimal(result.difference or 0) > 0 and is_proven
        causes = [
            each
            for each in result.causes
            if Decimal(each.share) > 0 and (is_overcharged or CAUSES[each.cause].is_about_payment)
        ]
        if not causes:
            return
        is_overcharged &= not all(CAUSES[each.cause].is_about_payment for each in causes)
        closing = [line for line in result.expected_lines if line.is_uninvoiced]
        was_right_then = sum(Decimal(line.amount) for line in closing) == -Decimal(
            result.difference or 0
        )
        if not is_overcharged:
            is_twice = any(each.cause == DUPLICATE_CHARGE.name for each in causes)
            opening = _PAID_TWICE if is_twice else _TOOK_TOO_MUCH
        else:
            opening = _CAME_TO if was_right_then else _SHOULD_HAVE_BEEN

        new = [each for each in self._explanations(causes) if each not in told]
        told.update(new)
        sentences = [self._about(opening, examined), *(new or [self.voice.say(_SAME_CAUSE)])]
        if is_overcharged and Decimal(result.netted or 0) > 0:
            sentences.append(self._about(_ONLY_MOVED, examined))
        if is_overcharged and Decimal(result.made_good):
            already = _("{returned_amount} has already gone back to you on invoice {invoice}.")
            sentences.append(self._about(already, examined))
        yield self.voice.join(sentences)
        if is_overcharged and was_right_then:
            lines = breakdown(self.voice, closing, f"-{result.difference}")
            yield "\n".join([self.voice.say(_("That credit is made up as follows:")), *lines])
        elif is_overcharged and new and result.expected_lines:
            yield self._worked(_("The right amount is made up as follows:"), examined)

    def _explanations(self, causes: Sequence[ProvenCause]) -> list[str]:
        sentences = (
            self.voice.say(CAUSES[each.cause].wording(details).explanation, **details)
            for each in causes
            for details in (each.details, *each.further)
        )
        return list(dict.fromkeys(sentences))

    def _worked(self, heading: str, examined: Examined) -> str:
        result = examined.result
        lines = breakdown(self.voice, result.expected_lines, result.expected_total or "0")
        return "\n".join([self.voice.say(heading), *lines])

    def _asked(self, id_: str) -> Iterator[str]:
        examined, brief = self.brief.invoices[id_], self.brief
        result = examined.result
        if id_ not in brief.explanations:
            is_undercharged = result.causes and Decimal(result.difference or 0) < 0
            if is_undercharged and not any(h.invoice_id == id_ for h in brief.handovers):
                yield self._about(
                    _("Invoice {invoice} of {issue_date} is no higher than what was agreed."),
                    examined,
                )
            return
        if result.left_out:
            yield self._about(_LEFT_OUT[Verdict(result.left_out)], examined)
            return

        sentences = [
            self._about(
                _("Invoice {invoice} of {issue_date} for {billed_amount} is correct."), examined
            )
        ]
        if "duplicate" in brief.topics and not Decimal(result.overpaid):
            sentences.append(self.voice.say(_("We have kept no more than its total.")))
        for name in brief.explanations[id_]:
            details = result.observations[name]
            sentences.append(self.voice.say(REASONS[name].sentence(details), **details))
        if result.previous_total not in (None, result.billed_total):
            sentences.append(
                self._about(_("The invoice before it came to {previous_amount}."), examined)
            )
        yield self.voice.join(sentences)
        if not self.notes and result.expected_lines:
            yield self._worked(_("It is made up as follows:"), examined)

    def _handed_over(self) -> str:
        if not self.brief.handovers or self.brief.is_closed:
            return ""
        ids = dict.fromkeys(h.invoice_id for h in self.brief.handovers if h.invoice_id)
        if not ids:
            return self.voice.say(_("A colleague is looking into it and will write to you."))
        return self.voice.say(
            _("A colleague is taking a closer look at {invoices} and will write to you."),
            invoices=", ".join(self.brief.invoices[id_].summary.number for id_ in ids),
        )
