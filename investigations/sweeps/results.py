"""What a sweep found, grouped for people and listed for programs."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from typing import Any

from django.db.models import Count, Max, Min, Q, Sum

from billing.diagnosis.causes import CAUSES, MISSING_INVOICE, label_of
from billing.diagnosis.check import COUNTED
from billing.money import amount_text, money_text
from investigations.models import Dispute, SweepFinding, SweepRun


@dataclass(frozen=True)
class CauseGroup:
    cause: str
    label: str
    customers: int
    invoices: int
    first_date: date
    last_date: date
    overcharged: list[str]
    undercharged: list[str]


@dataclass(frozen=True)
class Summary:
    counts: dict[str, int]
    exact: int
    better_policy: str
    chunks: int
    chunks_done: int
    errors: list[str]

    @property
    def invoices(self) -> int:
        return sum(self.counts.values())

    @property
    def exact_percent(self) -> str:
        """Rounded down, so that 100% means every one."""
        return f"{self.exact * 1000 // self.invoices / 10:g}%" if self.invoices else "–"


def summarise(run: SweepRun) -> Summary:
    counts: Counter[str] = Counter()
    better: dict[str, Counter[str]] = defaultdict(Counter)
    chunks = list(run.chunks.all())
    for chunk in chunks:
        counts.update(chunk.counts)
        for name, gains in chunk.better_policies.items():
            better[name].update(gains)
    advice = ""
    # Sorted, because PostgreSQL does not keep the order of a JSON object's keys.
    if best := max(sorted(better), key=lambda name: better[name]["invoices"], default=None):
        advice = (
            f"The {best} policy would fit {better[best]['subscriptions']:,} subscription(s) "
            f"better: {better[best]['invoices']:,} more invoice(s) would recompute exactly."
        )
    return Summary(
        counts={verdict.value: counts[verdict] for verdict in COUNTED},
        exact=counts["exact"],
        better_policy=advice,
        chunks=len(chunks),
        chunks_done=sum(chunk.wake_at is None for chunk in chunks),
        errors=[chunk.error for chunk in chunks if chunk.error and chunk.wake_at is None],
    )


def by_cause(run: SweepRun) -> list[CauseGroup]:
    over, under = defaultdict(list), defaultdict(list)
    sums = run.findings.values("cause", "currency").annotate(
        over=Sum("share", filter=Q(share__gt=0)), under=Sum("share", filter=Q(share__lt=0))
    )
    for row in sums.order_by("currency"):
        if row["over"]:
            over[row["cause"]].append(money_text(row["over"], row["currency"]))
        if row["under"]:
            under[row["cause"]].append(money_text(-row["under"], row["currency"]))
    groups = run.findings.values("cause").annotate(
        customers=Count("customer", distinct=True),
        invoices=Count("*"),
        first_date=Min("issue_date"),
        last_date=Max("issue_date"),
    )
    return [
        CauseGroup(
            **group,
            label=label_of(group["cause"]),
            overcharged=over[group["cause"]],
            undercharged=under[group["cause"]],
        )
        for group in groups.order_by("-customers", "cause")
    ]


def findings(run: SweepRun, cause: str = "") -> Iterator[dict[str, Any]]:
    """One for each invoice that is not right."""
    rows = run.findings.all()
    if cause:
        rows = rows.filter(invoice__in=rows.filter(cause=cause).values("invoice"))
    values = rows.order_by("customer", "invoice", "cause").values_list(
        "invoice__external_id",
        "customer__external_id",
        "owed",
        "currency",
        "issue_date",
        "history",
        "undercharge",
        "cause",
        "share",
    )
    for head, group in groupby(values.iterator(), key=lambda row: row[:7]):
        invoice_id, customer_id, owed, currency, issue_date, history, undercharge = head
        shares = {row[7]: amount_text(row[8], currency) for row in group}
        yield {
            "invoice_id": invoice_id,
            "customer_id": customer_id,
            "root_causes": list(shares),
            "overcharge": amount_text(owed, currency),
            "undercharge": amount_text(undercharge, currency),
            "currency": currency,
            "issue_date": issue_date.isoformat(),
            "shares": shares,
            "history": history or None,
        }


def missing(run: SweepRun) -> Iterator[dict[str, Any]]:
    """One for each day on which money was due and nothing was invoiced."""
    rows = run.gaps.order_by("subscription", "due_date").values_list(
        *("subscription__customer__external_id", "subscription__external_id"),
        *("due_date", "amount", "currency", "has_stopped"),
    )
    for customer_id, subscription_id, day, amount, currency, has_stopped in rows.iterator():
        yield {
            "customer_id": customer_id,
            "subscription_id": subscription_id,
            "due_date": day.isoformat(),
            "amount": amount_text(amount, currency),
            "currency": currency,
            "has_stopped": has_stopped,
        }


def missing_totals(run: SweepRun) -> list[str]:
    sums = run.gaps.values_list("currency").annotate(Sum("amount")).order_by("currency")
    return [money_text(amount, currency) for currency, amount in sums]


def others_affected(dispute: Dispute) -> list[tuple[str, int, SweepRun]]:
    """For each of the dispute's causes: how many other customers the latest sweep found."""
    run = SweepRun.objects.exclude(finished_at=None).order_by("pk").last()
    if run is None or dispute.investigation is None:
        return []
    others = SweepFinding.objects.filter(run=run).exclude(customer=dispute.customer)
    return [
        (label_of(cause), others.filter(cause=cause).values("customer").distinct().count(), run)
        for cause in dispute.investigation.root_causes
        if cause in CAUSES and cause != MISSING_INVOICE.name
    ]
