"""Why a right bill may have looked wrong, and what changed since the invoice before."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from billing.diagnosis.cause import WORDING
from billing.diagnosis.check import InvoiceCheck, Verdict
from billing.engine.charges import Charge
from billing.engine.contract import Step
from billing.engine.records import EventType, LineKind, PaymentStatus
from billing.engine.segments import FEE_ROLES, Role, Segment
from billing.money import Exact, percent_text, price_text, quantity_text
from billing.sentences import Details, translatable


class Setting(NamedTuple):
    """An invoice among the account's others."""

    check: InvoiceCheck
    previous: InvoiceCheck | None  # The last renewal before this one of the same items.
    others: Sequence[InvoiceCheck]

    def money(self, minor: Exact) -> str:
        return price_text(minor, self.check.invoice.currency)

    def charges(self, *roles: Role) -> list[Charge]:
        return _charges(self.check, *roles)

    def pairs(self, *roles: Role) -> Iterator[tuple[Charge, Charge]]:
        """Each item's charge on the invoice before, and on this one."""
        old = {charge.segment[:2]: charge for charge in _charges(self.previous, *roles)}
        return ((old[c.segment[:2]], c) for c in self.charges(*roles) if c.segment[:2] in old)

    def fees(self) -> tuple[Charge, Charge] | None:
        return next(self.pairs(Role.FEE), None)

    def steps(self, charge: Charge, *types: EventType) -> list[Step]:
        assert self.check.case
        contract = self.check.case.dues[charge.segment.subscription_id].contract
        return [step for step in contract.steps if step.event.type in types]

    def segment_before(self, charge: Charge) -> Segment | None:
        """The item's last regular charge before this one, whether or not it was invoiced."""
        assert self.check.case
        segments = self.check.case.dues[charge.segment.subscription_id].segments
        own = (s for s in segments if s.item_id == charge.segment.item_id and s.role in _REGULAR)
        earlier = (segment for segment in own if segment.start_date < charge.start_date)
        return max(earlier, key=lambda segment: segment.start_date, default=None)


_REGULAR = (*FEE_ROLES, Role.METERED)


def _charges(check: InvoiceCheck | None, *roles: Role) -> list[Charge]:
    charges = check.expected.charges if check and check.expected else ()
    return [charge for charge in charges if charge.role in roles]


@dataclass(frozen=True, slots=True)
class Reason:
    name: str
    observe: Callable[[Setting], Details | None]
    explanation: str
    answers: tuple[str, ...] = ()  # Topics of a complaint that make it the likeliest.
    reported: bool = True  # False: told to the customer, but not one of the report's `reasons`.
    wordings: Mapping[str, str] = field(default_factory=dict)

    def sentence(self, details: Details) -> str:
        return self.wordings.get(details.get(WORDING, ""), self.explanation)


def _already_resolved(setting: Setting) -> Details | None:
    for check in (setting.check, *_withdrawn_twins(setting)):
        balance = check.balance
        if back := max(balance.credited, balance.returned):
            return {"invoice": check.invoice.shown_number, "returned_amount": setting.money(back)}
    return None


def _withdrawn_twins(setting: Setting) -> list[InvoiceCheck]:
    invoice = setting.check.invoice
    return [
        other
        for other in (setting.check, *setting.others)
        if other.left_out in (Verdict.VOID, Verdict.REPLACED)
        and other.invoice.subscription_id == invoice.subscription_id
        and other.invoice.period_start == invoice.period_start
    ]


def _voided_invoice(setting: Setting) -> Details | None:
    twins = _withdrawn_twins(setting)
    return {"invoice": twins[0].invoice.shown_number} if twins else None


def _cancelled_after_renewal(setting: Setting) -> Details | None:
    for fee in setting.charges(Role.FEE, Role.FIRST_PERIOD)[:1]:
        standing: Step | None = None
        for step in setting.steps(fee, EventType.CANCEL, EventType.REACTIVATE):
            if step.day < fee.end_date:
                standing = (standing or step) if step.event.type == EventType.CANCEL else None
        if standing and not standing.ends_everything:
            return {
                "cancel_date": standing.day.isoformat(),
                "start_date": fee.start_date.isoformat(),
                "end_date": fee.end_date.isoformat(),
            }
    return None


