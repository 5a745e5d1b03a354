"""The steps that every investigation takes. Each of them works without a model."""

from datetime import date
from zoneinfo import ZoneInfo

from agent import evidence
from agent import write_up as writer
from agent.contract import Action, Examined, Handover, NoteState, Request
from agent.grounding import Facts, without_unsupported
from agent.intake import Reading, read_message
from agent.intake.claims import not_on_record
from agent.intake.locate import Location
from agent.intake.locate import locate as locate_invoices
from agent.llm import cross_check, writing
from agent.llm.reading import is_understood, read_with
from agent.state import Context, Listed, State, Update
from agent.tools import results
from agent.tools.calls import ToolFailedError, Tools
from agent.verdict import action_for, conclude
from agent.write_up.note import model_paragraph
from billing.diagnosis.recomputation import Recomputation

# Refusals that a person must settle. Any other means that the books moved, and the run is repeated.
_FOR_A_PERSON = ("declined", "over_cap")


async def intake(state: State, context: Context) -> Update:
    request = state.request
    call = await context.tools.call(
        results.CustomerRecord, "get_customer", customer_id=request.customer_id
    )
    customer = call.result
    if request.is_notice:
        reading = Reading(language=writer.language_in(customer.country))
    else:
        today = local_today(request, customer)
        reading = read_message(request.message, today)
        if context.model and (state.mode == "always" or not is_understood(reading)):
            reading = await read_with(context.model, request.message, reading, today)
    return {"customer": customer, "reading": reading}


def local_today(request: Request, customer: results.CustomerRecord) -> date:
    return request.received_at.astimezone(ZoneInfo(customer.tax_history[-1].timezone)).date()


async def all_invoices(tools: Tools, customer_id: str) -> dict[str, Listed]:
    invoices: dict[str, Listed] = {}
    page: int | None = 1
    while page:
        call = await tools.call(
            results.InvoicePage, "list_invoices", customer_id=customer_id, page=page, page_size=200
        )
        invoices |= {i.id: Listed(summary=i, audit_id=call.audit_id) for i in call.result.invoices}
        page = call.result.next_page
    return invoices


async def locate(state: State, context: Context) -> Update:
    request, reading = state.request, state.reading
    invoices = await all_invoices(context.tools, request.customer_id)
    summaries = [listed.summary for listed in invoices.values()]
    location = locate_invoices(reading, summaries, request.invoice_id)
    if location.clue in ("request", "number", "amount") and location.asked:
        reading = reading.model_copy(update={"is_billing": True})
    if request.is_notice or not reading.is_billing:
        location = Location()
    return {"invoices": invoices, "location": location, "reading": reading}


async def examine(state: State, context: Context) -> Update:
    customer_id, location = state.request.customer_id, state.location
    account = await context.tools.call(
        results.AccountVerdicts, "check_account", customer_id=customer_id
    )
    facts, examined = evidence.from_account(account), {}
    for verdict in account.result.invoices:
        id_ = verdict.invoice_id
        if verdict.causes or verdict.doubt or id_ in (*location.asked, *location.also_fitting):
            call = await context.tools.call(Recomputation, "recompute_invoice", invoice_id=id_)
            listed = state.invoices[id_]
            examined[id_] = Examined(summary=listed.summary, result=call.result)
            facts += evidence.from_listing(listed.summary, listed.audit_id)
            facts += evidence.from_recomputation(call)

    unrecorded = []
    if state.reading.claims and location.asked:
        timelines = await context.tools.call(
            results.Timelines, "get_subscription_timeline", customer_id=customer_id
        )
        asked = state.invoices[location.asked[0]].summary
        unrecorded = not_on_record(state.reading.claims, timelines.result.subscriptions, asked)
        missing = [("claim", "Mentioned by the customer, not on record", c) for c in unrecorded]
        facts += evidence.sourced(timelines.tool, timelines.audit_id, asked.id, missing)
    return {
        "account": account.result,
        "examined": examined,
        "unrecorded_claims": unrecorded,
        "evidence": facts,
    }


async def verify(state: State, context: Context) -> Update:
    assert state.customer
    brief = conclude(
        currency=state.customer.currency,
        reading=state.reading,
        location=state.location,
        examined=state.examined,
        unrecorded_claims=state.unrecorded_claims,
        is_notice=state.request.is_notice,
        account=state.account,
    )
    if state.findings or state.no_findings_because:
        brief = cross_check.with_model_view(
            brief, state.findings, state.no_findings_because, must_agree=state.mode == "always"
        )
    return {"brief": brief}


async def draft(state: State, context: Context) -> Update:
    assert state.brief
    drafts, facts, handovers = [], [], list(state.brief.handovers)
    is_held_back = any(each.kind == cross_check.HELD_BACK for each in handovers)
    for id_, examined in state.brief.invoices.items():
        for owed in () if is_held_back else examined.result.owed:
            try:
                call = await context.tools.call(
                    results.DraftRecord, "draft_credit_note", invoice_id=id_, **dict(owed)
                )
            except ToolFailedError as error:
                if error.code not in _FOR_A_PERSON:
                    raise
                handovers.append(Handover(kind=error.code, invoice_id=id_, reason=error.reason))
            else:
                drafts.append(
                    NoteState(**dict(call.result), invoice_number=examined.summary.number)
                )
                facts += evidence.from_draft(call)

    if drafts:
        amounts = [each.amount for each in drafts]
        last = facts[-1]
        facts += evidence.of_total(
            amounts, last.source_tool, last.audit_id, state.request.customer_id
        )
    brief = state.brief.model_copy(update={"handovers": handovers})
    if action_for(brief, drafts) != Action.EXPLAIN_ONLY:
        brief.reasons = []
    return {"brief": brief, "drafts": drafts, "evidence": facts}


async def write_up(state: State, context: Context) -> Update:
    assert state.brief
    brief, view = state.brief, state.brief.model_view
    reply = writer.customer_reply(brief, state.drafts, state.evidence)
    note = [writer.internal_note(brief, state.drafts, state.evidence)]
    facts = Facts(brief, state.drafts, state.evidence, reply, state.request.message, brief.language)
    update: Update = {"customer_reply": reply}

    has_passed = bool(view and not view.is_hypothesis and not view.objections)
    if context.model and (has_passed or brief.language not in writer.LANGUAGES):
        written = await writing.reword(context.model, facts, note=note[0] if has_passed else "")
        if written.text:
            update = {"customer_reply": written.text.reply, "template_reply": reply}
            note[:0] = [f"The model's summary: {written.text.internal_note}"] * has_passed
        else:
            note.append(f"The reply is the template's. {written.why_not}")
    if view and not has_passed:
        note.append(without_unsupported(model_paragraph(view), facts))
    return update | {"internal_note": "\n\n".join(note)}
