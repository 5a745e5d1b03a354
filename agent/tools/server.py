import inspect
from collections.abc import Awaitable, Callable, Sequence
from functools import cache, wraps
from importlib.metadata import version
from typing import Any

from asgiref.sync import sync_to_async
from mcp.server import MCPServer
from mcp.types import ToolAnnotations

from agent.tools import checks, quotes, records, statement
from agent.tools.auditing import Auditor, Session, refusal
from billing.errors import RefusedError

Tool = Callable[..., Any]

READ_TOOLS: Sequence[Tool] = (
    records.get_customer,
    records.list_invoices,
    records.get_invoice,
    records.list_payments,
    statement.get_statement,
    records.get_subscription_timeline,
    records.get_tax_rate,
    checks.recompute_invoice,
    checks.explain_proration,
    checks.explain_usage,
    checks.check_account,
    quotes.list_plans,
    quotes.preview_next_invoice,
    quotes.price_plan,
)
WRITE_TOOL: Tool = checks.draft_credit_note


def build_server(
    session: Session | None = None,
    tools: Sequence[Tool] = (*READ_TOOLS, WRITE_TOOL),
    **options: Any,
) -> MCPServer:
    parameters = {tool.__name__: list(inspect.signature(tool).parameters) for tool in tools}
    server = MCPServer(
        "billsleuth",
        version=version("billsleuth"),
        instructions="Checks one customer's subscription invoices. Start with check_account.",
        log_level=None,
        middleware=[Auditor(parameters, session)],
        **options,
    )
    for tool in tools:
        annotations = ToolAnnotations(
            read_only_hint=tool.__name__ != WRITE_TOOL.__name__,
            idempotent_hint=True,
            destructive_hint=False,
            open_world_hint=False,
        )
        server.add_tool(_on_django_thread(tool), annotations=annotations)
    return server


@cache
def investigation_server() -> MCPServer:
    return build_server()


def _on_django_thread(tool: Tool) -> Callable[..., Awaitable[Any]]:
    """The SDK would run a plain function on a new thread, and leak a connection a call."""

    @wraps(tool)
    async def call(**arguments: Any) -> Any:
        try:
            return await sync_to_async(tool, thread_sensitive=True)(**arguments)
        except RefusedError as error:
            return refusal(error, prefix=f"Error executing tool {tool.__name__}: ")

    return call