def _reactivated(setting: Setting) -> Details | None:
    for fee in setting.charges(Role.FEE)[:1]:
        for step in setting.steps(fee, EventType.REACTIVATE):
            before = setting.segment_before(fee)
            if before and before.start_date <= step.day < fee.start_date:
                return {"change_date": step.day.isoformat()}
    return None


def _renewal(setting: Setting) -> Details | None:
    for fee in setting.charges(Role.FEE):
        before = setting.segment_before(fee) if fee.plan.length == (12, 0) else None
        if before and before.plan.length == fee.plan.length:
            return {"start_date": fee.start_date.isoformat()}
    return None


def _interval_changed(setting: Setting) -> Details | None:
    for fee in setting.charges(Role.FEE, Role.FIRST_PERIOD):
        before = setting.segment_before(fee)
        if before and before.plan.length != fee.plan.length:
            days = {"start_date": fee.start_date.isoformat(), "end_date": fee.end_date.isoformat()}
            return {"plan": fee.plan.name, **days}
    return None


def _trial_ended(setting: Setting) -> Details | None:
    case = setting.check.case
    for charge in setting.charges(*_REGULAR) if case else ():
        assert case
        due = case.dues[charge.segment.subscription_id]
        subscription, first_day = due.contract.subscription, due.calendar.renewals[0].day
        if subscription.trial_end and subscription.start_date < first_day == charge.start_date:
            return {"end_date": subscription.trial_end.isoformat()}
    return None


def _item_added(setting: Setting) -> Details | None:
    """It is news on the first invoice that has the item, and on the first with its whole fee."""
    case = setting.check.case
    for charge in setting.charges(*_REGULAR, Role.REMAINING_TIME) if case else ():
        assert case
        first_day = case.dues[charge.segment.subscription_id].calendar.renewals[0].day
        for step in setting.steps(charge, EventType.ADD_ITEM):
            if (
                step.event.item_id == charge.segment.item_id
                and first_day < step.day <= charge.start_date
            ):
                before = setting.segment_before(charge)
                if before is None or before.start_date < step.day:
                    return {"plan": charge.plan.name, "change_date": step.day.isoformat()}
    return None


def _one_off(setting: Setting) -> Details | None:
    for charge in setting.charges(Role.ONE_OFF)[:1]:
        return {
            "charge_amount": setting.money(charge.amount),
            "charge_date": str(charge.start_date),
        }
    return None


def _usage(setting: Setting) -> Details | None:
    case = setting.check.case
    for charge in setting.charges(Role.METERED) if case else ():
        assert case
        if charge.metered and (before := setting.segment_before(charge)):
            old = case.dues[before.subscription_id].price(before)
            if old.role == Role.METERED and old.seats < charge.seats:
                units = {
                    "old_units": quantity_text(old.seats),
                    "new_units": quantity_text(charge.seats),
                }
                return {"plan": charge.plan.name, **units}
    return None


def _minimum(setting: Setting) -> Details | None:
    for charge in setting.charges(*_REGULAR, Role.SHORTFALL):
        if charge.amount and charge.minimum and charge.amount <= charge.minimum:
            return {"plan": charge.plan.name, "minimum_amount": setting.money(charge.minimum)}
    return None


def _balance_applied(setting: Setting) -> Details | None:
    applied = setting.check.balance.from_balance
    return {"applied_amount": setting.money(applied)} if applied else None


def _coupon_ended(setting: Setting) -> Details | None:
    now, before = setting.check.case, setting.previous and setting.previous.expected
    if not now or not before:
        return None
    in_force = {run.coupon.id for due in now.dues.values() for run in due.runs_on(now.day)}
    ended = sum(
        taken.amount
        for taken in before.discounts
        if taken.coupon.id not in in_force and taken.coupon.subscription_id in now.dues
    )
    if not ended:
        return None
    return {"discount_amount": setting.money(ended)} | ({WORDING: "one_of"} if in_force else {})


def _of_item(charge: Charge) -> Details:
    """Only the item that a subscription opened with is taken to be seats."""
    is_seats = charge.role == Role.FEE and not charge.segment.item_id
    return {} if is_seats else {WORDING: "item", "plan": charge.plan.name}


