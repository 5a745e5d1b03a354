"""Turns the checked account and the located complaint into conclusions. No model has a say here."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

from agent import credits
from agent.contract import Action, Brief, Examined, Handover, NoteState
from agent.intake import Reading
from agent.intake.locate import Location
from agent.tools.results import AccountVerdicts
from billing.diagnosis.causes import MISSING_INVOICE
from billing.diagnosis.check import Verdict
from billing.diagnosis.reasons import REASONS
from billing.diagnosis.recomputation import Recomputation
from billing.engine.records import InvoiceStatus

MAX_REASONS = 3
NO_ERROR = "no_error"
NOT_BILLING = "not_billing"
_REPORTED_AS_ROOT_CAUSE = (Verdict.UNEXPLAINED, Verdict.UNVERIFIABLE, NOT_BILLING)


def conclude(
    *,
    currency: str,
    reading: Reading,
    location: Location,
    examined: Mapping[str, Examined],
    unrecorded_claims: Sequence[str],
    is_notice: bool,
    account: AccountVerdicts | None = None,
) -> Brief:
    results = {id_: each.result for id_, each in examined.items()}
    handovers = [
        handover
        for id_, result in results.items()
        for handover in _handovers(result, id_ in location.asked, unrecorded_claims)
    ]
    if account and Decimal(account.unapplied):
        handovers += _about_unapplied_money([results[id_] for id_ in location.asked], reading)
    if not is_notice and not any(result.owed for result in results.values()):
        if not reading.is_billing and not handovers:
            handovers.append(Handover(kind=NOT_BILLING, reason="The message is not about a bill."))
        elif reading.is_billing and not location.asked:
            reason = "The customer has no invoices on record."
            handovers.append(Handover(kind=Verdict.UNVERIFIABLE, reason=reason))

    verdicts = [h for h in handovers if h.kind in _REPORTED_AS_ROOT_CAUSE]
    causes = {cause.cause for result in results.values() for cause in result.causes}
    missing = account.missing if account else []
    causes |= {MISSING_INVOICE.name for _ in missing}
    concerned = {h.invoice_id for h in verdicts} | {id_ for id_, r in results.items() if r.causes}
    unsure = {handover.invoice_id for handover in handovers}
    covered = location.asked + [
        id_ for id_ in location.also_fitting if not any(_doubts_when_asked(results[id_]))
    ]
    explanations = {
        id_: _likeliest(results[id_], reading.topics)
        for id_ in covered
        if id_ not in unsure and not results[id_].causes
    }
    return Brief(
        language=reading.language,
        currency=currency,
        is_notice=is_notice,
        topics=reading.topics,
        asked=covered,
        unmatched_amount=location.unmatched_amount,
        invoices=dict(examined),
        explanations=explanations,
        root_causes=sorted(causes | {h.kind for h in verdicts}) or [NO_ERROR],
        reasons=_reasons(results, explanations),
        invoice_ids=sorted(concerned - {""} or location.asked),
        handovers=handovers,
        missing=missing,
        undercharge=account.undercharge if account else "0",
    )


def action_for(brief: Brief, drafts: Sequence[NoteState]) -> Action:
    """It holds after a decision too: a proven draft that was rejected was still the action."""
    if any(credits.counts(note.status) or not note.is_by_hand for note in drafts):
        return Action.CREDIT_NOTE
    return Action.ESCALATE if brief.handovers else Action.EXPLAIN_ONLY


def is_made_good(result: Recomputation) -> bool:
    overcharge = Decimal(result.difference or 0) - Decimal(result.netted or 0)
    return bool(result.causes) and not result.holds and 0 < overcharge <= Decimal(result.made_good)


def _about_unapplied_money(asked: Sequence[Recomputation], reading: Reading) -> Iterator[Handover]:
    """It may be the second payment, or the missing one, that the customer has in mind."""
    for result in asked:
        if "duplicate" in reading.topics or result.status == InvoiceStatus.OPEN:
            reason = "The customer has made a payment that is on no invoice."
            yield Handover(kind="unapplied_payment", invoice_id=result.invoice_id, reason=reason)


def _handovers(
    result: Recomputation, is_asked: bool, unrecorded_claims: Sequence[str]
) -> Iterator[Handover]:
    def handover(kind: str, reason: str) -> Handover:
        return Handover(kind=kind, invoice_id=result.invoice_id, reason=reason)

    doubts = list(_doubts_when_asked(result)) if is_asked else []
    if is_asked and unrecorded_claims:
        claim = f"The customer mentions {' and '.join(unrecorded_claims)} that is not on record."
        if result.owed:
            yield handover("claim", claim)
        else:
            doubts.append(claim)
    if result.doubt:
        obstacle = f"{result.obstacle[0].upper()}{result.obstacle[1:]}."
        yield handover(Verdict.UNVERIFIABLE if doubts else result.doubt, obstacle)
    for doubt in doubts:
        yield handover(Verdict.UNVERIFIABLE, doubt)
    for reason in result.holds:
        yield handover("may_have_gone_back", reason)
    if result.beyond_invoice:
        yield handover("beyond_invoice", "The overcharge is more than a credit note can return.")


def _doubts_when_asked(result: Recomputation) -> Iterator[str]:
    if result.left_out == Verdict.BEFORE_CHECK_DATE:
        yield "It differs, but was issued before the check-from date."
    elif result.status == InvoiceStatus.DRAFT:
        yield "It is a draft, which the customer should not have been sent."
    elif result.causes or result.left_out or result.miscalculated:
        return
    elif result.caveat and not result.doubt:
        yield f"It recomputes, but the books hold a caveat: {result.caveat}."
    elif result.has_carried_lines:
        yield "It has usage or adjustment lines, which cannot be derived from the records."


def _likeliest(result: Recomputation, topics: Sequence[str]) -> list[str]:
    observed = [REASONS[name] for name in REASONS if name in result.observations]
    observed.sort(key=lambda reason: not set(reason.answers) & set(topics))
    reported = [reason for reason in observed if reason.reported][:MAX_REASONS]
    return [reason.name for reason in observed if reason in reported or not reason.reported]


def _reasons(results: Mapping[str, Recomputation], explanations: dict[str, list[str]]) -> list[str]:
    names = ["already_resolved"] if any(map(is_made_good, results.values())) else []
    names += [name for each in explanations.values() for name in each if REASONS[name].reported]
    return list(dict.fromkeys(names))[:MAX_REASONS]
