"""The steps that every investigation takes. Each of them works without a model."""

from datetime import date
from zoneinfo import ZoneInfo

from agent import credits, evidence
from agent import write_up as writer
from agent.asks.lookup import Lookup
from agent.asks.reading import read
from agent.contract import Action, Examined, Handover, Letterhead, NoteState, Request
from agent.evidence import Evidence
from agent.grounding import Facts, without_unsupported
from agent.intake import AskKind, Reading
from agent.intake.claims import describe
from agent.intake.locate import Location
from agent.intake.locate import locate as locate_invoices
from agent.llm import cross_check, writing
from agent.state import Context, Listed, State, Update
from agent.tools import results
from agent.tools.calls import ToolFailedError, Tools
from agent.verdict import action_for, conclude, with_outcomes
from agent.write_up.note import model_paragraph
from agent.write_up.writer import amounts_in
from billing.diagnosis.causes import CAUSES
from billing.diagnosis.recomputation import Recomputation
from billing.diagnosis.remedies import REMEDIES, Purpose

# Refusals that a person must settle. Any other means that the books moved, and the run is repeated.
_FOR_A_PERSON = ("declined", "over_cap")


async def intake(state: State, context: Context) -> Update:
    request = state.request
    call = await context.tools.call(
        results.CustomerRecord, "get_customer", customer_id=request.customer_id
    )
    customer = call.result
    if request.is_notice:
        chosen = request.language or request.known_language
        return {
            "customer": customer,
            "reading": Reading(language=chosen or writer.language_in(customer.country)),
        }
    today = local_today(request, customer)
    reading = await read(
        request, today, context.model, is_first=True, always_ask_model=state.mode == "always"
    )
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


async def examine_invoice(
    tools: Tools, listed: Listed, *, as_billed: bool
) -> tuple[Examined, list[Evidence]]:
    call = await tools.call(Recomputation, "recompute_invoice", invoice_id=listed.summary.id)
    facts = evidence.from_listing(listed.summary, listed.audit_id)
    facts += evidence.from_recomputation(call)
    facts += evidence.billed_by_kind(call) if as_billed else []
    return Examined(summary=listed.summary, result=call.result), facts


async def examine(state: State, context: Context) -> Update:
    assert state.customer
    tools, reading, location = context.tools, state.reading, state.location
    account = await tools.call(
        results.AccountVerdicts, "check_account", customer_id=state.request.customer_id
    )
    facts, examined = evidence.from_account(account), {}
    wants_lines = any(ask.kind == AskKind.EXPLAIN_BILL for ask in reading.asks)
    for verdict in account.result.invoices:
        id_ = verdict.invoice_id
        is_asked = id_ in (*location.asked, *location.also_fitting)
        if verdict.causes or verdict.doubt or is_asked:
            examined[id_], its = await examine_invoice(
                tools, state.invoices[id_], as_billed=is_asked and wants_lines
            )
            facts += its

    today = local_today(state.request, state.customer)
    invoices = {id_: listed.summary for id_, listed in state.invoices.items()}
    lookup = Lookup(tools, state.customer, reading, today, invoices, location, examined)
    found = await lookup.find()
    claims = (describe(ask) for ask in found.asks if ask.kind == AskKind.UNRECORDED_AGREEMENT)
    return {
        "account": account.result,
        "examined": examined,
        "found": found,
        "unrecorded_claims": list(dict.fromkeys(claims)),
        "evidence": facts + lookup.evidence,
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
        found=state.found,
    )
    brief.letterhead = state.request.letterheads.get(brief.language, Letterhead())
    # A line, a rise or a payment that the reply accounts for is no unknown charge.
    quoted = {value for each in state.reading.amounts if each.is_money for value in each.readings}
    brief.unmatched_amount &= quoted.isdisjoint(amounts_in(state.evidence))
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
                drafts.append(_as_drafted(call.result, examined))
                facts += evidence.from_draft(call)

    if drafts:
        amounts = [each.amount for each in drafts]
        last = facts[-1]
        facts += evidence.of_total(
            amounts, last.source_tool, last.audit_id, state.request.customer_id
        )
    brief = with_outcomes(state.brief.model_copy(update={"handovers": handovers}))
    # A reviewer may have changed the amount of a draft that was open already.
    facts += credits.as_evidence(brief, drafts, state.request.customer_id, None)
    if action_for(brief, drafts) != Action.EXPLAIN_ONLY:
        brief.reasons = []
    return {"brief": brief, "drafts": drafts, "evidence": facts}


def _as_drafted(draft: results.DraftRecord, examined: Examined) -> NoteState:
    purpose = REMEDIES[draft.remedy].purpose
    return NoteState(
        **dict(draft),
        invoice_number=examined.summary.number,
        purpose=purpose,
        proven_amount=next(o.amount for o in examined.result.owed if o.remedy == draft.remedy),
        is_confirmed=not any(
            each.rests_on
            and CAUSES[each.cause].is_about_payment == (purpose == Purpose.SECOND_PAYMENT)
            for each in examined.result.causes
        ),
    )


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
