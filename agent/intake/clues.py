from datetime import date
from decimal import Decimal
from enum import StrEnum

from pydantic import BaseModel


class Amount(BaseModel):
    readings: list[Decimal]
    is_money: bool  # It has a currency or cents. A bare number counts only if it matches exactly.


class When(BaseModel):
    """The days that a date, a month or "last week" stands for; `last` is inclusive."""

    first: date
    last: date
    second_reading: "When | None" = None  # 03/04 month first, or the same month a year earlier.


class AskKind(StrEnum):
    CHECK_BILL = "check_bill"
    EXPLAIN_BILL = "explain_bill"
    NEXT_BILL = "next_bill"
    PAYMENT_STATUS = "payment_status"
    UNRECORDED_AGREEMENT = "unrecorded_agreement"
    GOODWILL = "goodwill"
    SERVICE_CREDIT = "service_credit"
    PAYMENT_NOT_ON_RECORD = "payment_not_on_record"
    UNWANTED_SUBSCRIPTION = "unwanted_subscription"
    INVOICE_CHANGE = "invoice_change"
    ACCOUNT_CHANGE = "account_change"
    NOT_BILLING = "not_billing"
    UNCLEAR = "unclear"


# The books answer these. An agreement or a payment is answered only if they bear it out.
ANSWERABLE = frozenset(
    {AskKind.CHECK_BILL, AskKind.EXPLAIN_BILL, AskKind.NEXT_BILL, AskKind.PAYMENT_STATUS}
)


class Ask(BaseModel):
    """One thing that a message asks for or claims."""

    kind: AskKind
    detail: str = ""  # Such as "duplicate" for check_bill, or "seats" for an agreement.
    words: str = ""  # The customer's own.
    is_sure: bool = True  # Of its kind. A reply names only what the customer surely asked for.


class Claim(BaseModel):
    """Something that the customer says was agreed."""

    kind: str
    by_date: date | None = None
    seats: list[int] = []
    money: list[Amount] = []
    percents: list[Decimal] = []
    days: int | None = None  # How long it was to last, at the least.
    words: str = ""


class Reading(BaseModel):
    language: str = "en"
    language_is_a_guess: bool = False
    is_billing: bool = False
    asks: list[Ask] = []  # In the order written. None in a message that only says thanks.
    topics: list[str] = []
    claims: list[Claim] = []
    amounts: list[Amount] = []
    whens: list[When] = []
    references: list[str] = []  # Whatever follows a word such as "invoice".
    seats: int | None = None  # The last number of seats that it names.
    text: str = ""  # The customer's own words, without quoted mail and signature.
    quoted: "Reading | None" = None
