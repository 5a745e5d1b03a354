"""What the graph knows of a model. It imports neither Django nor a client library."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from pydantic import BaseModel, ValidationError

T = TypeVar("T", bound=BaseModel)
Message = dict[str, Any]  # In OpenAI's chat format.
ToolSpec = dict[str, Any]


class ModelUnavailableError(Exception):
    """No usable answer: an outage, a spent budget or an open breaker."""


class ModelNeededError(Exception):
    """This worker must not wait for a model, so the job moves to the model's queue."""


class ToolCall(BaseModel):
    id: str
    name: str
    arguments: dict[str, Any] | None  # None where they were not a JSON object.
    to_send_back: dict[str, Any] = {}


class Turn(BaseModel):
    text: str = ""
    calls: list[ToolCall] = []
    to_send_back: dict[str, Any] = {}  # Some vendors refuse a later turn without their reasoning.
    is_trusted: bool = False  # The company lets this model's reading clear a doubt.

    def as_message(self) -> Message:
        calls = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments or {})},
                **call.to_send_back,
            }
            for call in self.calls
        ]
        return {"role": "assistant", "content": self.text, **self.to_send_back} | (
            {"tool_calls": calls} if calls else {}
        )


class Model(Protocol):
    async def ask(
        self,
        purpose: str,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec] = (),
        *,
        must_call: bool = False,
    ) -> Turn:
        """One tool that must be called is a form to fill in. Read it with `filled_in`."""


@dataclass(frozen=True)
class ModelElsewhere:
    """Stands in on the queue of plain disputes."""

    async def ask(self, purpose: str, *args: Any, **options: Any) -> Turn:
        raise ModelNeededError(purpose)


def spec(name: str, description: str, parameters: dict[str, Any]) -> ToolSpec:
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


def spec_of(form: type[BaseModel]) -> ToolSpec:
    schema = form.model_json_schema()
    return spec(schema.pop("title"), schema.pop("description"), schema)


def complaints(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())


def filled_in(form: type[T], turn: Turn) -> T | None:
    """A form comes back as JSON in the text, or as a call where the server takes no schema."""
    candidates = [json.dumps(call.arguments) for call in turn.calls if call.name == form.__name__]
    for candidate in candidates or [turn.text[turn.text.find("{") : turn.text.rfind("}") + 1]]:
        try:
            return form.model_validate_json(candidate)
        except ValidationError:
            continue
    return None
