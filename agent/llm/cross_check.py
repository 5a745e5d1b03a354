"""Holds a model's findings against the proof. They can stop a draft, but never cause one."""

from collections.abc import Iterator
from decimal import Decimal

from agent.contract import Action, Brief, Handover, ModelView
from agent.evidence import total_of
from agent.llm.forms import SubmitFindings
from agent.verdict import NO_ERROR, NOT_BILLING
from billing.diagnosis.causes import MISSING_INVOICE

HELD_BACK = "model"


def proven_overcharge(brief: Brief) -> str:
    return total_of(owed.amount for each in brief.invoices.values() for owed in each.result.owed)


def with_model_view(
    brief: Brief, findings: SubmitFindings | None, why_none: str, *, must_agree: bool
) -> Brief:
    view = ModelView(
        findings=findings,
        objections=list(_objections(brief, findings)) if findings else [why_none],
        is_hypothesis=not must_agree,
    )
    brief = brief.model_copy(update={"model_view": view})
    if must_agree and view.objections:
        brief.handovers = [
            *brief.handovers,
            Handover(kind=HELD_BACK, reason=" ".join(view.objections)),
        ]
        brief.explanations = {}
    return brief


def _objections(brief: Brief, findings: SubmitFindings) -> Iterator[str]:
    owed = Decimal(proven_overcharge(brief))
    action = Action.ESCALATE if brief.handovers else Action.EXPLAIN_ONLY
    # A model is shown invoices, so it is not asked to notice one that was never issued.
    proven, found = (
        [name for name in causes if name != MISSING_INVOICE.name] or [NO_ERROR]
        for causes in (brief.root_causes, findings.causes)
    )
    names_invoices = proven not in ([NO_ERROR], [NOT_BILLING])
    differs = {
        "the causes": found != proven,
        "the invoices": names_invoices and set(findings.invoices) != set(brief.invoice_ids),
        "the amount": findings.overcharge != owed,
        "the action": findings.action != (Action.CREDIT_NOTE if owed else action),
    }
    if any(differs.values()):
        subjects = ", ".join(subject for subject, does in differs.items() if does)
        yield f"The model and the proof disagree on {subjects}."
