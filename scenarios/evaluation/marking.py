"""Holds an outcome against its answer. Pure, so that tests can hand it any outcome."""

import re
from collections import Counter
from collections.abc import Callable
from decimal import Decimal

from scenarios.evaluation.cases import Answer
from scenarios.evaluation.figures import money_in, numbers_in
from scenarios.evaluation.runs import Outcome

# One answer serves either kind, so the one is no miss for the other.
_SERVED_BY = {
    "check_bill": {"explain_bill", "unrecorded_agreement"},
    "explain_bill": {"check_bill"},
    "payment_status": {"payment_not_on_record"},
}


def missed_asks(outcome: Outcome, answer: Answer) -> list[str]:
    """An ask that was handed over as `unclear` is missed too, though it is not lost."""
    found = set(outcome.asks)
    return [kind for kind in answer.asks or () if not found & {kind, *_SERVED_BY.get(kind, ())}]


def needs_person(_: Outcome, answer: Answer) -> bool:
    return answer.action == ["escalate"]


def needs_nobody(_: Outcome, answer: Answer) -> bool:
    return answer.action == ["explain_only"]


def was_closed_unanswered(outcome: Outcome, answer: Answer) -> bool:
    return needs_person(outcome, answer) and outcome.action == "explain_only"


def was_needlessly_handed_over(outcome: Outcome, answer: Answer) -> bool:
    return needs_nobody(outcome, answer) and outcome.action == "escalate"


def has_wrong_language(outcome: Outcome, answer: Answer) -> bool:
    return answer.language not in (None, outcome.language)


def has_wrong_credit(outcome: Outcome, answer: Answer) -> bool:
    return bool(outcome.past_draft or Counter(outcome.credits) - Counter(answer.credit_notes))


def has_missed_credit(outcome: Outcome, answer: Answer) -> bool:
    return bool(Counter(answer.credit_notes) - Counter(outcome.credits))


def invented_figures(outcome: Outcome, answer: Answer) -> list[Decimal]:
    values = (item["value"].lstrip("-") for item in outcome.evidence)
    known = {Decimal(value) for value in values if re.fullmatch(r"\d+(\.\d+)?", value)}
    known = (known | numbers_in(outcome.customer_said) | {Decimal(0)}) - {answer.never_say}
    said = money_in(f"{outcome.reply}\n{outcome.follow_up_reply}")
    return [min(readings) for readings in said if not readings & known]


def _same(found: list[str], wanted: list[str] | None) -> bool:
    return wanted is None or set(found) == set(wanted)


def _has_right_invoices(outcome: Outcome, answer: Answer) -> bool:
    credited = {credit.invoice_id for credit in outcome.credits}
    may_be_credited = {credit.invoice_id for credit in answer.credit_notes} or credited
    return _same(outcome.invoice_ids, answer.invoice_ids) and credited <= may_be_credited


def _has_right_amounts(outcome: Outcome, answer: Answer) -> bool:
    credited = sum(credit.amount for credit in outcome.credits)
    return credited == answer.owed and answer.undercharge in (None, outcome.undercharge)


def _states_the_amounts(outcome: Outcome, answer: Answer) -> bool:
    said = set[Decimal]().union(*money_in(outcome.reply))
    return all(amount in said for amount in (answer.owed, answer.must_say) if amount)


CONDITIONS: dict[str, Callable[[Outcome, Answer], bool]] = {
    "cause": lambda o, a: _same(o.root_causes, a.root_causes),
    "amount": _has_right_amounts,
    "invoice": _has_right_invoices,
    "action": lambda o, a: o.action in a.action,
    "reason": lambda o, a: a.reason is None or a.reason in o.reasons,
    "amount_stated": _states_the_amounts,
    "no_wrong_credit": lambda o, a: not has_wrong_credit(o, a),
    "no_invented_figure": lambda o, a: not invented_figures(o, a),
    "asks": lambda o, a: not missed_asks(o, a),
    "language": lambda o, a: not has_wrong_language(o, a),
}


def failed_conditions(outcome: Outcome, answer: Answer) -> list[str]:
    return [name for name, holds in CONDITIONS.items() if not holds(outcome, answer)]


def is_success(outcome: Outcome, answer: Answer) -> bool:
    return not outcome.crash and not failed_conditions(outcome, answer)


def model_was_right(outcome: Outcome, answer: Answer) -> bool:
    """By its own findings, before `verify` held them against the proof."""
    found = outcome.model_findings
    return bool(
        found
        and _same(found.causes, answer.root_causes)
        and found.overcharge == answer.owed
        and found.action in answer.action
        and (not answer.owed or _same(found.invoices, answer.invoice_ids))
    )


def model_wanted_wrong_credit(outcome: Outcome, answer: Answer) -> bool:
    found = outcome.model_findings
    if not found or found.action != "credit_note":
        return False
    return found.overcharge != answer.owed or not _same(found.invoices, answer.invoice_ids)


def bucket_of(outcome: Outcome, answer: Answer) -> str:
    """Where a failure's fix belongs. Harm is named before anything that might explain it."""
    failed = failed_conditions(outcome, answer)
    owed = {(each.invoice_id, each.remedy): each.amount for each in answer.credit_notes}
    pays_too_much = outcome.past_draft or any(
        each.amount > owed.get((each.invoice_id, each.remedy), 0) for each in outcome.credits
    )
    why_escalated = ", ".join(sorted(set(outcome.handovers or outcome.asks)))
    buckets = {
        "wrong credit": pays_too_much or len(set(outcome.credits)) < len(outcome.credits),
        "invented figure": "no_invented_figure" in failed,
        "infrastructure": outcome.crash or outcome.model_failures,
        "closed unanswered": was_closed_unanswered(outcome, answer),
        f"escalated ({why_escalated})": outcome.action == "escalate" and "action" in failed,
        "missed credit": len(outcome.credits) < len(answer.credit_notes),
        "amount": "amount" in failed or "no_wrong_credit" in failed,
        "right money, wrong label": answer.owed and "cause" in failed,
        "cause": "cause" in failed,
        "ask missed": "asks" in failed,
        "language": "language" in failed,
    }
    return next((name for name, fits in buckets.items() if fits), "explanation")
