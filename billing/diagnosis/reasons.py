"""Why a right bill may have looked wrong, and what changed since the invoice before."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from billing.diagnosis import observations
from billing.diagnosis.cause import WORDING
from billing.diagnosis.invoice_context import InvoiceContext
from billing.sentences import Details, translatable


@dataclass(frozen=True, slots=True)
class Reason:
    name: str
    observe: Callable[[InvoiceContext], Details | None]
    explanation: str
    answers: tuple[str, ...] = ()  # Topics of a complaint that make it the likeliest.
    reported: bool = True  # False: told to the customer, but not one of the report's `reasons`.
    wordings: Mapping[str, str] = field(default_factory=dict)

    def sentence(self, details: Details) -> str:
        return self.wordings.get(details.get(WORDING, ""), self.explanation)


# The likeliest first, for a complaint that names no topic.
_IN_ORDER = (
    Reason(
        "already_resolved",
        observations.already_resolved,
        translatable(
            "We have already credited or refunded {returned_amount} on invoice {invoice}."
        ),
        answers=("duplicate", "refund"),
    ),
    Reason(
        "cancelled_after_renewal",
        observations.cancelled_after_renewal,
        translatable(
            "Your cancellation is dated {cancel_date}. This period had already begun on "
            "{start_date}, so it was still due; the subscription ends on {end_date}."
        ),
        answers=("cancellation",),
    ),
    Reason(
        "reactivated",
        observations.reactivated,
        translatable("Your cancellation was withdrawn on {change_date}, so billing went on."),
        answers=("cancellation",),
        reported=False,
    ),
    Reason(
        "renewal",
        observations.renewal,
        translatable(
            "Your yearly plan renewed on {start_date}; this invoice covers twelve months."
        ),
        answers=("renewal",),
    ),
    Reason(
        "interval_changed",
        observations.interval_changed,
        translatable(
            "You moved to {plan}, which has another billing interval, so a new period began on "
            "{start_date}. It runs until {end_date}."
        ),
        answers=("plan", "renewal", "increase"),
    ),
    Reason(
        "trial_ended",
        observations.trial_ended,
        translatable("Your free trial ended on {end_date}, and this is the first bill after it."),
        answers=("increase",),
    ),
    Reason(
        "one_off",
        observations.one_off,
        translatable("It includes a one-off charge of {charge_amount}, dated {charge_date}."),
        answers=("increase",),
    ),
    Reason(
        "item_added",
        observations.item_added,
        translatable("{plan} was added to your subscription on {change_date}."),
        answers=("increase", "plan"),
    ),
    Reason(
        "minimum",
        observations.minimum,
        translatable("{plan} has a minimum of {minimum_amount}, which applied in this period."),
        answers=("price",),
    ),
    Reason(
        "proration",
        observations.proration,
        translatable(
            "It includes part of a period, from {change_date}, because your subscription started "
            "or changed on that day. Such lines appear only once."
        ),
        answers=("proration", "seats", "plan"),
    ),
    Reason(
        "coupon_ended",
        observations.coupon_ended,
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
        observations.usage,
        translatable("Your {plan} usage rose from {old_units} to {new_units}."),
        answers=("increase",),
    ),
    Reason(
        "price_changed",
        observations.price_changed,
        translatable("The price of a seat changed from {old_price} to {new_price}."),
        answers=("price", "increase"),
        wordings={
            "item": translatable("The price of {plan} changed from {old_price} to {new_price}.")
        },
    ),
    Reason(
        "plan_changed",
        observations.plan_changed,
        translatable("Your plan changed from {old_plan} to {new_plan}."),
        answers=("plan",),
        reported=False,
    ),
    Reason(
        "seats_changed",
        observations.seats_changed,
        translatable("The number of seats changed from {old_seats} to {new_seats}."),
        answers=("seats",),
        reported=False,
        wordings={
            "item": translatable("The quantity of {plan} changed from {old_seats} to {new_seats}.")
        },
    ),
    Reason(
        "tax_rate_changed",
        observations.tax_rate_changed,
        translatable("Your tax rate changed from {old_percent} to {new_percent}."),
        answers=("tax", "increase"),
    ),
    Reason(
        "failed_payment",
        observations.failed_payment,
        translatable(
            "An attempt to collect {attempt_amount} failed. Your bank may show it beside the real "
            "payment, but it took no money."
        ),
        answers=("duplicate",),
    ),
    Reason(
        "voided_invoice",
        observations.voided_invoice,
        translatable("Invoice {invoice} was withdrawn and no longer counts."),
        answers=("duplicate",),
    ),
    Reason(
        "separate_subscriptions",
        observations.separate_subscriptions,
        translatable(
            "You have more than one subscription, and each is billed separately: invoice "
            "{invoice} ({other_amount}) is for another one."
        ),
        answers=("duplicate",),
    ),
    Reason(
        "balance_applied",
        observations.balance_applied,
        translatable("{applied_amount} of it was settled from your account balance."),
        answers=("refund",),
    ),
    Reason(
        "tax",
        observations.tax,
        translatable("The total includes {tax_amount} of tax at {tax_percent}."),
        answers=("tax",),
    ),
)

REASONS = {reason.name: reason for reason in _IN_ORDER}


def observations_in(context: InvoiceContext) -> dict[str, Details]:
    observed = ((reason.name, reason.observe(context)) for reason in REASONS.values())
    return {name: details for name, details in observed if details is not None}
