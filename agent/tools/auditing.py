"""Server middleware: it sees every call, also those that never reach a tool."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from asgiref.sync import sync_to_async
from django.utils import timezone
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.types import CallToolResult, TextContent

from agent.tools.scope import Scope, scope_if_any, scoped
from billing import audit
from billing.errors import RefusedError
from billing.text import shortened

AUDIT_ID_KEY = "billsleuth/audit_id"
REFUSAL_KEY = "billsleuth/refusal"
MAX_LOGGED_CHARACTERS = 2000

_USE_OWED = "Call check_account, and draft only what it lists under `owed`."
_NEXT_STEPS = {
    "other_customer": "Call again with that customer's id.",
    "unknown_invoice": "Call list_invoices for the ids that can be used.",
    "unknown_id": "Check the id; it must be exactly as in the billing system.",
    "no_customer": "Call again with a customer_id.",
    "unknown_subscription": "Call get_customer for the subscription ids.",
    "unknown_region": "Leave the region out to use the customer's.",
    "unknown_plan": "Call list_plans for the ids that can be used.",
    "not_priceable": "Hand the question to a person.",
    "not_derivable": "Call get_invoice to see what was billed.",
    "nothing_owed": _USE_OWED,
    "not_the_proven_amount": _USE_OWED,
    "declined": "Do not try again; hand the case to a person.",
    "over_cap": "Do not try again; hand the case to a person.",
}


def worded(error: RefusedError) -> str:
    return f"[{error.code}] {error.message} {_NEXT_STEPS.get(error.code, '')}".rstrip()


def refusal(error: RefusedError, prefix: str = "") -> CallToolResult:
    """As text for a model or a person, and in `_meta` for a program."""
    advice = _NEXT_STEPS.get(error.code, "")
    return CallToolResult(
        content=[TextContent(type="text", text=prefix + worded(error))],
        is_error=True,
        _meta={REFUSAL_KEY: {"code": error.code, "reason": error.message, "advice": advice}},
    )


@dataclass(frozen=True)
class Session:
    """How calls from outside an investigation get their actor and, one by one, their scope."""

    actor: Callable[[], audit.Actor]
    scope_for: Callable[[Mapping[str, Any]], Scope]


@dataclass(frozen=True)
class Auditor:
    parameters: Mapping[str, list[str]]  # By tool.
    session: Session | None = None

    async def __call__(
        self, ctx: ServerRequestContext[Any, Any], call_next: CallNext
    ) -> HandlerResult:
        if ctx.method != "tools/call":
            return await call_next(ctx)
        params = ctx.params or {}
        name, arguments = str(params.get("name")), params.get("arguments") or {}
        started = perf_counter()
        with ExitStack() as stack:
            try:
                given = arguments if isinstance(arguments, Mapping) else {}
                self._require_known(name, given)
                if self.session:
                    stack.enter_context(scoped(await sync_to_async(self.session.scope_for)(given)))
                result = _as_mapping(await call_next(ctx))
            except RefusedError as error:
                result = _as_mapping(refusal(error))
            except Exception as error:
                await sync_to_async(self._record)(
                    name, arguments, f"Malformed call: {error}", started
                )
                raise
            failure = result["content"][0]["text"] if result.get("isError") else None
            audit_id = await sync_to_async(self._record)(name, arguments, failure, started)
        return {**result, "_meta": {**result.get("_meta", {}), AUDIT_ID_KEY: audit_id}}

    def _require_known(self, name: str, arguments: Mapping[str, Any]) -> None:
        if name not in self.parameters:
            tools = ", ".join(self.parameters)
            raise RefusedError(
                "unknown_tool", f"There is no {shortened(name)}. Use one of {tools}."
            )
        # The SDK would drop them silently, and the caller would trust a filter that never applied.
        if unknown := sorted(arguments.keys() - set(self.parameters[name])):
            raise RefusedError(
                "unknown_argument",
                f"{name} has no argument {shortened(unknown[0])}. "
                f"Call it with {', '.join(self.parameters[name])}.",
            )

    def _record(self, name: str, arguments: object, failure: str | None, started: float) -> int:
        timing = {"milliseconds": round((perf_counter() - started) * 1000)}
        scope = scope_if_any()
        actor = scope.actor if scope else self.session.actor() if self.session else audit.WORKER
        # A failed call may hold anything, such as a customer's words repeated by a model.
        text = {"tool": name, "arguments": arguments, "error": failure}
        return audit.record(
            "tool.failed" if failure else "tool.called",
            actor=actor,
            now=timezone.now(),
            subject=("tool", name if name in self.parameters else ""),
            customer_id=scope.customer.external_id if scope else "",
            dispute_id=scope.dispute_id if scope else "",
            investigation_id=scope.investigation_id if scope else None,
            data=timing if failure else {"arguments": arguments} | timing,
            text={k: str(v)[:MAX_LOGGED_CHARACTERS] for k, v in text.items()} if failure else None,
        ).pk


def _as_mapping(result: HandlerResult) -> dict[str, Any]:
    if isinstance(result, Mapping):
        return dict(result)
    return result.model_dump(by_alias=True, mode="json", exclude_none=True) if result else {}
