"""Audit entries about disputes, and about what people were refused."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.db import transaction

from billing import audit
from billing.errors import RefusedError
from billing.ledger.books import lock_customer
from billing.models import AuditEntry, Customer, User
from investigations.models import Dispute


def record(action: str, dispute: Dispute, **details: Any) -> AuditEntry:
    return audit.record(
        f"dispute.{action}",
        subject=("dispute", dispute.public_id),
        customer_id=dispute.customer.external_id,
        dispute_id=dispute.public_id,
        **details,
    )


@contextmanager
def permitted(
    what: str,
    *,
    permission: str,
    user: User,
    now: datetime,
    subject: tuple[str, str],
    customer_id: str = "",
) -> Iterator[None]:
    """Checks the permission and audits a refusal. Enter it outside the transaction that fails."""
    try:
        if not user.has_perm(permission):
            raise RefusedError("not_permitted", "Your role does not allow this.")
        yield
    except RefusedError as error:
        audit.record(
            "attempt.refused",
            actor=audit.Actor.of(user),
            now=now,
            subject=subject,
            customer_id=customer_id,
            dispute_id=subject[1] if subject[0] == "dispute" else "",
            data={"attempt": what, "code": error.code},
            text={"message": error.message},
        )
        raise


@contextmanager
def permitted_on(
    customer: Customer,
    what: str,
    *,
    permission: str,
    user: User,
    now: datetime,
    subject: tuple[str, str],
) -> Iterator[None]:
    """A `permitted` action that runs in one transaction, under the customer's lock."""
    with (
        permitted(
            what,
            permission=permission,
            user=user,
            now=now,
            subject=subject,
            customer_id=customer.external_id,
        ),
        transaction.atomic(),
    ):
        lock_customer(customer.pk)
        yield
