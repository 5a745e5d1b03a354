"""The MCP tools as other clients get them. Importing this loads the MCP SDK."""

from collections.abc import Sequence
from functools import cache, wraps
from typing import Any

from django.db import transaction
from django.utils import timezone
from mcp.server import MCPServer

from agent.tools.auditing import Session
from agent.tools.results import DraftRecord
from agent.tools.scope import Scope, current_scope, owner_of
from agent.tools.server import READ_TOOLS, WRITE_TOOL, Tool, build_server
from billing.audit import Actor
from billing.models import CreditNote, Customer
from investigations.disputes.filing import Complaint, file_dispute
from investigations.models import Dispute

STDIO = Actor("mcp:stdio")


@wraps(WRITE_TOOL)
@transaction.atomic
def _draft_with_dispute(**arguments: Any) -> DraftRecord:
    """A draft reaches finance only with findings, so one from outside gets a dispute of its own."""
    draft: DraftRecord = WRITE_TOOL(**arguments)
    scope = current_scope()
    note = CreditNote.objects.get(pk=CreditNote.pk_of(draft.id) or 0)
    if note.ready_at is None and not scope.customer.disputes.filter(status__in=Dispute.PENDING):
        complaint = Complaint(
            customer=scope.customer, message=f"{scope.actor.label} drafted {note}."
        )
        file_dispute(
            complaint=complaint, source=Dispute.Source.MCP, actor=scope.actor, now=timezone.now()
        )
    return draft


_TOOLS: Sequence[Tool] = (*READ_TOOLS, _draft_with_dispute)


def stdio_server(customer: Customer | None) -> MCPServer:
    """Without a customer, each call is scoped to the one whose record it names."""
    session = Session(lambda: STDIO, lambda given: Scope(customer or owner_of(given), STDIO))
    return build_server(session, _TOOLS)


@cache
def http_server() -> MCPServer:
    """The view sets each request's scope from its token."""
    return build_server(tools=_TOOLS, subscriptions=False)
