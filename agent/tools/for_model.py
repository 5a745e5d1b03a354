"""The tools that a model gets: read-only, and with the diagnosis left out."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from mcp import Client
from mcp.server import MCPServer
from mcp.types import TextContent

from agent.llm.chat import ToolCall, ToolSpec, spec
from agent.tools import checks, quotes, statement
from agent.tools.client import connect
from agent.tools.scope import Scope, current_scope
from agent.tools.server import READ_TOOLS, build_server
from billing import audit
from billing.diagnosis import recomputation

MODEL = audit.Actor("model")
MAX_RESULT_CHARACTERS = 12_000


def recompute_invoice(invoice_id: str) -> recomputation.Comparison:
    """Bills an invoice again from what was agreed, and compares the two by line kind."""
    return recomputation.compare(current_scope().account.invoice(invoice_id))


@cache
def _server() -> MCPServer:
    diagnosing = (checks.check_account, checks.recompute_invoice)
    quoting = (quotes.list_plans, quotes.preview_next_invoice, quotes.price_plan)
    hidden = (*diagnosing, *quoting, statement.get_statement)
    return build_server(tools=[*(t for t in READ_TOOLS if t not in hidden), recompute_invoice])


@dataclass(frozen=True)
class ModelToolbox:
    scope: Scope

    async def specs(self) -> list[ToolSpec]:
        tools = await _server().list_tools()
        return [spec(tool.name, tool.description or "", tool.input_schema) for tool in tools]

    async def answer(self, calls: Sequence[ToolCall]) -> list[str]:
        scope = replace(self.scope, actor=MODEL)
        scope.account = self.scope.account  # The same state of the books that the proof saw.
        async with connect(_server(), scope) as tools:
            return await asyncio.gather(*(_answer(tools.client, call) for call in calls))


async def _answer(client: Client, call: ToolCall) -> str:
    result = await client.call_tool(call.name, call.arguments or {})
    text = " ".join(part.text for part in result.content if isinstance(part, TextContent))
    text = text if result.is_error else " ".join(text.split())
    if call.arguments is None and result.is_error:
        return f"The arguments were not a JSON object. {text}"
    if len(text) > MAX_RESULT_CHARACTERS:
        return f"{text[:MAX_RESULT_CHARACTERS]}… (cut short; ask for less at a time)"
    return text
