from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from asgiref.sync import async_to_sync
from mcp import Client
from mcp.server import MCPServer
from mcp.types import CallToolResult, TextContent

from agent.tools.auditing import AUDIT_ID_KEY, REFUSAL_KEY
from agent.tools.calls import Called, T, ToolFailedError
from agent.tools.scope import Scope, scoped
from agent.tools.server import investigation_server

R = TypeVar("R")


class ToolClient:
    def __init__(self, client: Client) -> None:
        self.client = client

    async def call(self, result_type: type[T], tool: str, **arguments: Any) -> Called[T]:
        result = await self.client.call_tool(tool, arguments)
        if result.is_error:
            raise failure_of(result)
        audit_id = (result.meta or {})[AUDIT_ID_KEY]
        return Called(tool, audit_id, result_type.model_validate(result.structured_content))


def failure_of(result: CallToolResult) -> ToolFailedError:
    if refusal := (result.meta or {}).get(REFUSAL_KEY):
        return ToolFailedError(refusal["code"], refusal["reason"], refusal["advice"])
    text = " ".join(part.text for part in result.content if isinstance(part, TextContent))
    return ToolFailedError("failed", text)


@asynccontextmanager
async def connect(server: MCPServer, scope: Scope) -> AsyncIterator[ToolClient]:
    """One session for a whole run. Results are validated by pydantic, so not by schema as well."""
    with scoped(scope):
        async with Client(server, validate_tool_results=False) as client:
            yield ToolClient(client)


def with_tools(scope: Scope, work: Callable[[ToolClient], Awaitable[R]]) -> R:
    """Runs on this thread's database connection, tools included."""

    async def run() -> R:
        async with connect(investigation_server(), scope) as tools:
            return await work(tools)

    try:
        return async_to_sync(run)()
    except ExceptionGroup as group:
        raise _first_error(group) from None


def _first_error(error: Exception) -> Exception:
    """The MCP client's task groups wrap whatever passes through them."""
    return _first_error(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error
