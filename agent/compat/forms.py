"""The released form for a model's reading. Today's form takes no amount from a model."""

from pydantic import BaseModel, Field

from agent.llm.forms import Money


class ReadComplaint(BaseModel):
    """Records what a customer's message is about."""

    is_billing: bool
    language: str = Field(pattern=r"^[a-z]{2}$")
    topics: list[str] = []
    claims: list[str] = []
    amount: Money | None = None
    month: str | None = Field(None, pattern=r"^20\d\d-(0[1-9]|1[0-2])$")
