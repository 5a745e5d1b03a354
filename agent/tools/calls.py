"""What the graph knows of a tool call. It imports nothing of the server."""

from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from pydantic import BaseModel

T = TypeVar("T", bound=BaseModel)


class ToolFailedError(Exception):
    def __init__(self, code: str, message: str, advice: str = "") -> None:
        self.code = code
        self.reason = message
        self.message = f"{message} {advice}".rstrip()
        super().__init__(self.message)


@dataclass(frozen=True)
class Called(Generic[T]):
    tool: str
    audit_id: int
    result: T


class Tools(Protocol):
    async def call(self, result_type: type[T], tool: str, **arguments: Any) -> Called[T]: ...