def _price_changed(setting: Setting) -> Details | None:
    for old, new in setting.pairs(Role.FEE, Role.METERED):
        if (
            old.plan.id == new.plan.id
            and old.price.amount != new.price.amount
            and old.plan.model == new.plan.model
        ):
            prices = {
                "old_price": setting.money(old.price.amount),
                "new_price": setting.money(new.price.amount),
            }
            return prices | _of_item(new)
    return None


def _plan_changed(setting: Setting) -> Details | None:
    for old, new in setting.pairs(Role.FEE):
        if old.plan.id != new.plan.id:
            return {"old_plan": old.plan.name, "new_plan": new.plan.name}
    return None


def _seats_changed(setting: Setting) -> Details | None:
    for old, new in setting.pairs(Role.FEE):
        if old.seats != new.seats:
            seats = {"old_seats": quantity_text(old.seats), "new_seats": quantity_text(new.seats)}
            return seats | _of_item(new)
    return None


def _proration(setting: Setting) -> Details | None:
    charges = setting.check.expected.charges if setting.check.expected else ()
    days = [charge.start_date for charge in charges if charge.kind == LineKind.PRORATION]
    return {"change_date": min(days).isoformat()} if days else None


def _tax_percent(check: InvoiceCheck | None) -> str | None:
    if not check or not check.expected or not check.expected.charges:
        return None
    return percent_text(sum((rate.rate for rate, _ in check.expected.taxes), Fraction()))


def _tax_rate_changed(setting: Setting) -> Details | None:
    old, new = _tax_percent(setting.previous), _tax_percent(setting.check)
    return {"old_percent": old, "new_percent": new} if old and new and old != new else None


def _tax(setting: Setting) -> Details | None:
    tax, percent = setting.check.invoice.sum_of(LineKind.TAX), _tax_percent(setting.check)
    if tax <= 0 or not percent or setting.check.gap.difference:
        return None
    return {"tax_amount": setting.money(tax), "tax_percent": percent}


def _failed_payment(setting: Setting) -> Details | None:
    for payment in setting.check.invoice.payments:
        if payment.status == PaymentStatus.FAILED:
            return {"attempt_amount": setting.money(payment.amount)}
    return None


def _separate_subscriptions(setting: Setting) -> Details | None:
    invoice = setting.check.invoice
    parallel = [
        other.invoice
        for other in setting.others
        if other.is_sent
        and not other.left_out
        and other.invoice.subscription_id not in (None, invoice.subscription_id)
        and other.invoice.currency == invoice.currency
        and other.invoice.period_start < invoice.period_end
        and invoice.period_start < other.invoice.period_end
    ]
    if not parallel:
        return None
    nearest = min(parallel, key=lambda other: abs(other.issued_at - invoice.issued_at))
    return {"invoice": nearest.shown_number, "other_amount": setting.money(nearest.total)}


