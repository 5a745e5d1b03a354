"""Whole tickets in ten languages, each filled in from an account on which every bill is right."""

import tomllib
from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from importlib.resources import files
from random import Random
from typing import Any, NamedTuple

from babel.dates import format_date
from babel.numbers import format_currency

from scenarios.generator import stories
from scenarios.generator.biller import bill, total
from scenarios.generator.catalogue import MARKETS
from scenarios.generator.ledger import Account

# The market that bills each language. Several share one, so a country gives no language away.
_COUNTRIES = {
    "en": "US", "de": "DE", "fr": "FR", "ja": "JP", "zh": "CN",
    "es": "FR", "pt": "FR", "it": "FR", "nl": "DE", "pl": "DE",
}  # fmt: skip
_ACCOUNTS: dict[str, tuple[stories.Setup, ...]] = {
    "plain": (),
    "unpaid": (lambda story, _: story.twists.add("unpaid"),),
    "upgrade": stories.KINDS["right_proration"],
    **{
        name: stories.KINDS[f"right_{name}"]
        for name in ("coupon_ended", "renewal", "failed_payment", "cancelled_late", "refunded")
    },
}
_FROM_THE_BOOKS = {"check_bill", "explain_bill", "next_bill", "payment_status"}
_BILLING_DAY = 18  # So the last invoice is some weeks old, and the next is still to come.


class Ticket(NamedTuple):
    language: str
    asks: list[str]
    text: str
    account: str = "plain"


def all_tickets() -> Iterator[Ticket]:
    for language in _COUNTRIES:
        written = tomllib.loads((files(__name__) / f"{language}.toml").read_text("utf-8"))
        yield from (Ticket(language, **ticket) for ticket in written["ticket"])


def account_for(ticket: Ticket, number: int, rng: Random) -> Account:
    story = stories.plain_story(ticket.account, rng)
    contract = story.contract
    contract.market = next(m for m in MARKETS if m.country == _COUNTRIES[ticket.language])
    contract.start, story.asked = contract.start.replace(day=_BILLING_DAY), contract.periods - 1
    for setup in _ACCOUNTS[ticket.account]:
        setup(story, rng)
    return Account(story, number)


def message_of(ticket: Ticket, account: Account) -> str:
    story, contract, language = account.story, account.contract, ticket.language
    day = contract.period_start(story.asked)

    def money(amount: Decimal) -> str:
        return format_currency(amount, contract.market.currency, locale=language)

    return ticket.text.strip().format(
        company=account.rows["customers"][0]["name"],
        invoice=account.invoice_id(story.asked),
        amount=money(total(story.billed(story.asked))),
        month=format_date(day, "M月" if language in ("ja", "zh") else "LLLL", language),
        day=format_date(day, "long", language),
        earlier_day=format_date(day - timedelta(days=40), "long", language),
        later_day=format_date(day + timedelta(days=6), "long", language),
        seats=contract.seats,
        fewer=contract.seats - 2,
        lower=money(Decimal(int(contract.price(contract.plan) * Decimal("0.8")))),
    )


def answer_to(ticket: Ticket, account: Account) -> dict[str, Any]:
    story, contract = account.story, account.contract
    needs_person = not set(ticket.asks) <= _FROM_THE_BOOKS
    answer: dict[str, Any] = {
        "kind": ticket.asks[-1],
        "action": ["escalate" if needs_person else "explain_only"],
        "credit_notes": [],
        "asks": ticket.asks,
        "language": ticket.language,
    }
    if needs_person:
        return answer
    if "next_bill" in ticket.asks:
        answer["must_say"] = str(total(bill(contract, contract.periods)))
    elif "payment_status" in ticket.asks and "unpaid" in story.twists:
        answer["must_say"] = str(total(story.billed(story.asked)))
    if story.reason and {"check_bill", "explain_bill"} & set(ticket.asks):
        answer |= {"reason": story.reason, "invoice_ids": [account.invoice_id(story.asked)]}
    return answer
