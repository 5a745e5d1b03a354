"""The language in which a customer was last answered, for a message too short to tell."""

from typing import Any

from django.db.models import QuerySet

from billing.ledger.prepared import prepared
from investigations.models import Dispute


@prepared
def _latest(customer_pk: int) -> QuerySet[Any, Any]:
    disputes = Dispute.objects.filter(customer=customer_pk).exclude(language="")
    return disputes.order_by("-pk").values_list("language")[:1]


def known_language(dispute: Dispute) -> str:
    return dispute.language or next((each for (each,) in _latest(dispute.customer_id)), "")