# The likeliest first, for a complaint that names no topic.
_IN_ORDER = (
    Reason(
        "already_resolved",
        _already_resolved,
        translatable("{returned_amount} has already gone back to you on invoice {invoice}."),
        answers=("duplicate", "refund"),
    ),
    Reason(
        "cancelled_after_renewal",
        _cancelled_after_renewal,
        translatable(
            "Your cancellation is dated {cancel_date}. This period had already begun on "
            "{start_date}, so it was still due; the subscription ends on {end_date}."
        ),
        answers=("cancellation",),
    ),
    Reason(
        "reactivated",
        _reactivated,
        translatable("Your cancellation was withdrawn on {change_date}, so billing went on."),
        answers=("cancellation",),
        reported=False,
    ),
    Reason(
        "renewal",
        _renewal,
        translatable(
            "Your yearly plan renewed on {start_date}; this invoice covers twelve months."
        ),
        answers=("renewal",),
    ),
    Reason(
        "interval_changed",
        _interval_changed,
        translatable(
            "You moved to {plan}, which has another billing interval, so a new period began on "
            "{start_date}. It runs until {end_date}."
        ),
        answers=("plan", "renewal", "increase"),
    ),
    Reason(
        "trial_ended",
        _trial_ended,
        translatable("Your free trial ended on {end_date}, and this is the first bill after it."),
        answers=("increase",),
    ),
    Reason(
        "one_off",
        _one_off,
        translatable("It includes a one-off charge of {charge_amount}, dated {charge_date}."),
        answers=("increase",),
    ),
    Reason(
        "item_added",
        _item_added,
        translatable("{plan} was added to your subscription on {change_date}."),
        answers=("increase", "plan"),
    ),
    Reason(
        "minimum",
        _minimum,
        translatable("{plan} has a minimum of {minimum_amount}, which applied in this period."),
        answers=("price",),
    ),
    Reason(
        "proration",
        _proration,
        translatable(
            "It includes part of a period, from {change_date}, because your subscription started "
            "or changed on that day. Such lines appear only once."
        ),
        answers=("proration", "seats", "plan"),
    ),
    Reason(
        "coupon_ended",
        _coupon_ended,
        translatable(
            "Your discount has ended. It took {discount_amount} off the invoice before this one."
        ),
        answers=("discount", "increase"),
        wordings={
            "one_of": translatable(
                "One of your discounts has ended. It took {discount_amount} off the invoice "
                "before this one."
            )
        },
    ),
    Reason(
        "usage",
        _usage,
        translatable("Your {plan} usage rose from {old_units} to {new_units}."),
        answers=("increase",),
    ),
    Reason(
        "price_changed",
        _price_changed,
        translatable("The price of a seat changed from {old_price} to {new_price}."),
        answers=("price", "increase"),
        wordings={
            "item": translatable("The price of {plan} changed from {old_price} to {new_price}.")
        },
    ),
    Reason(
        "plan_changed",
        _plan_changed,
        translatable("Your plan changed from {old_plan} to {new_plan}."),
        answers=("plan",),
        reported=False,
    ),
    Reason(
        "seats_changed",
        _seats_changed,
        translatable("The number of seats changed from {old_seats} to {new_seats}."),
        answers=("seats",),
        reported=False,
        wordings={
            "item": translatable("The quantity of {plan} changed from {old_seats} to {new_seats}.")
        },
    ),
    Reason(
        "tax_rate_changed",
        _tax_rate_changed,
        translatable("Your tax rate changed from {old_percent} to {new_percent}."),
        answers=("tax", "increase"),
    ),
    Reason(
        "failed_payment",
        _failed_payment,
        translatable(
            "An attempt to collect {attempt_amount} failed. Your bank may show it beside the real "
            "payment, but it took no money."
        ),
        answers=("duplicate",),
    ),
    Reason(
        "voided_invoice",
        _voided_invoice,
        translatable("Invoice {invoice} was withdrawn and no longer counts."),
        answers=("duplicate",),
    ),
    Reason(
        "separate_subscriptions",
        _separate_subscriptions,
        translatable(
            "You have more than one subscription, and each is billed separately: invoice "
            "{invoice} ({other_amount}) is for another one."
        ),
        answers=("duplicate",),
    ),
    Reason(
        "balance_applied",
        _balance_applied,
        translatable("{applied_amount} of it was settled from your account balance."),
        answers=("refund",),
    ),
    Reason(
        "tax",
        _tax,
        translatable("The total includes {tax_amount} of tax at {tax_percent}."),
        answers=("tax",),
    ),
)

REASONS = {reason.name: reason for reason in _IN_ORDER}


def setting_of(check: InvoiceCheck, account: Iterable[InvoiceCheck]) -> Setting:
    others = [other for other in account if other is not check]
    case, items = check.case, {charge.segment[:2] for charge in _charges(check, *Role)}
    earlier = [
        (other.case.day, index)
        for index, other in enumerate(others)
        if case
        and other.case
        and other.is_sent
        and other.case.day < case.day
        and any(charge.segment[:2] in items for charge in _charges(other, *_REGULAR))
    ]
    previous = others[max(earlier)[1]] if earlier else None
    return Setting(check, previous, others)


def observe(setting: Setting) -> dict[str, Details]:
    observed = ((reason.name, reason.observe(setting)) for reason in REASONS.values())
    return {name: details for name, details in observed if details is not None}
