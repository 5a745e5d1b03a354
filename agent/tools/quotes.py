"""Tools that price what has not been billed yet. Their docstrings are what a client sees."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from typing import Annotated, NamedTuple

from pydantic import Field

from agent.tools import results
from agent.tools.scope import current_scope
from billing.diagnosis.expected_lines import charge_line, expected_lines
from billing.engine.cases import bill_alone
from billing.engine.charges import Charge
from billing.engine.contract import Contract, UnderivableError
from billing.engine.due import Due
from billing.engine.quotes import holds_on, next_invoice_day, whole_period
from billing.engine.records import Invoice, LineKind, Plan
from billing.engine.segments import FEE_ROLES
from billing.errors import RefusedError
from billing.money import amount_text, price_text, quantity_text
from billing.text import shortened

LAST_DAY = date(2999, 1, 1)


def list_plans(customer_id: str) -> results.Plans:
    """The plans that are sold in the customer's currency."""
    scope = current_scope()
    scope.require_customer(customer_id)
    plans = sorted(scope.account.catalogue.plans.values(), key=lambda p: (p.unit_price, p.id))
    return results.Plans(
        plans=[_plan_record(plan) for plan in plans if plan.currency == scope.customer.currency]
    )


def _plan_record(plan: Plan) -> results.PlanRecord:
    return results.PlanRecord(
        id=plan.id,
        name=plan.name,
        interval=plan.interval,
        interval_count=plan.interval_count,
        model=plan.model,
        meter=plan.meter,
        included=quantity_text(plan.included),
        minimum=amount_text(plan.minimum, plan.currency),
        package_size=quantity_text(plan.package_size) if plan.package_size else None,
        tiers=[
            results.TierRecord(
                valid_from=None if since == date.min else since,
                up_to=None if tier.up_to is None else quantity_text(tier.up_to),
                unit_price=price_text(tier.unit_price, plan.currency),
                flat_price=amount_text(tier.flat_price, plan.currency),
            )
            for since, tiers in plan.tiers
            for tier in tiers
        ],
    )


def preview_next_invoice(subscription_id: str, after_date: date) -> results.Quote:
    """The first invoice that is due after a day and not billed yet, if nothing changes."""
    with _next_invoice(subscription_id, after_date) as upcoming:
        charges = upcoming.due.charges_on(upcoming.day)
        quote = upcoming.quote([charge for charge in charges if charge.kind != LineKind.USAGE])
        currency = upcoming.due.contract.customer.currency
        quote.usage_so_far = [charge_line(c, currency) for c in charges if c.kind == LineKind.USAGE]
        was_billed = upcoming.latest and upcoming.latest.sum_of(LineKind.USAGE)
        quote.bills_usage = bool(quote.usage_so_far or (quote.lines and was_billed))
        return quote


def price_plan(
    subscription_id: str,
    plan_id: str,
    after_date: date,
    seats: Annotated[int, Field(ge=1, le=10**6)] | None = None,
) -> results.Quote:
    """One whole period on a plan, with the subscription's coupons and tax. It changes nothing.

    For a metered plan, `seats` is the usage.
    """
    if (plan := current_scope().account.catalogue.plans.get(plan_id)) is None:
        raise RefusedError("unknown_plan", f"There is no plan {shortened(plan_id)}.")
    with _next_invoice(subscription_id, after_date) as upcoming:
        return upcoming.quote([whole_period(upcoming.due, upcoming.day, plan, seats)])


class _Upcoming(NamedTuple):
    due: Due
    day: date
    latest: Invoice | None  # It lends its tax rates, where each invoice names its own.

    def quote(self, charges: Sequence[Charge]) -> results.Quote:
        contract = self.due.contract
        bill, currency = (
            bill_alone(self.due, self.day, charges, self.latest),
            contract.customer.currency,
        )
        has_fee = any(charge.role in FEE_ROLES for charge in charges)
        return results.Quote(
            subscription_id=contract.subscription.id,
            start_date=self.day,
            lines=list(expected_lines(bill, currency)),
            total=amount_text(bill.total, currency),
            no_fee_because=[] if has_fee else list(holds_on(contract, self.day)),
            doubt=self._doubt(),
        )

    def _doubt(self) -> str:
        if self.latest is None:
            return ""
        check = current_scope().account.checks[self.latest.id]
        if self.latest.caveat:
            return f"{self.latest.id} has a caveat: {self.latest.caveat}."
        if check.left_out and check.gap.difference:
            return f"{self.latest.id} was not billed as the records would have it."
        return ""


@contextmanager
def _next_invoice(subscription_id: str, after_date: date) -> Iterator[_Upcoming]:
    books = current_scope().account
    if (subscription := books.account.subscriptions.get(subscription_id)) is None:
        message = f"This customer has no subscription {shortened(subscription_id)}."
        raise RefusedError("unknown_subscription", message)
    checks = (check for check in books.checks.values() if check.is_sent)
    billed = [check.case for check in checks if check.case and subscription_id in check.case.dues]
    try:
        if billed:  # It has been read in the way that the invoices show.
            contract = billed[-1].dues[subscription_id].contract
        else:
            policy = books.catalogue.policies[subscription.policy]
            contract = Contract.of(books.catalogue, books.account.customer, subscription, policy)
        days = [day for case in billed for id_, day in case.holding.days if id_ == subscription_id]
        due, day = next_invoice_day(contract, max([min(after_date, LAST_DAY), *days]))
        yield _Upcoming(due, day, billed[-1].invoice if billed else None)
    except UnderivableError as error:
        raise RefusedError("not_priceable", f"It cannot be priced: {error}.") from error
