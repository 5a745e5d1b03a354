"""Rows that every installation starts with. Whatever a person has changed since is left alone."""

from dataclasses import asdict

from billing.currencies import digits_of, second_approver_from
from billing.engine.policy import SHIPPED
from billing.models import ApprovalThreshold, BillingPolicy, Counter, Currency, FinanceSettings

SECOND_APPROVER_FROM = {code: second_approver_from(code) for code in ("USD", "EUR")}


def install() -> None:
    for policy in SHIPPED:
        BillingPolicy.objects.get_or_create(name=policy.name, defaults=asdict(policy))
    for name in Counter.Name:
        Counter.objects.get_or_create(name=name)
    _, is_new = FinanceSettings.objects.get_or_create(pk=FinanceSettings.ONLY_ROW)
    if is_new:
        for currency, amount in SECOND_APPROVER_FROM.items():
            ApprovalThreshold.objects.get_or_create(currency=currency, defaults={"amount": amount})


def add_currency(code: str) -> None:
    """Its first import gives it a threshold, so that no amount in it needs only one approver."""
    _, is_new = Currency.objects.get_or_create(code=code, defaults={"digits": digits_of(code)})
    if is_new:
        amount = second_approver_from(code)
        ApprovalThreshold.objects.get_or_create(currency=code, defaults={"amount": amount})
