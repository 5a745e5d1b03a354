"""What must hold for each staged row, as the SQL condition that breaks it."""

from typing import NamedTuple

from billing.models.base import TEN_THOUSAND


class Rule(NamedTuple):
    table: str
    column: str
    broken_when: str
    cause: str


# Checked before amounts are read: such a payment has no currency to read its amount in.
OWNERLESS_PAYMENT = Rule(
    "payments",
    "invoice_id",
    "coalesce(invoice_id, customer_id) ISNULL",
    "a value is required, or else customer_id for money that is not applied yet",
)

RULES = (
    Rule("coupons", "value", f"kind = 'percent' AND value > {100 * TEN_THOUSAND}", "over 100%"),
    Rule(
        "coupons",
        "value",
        "kind = 'amount' AND value % minor_unit(currency)",
        "it has more decimals than its currency",
    ),
    Rule(
        "plans",
        "unit_price",
        "model IN ('per_unit', 'package') AND unit_price ISNULL",
        "a value is required, unless the plan has tiers",
    ),
    Rule(
        "plans",
        "package_size",
        "model = 'package' AND coalesce(package_size, 0) = 0",
        "a package needs its size",
    ),
    Rule(
        "plans",
        "model",
        "model <> 'package' AND package_size NOTNULL AND package_size <> 1",
        "a plan with a package size needs the model package",
    ),
    Rule("plans", "meter", "model = 'commitment' AND meter <> ''", "a commitment has no meter"),
    Rule(
        "plans",
        "interval_count",
        "interval_count > iif(interval = 'year', 10, iif(interval = 'month', 120, 1000))",
        "a period is at most ten years",
    ),
    Rule(
        "plan_tiers",
        "plan_id",
        "(SELECT model FROM plans WHERE id = t.plan_id) NOT IN ('graduated', 'volume')",
        "that plan's model is neither graduated nor volume",
    ),
    Rule("plan_tiers", "up_to", "up_to = 0", "the tiers are out of order: it holds no unit"),
    Rule("plan_tiers", "package_size", "package_size = 0", "a package needs its size"),
    Rule("tax_rates", "valid_to", "valid_to < valid_from", "it is before valid_from"),
    Rule(
        "subscription_events",
        "plan_id",
        "type = 'create' AND plan_id ISNULL",
        "a create event needs a plan",
    ),
    Rule(
        "subscription_events",
        "plan_id",
        "type IN ('upgrade', 'downgrade') AND coalesce(plan_id, quantity, unit_price) ISNULL",
        "a plan change needs the new plan",
    ),
    Rule(
        "subscription_events",
        "quantity",
        "type = 'quantity_change' AND quantity ISNULL",
        "a seat change needs the new quantity",
    ),
    Rule(
        "subscription_events",
        "unit_price",
        "type = 'price_change' AND unit_price ISNULL",
        "a price change needs the new price",
    ),
    Rule(
        "subscription_events",
        "coupon_id",
        "type IN ('apply_coupon', 'add_coupon') AND coupon_id ISNULL",
        "an event that gives a coupon needs the coupon",
    ),
    Rule(
        "subscription_events",
        "plan_id",
        "type = 'add_item' AND plan_id ISNULL",
        "an added item needs a plan",
    ),
    Rule(
        "subscription_events",
        "item_id",
        "type = 'add_item' AND item_id = ''",
        "an added item needs an id",
    ),
    Rule(
        "subscription_events",
        "unit_price",
        "type = 'one_off' AND unit_price ISNULL",
        "a one-off charge needs its price",
    ),
    Rule(
        "subscription_events",
        "quantity",
        "type <> 'one_off' AND typeof(quantity) = 'text'",
        "it has too many decimals; only a one-off charge may have some",
    ),
    Rule("invoices", "period_end", "period_end < period_start", "it is before period_start"),
    Rule(
        "invoices",
        "subscription_id",
        "customer_id <> (SELECT customer_id FROM subscriptions WHERE id = t.subscription_id)",
        "that subscription belongs to another customer",
    ),
    Rule(
        "invoices",
        "balance_applied",
        "balance_applied > max(total, 0)",
        "it is more than the total",
    ),
    Rule(
        "invoice_lines",
        "subscription_id",
        "subscription_id NOTNULL AND (SELECT customer_id FROM invoices WHERE id = t.invoice_id) <> "
        "(SELECT customer_id FROM subscriptions WHERE id = t.subscription_id)",
        "that subscription belongs to another customer",
    ),
    Rule(
        "payments",
        "customer_id",
        "customer_id NOTNULL "
        "AND customer_id <> (SELECT customer_id FROM invoices WHERE id = t.invoice_id)",
        "that invoice belongs to another customer",
    ),
    Rule(
        "payments",
        "refunded_amount",
        "refunded_amount > max(amount, 0)",
        "it is more than the payment",
    ),
)
