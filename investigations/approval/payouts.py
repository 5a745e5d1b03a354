"""Who pays an issued note out, where that is not a person. Integrations register here."""

from datetime import datetime
from typing import Protocol

from billing.diagnosis.remedies import CREDIT
from billing.errors import RefusedError
from billing.models import CreditNote
from investigations.models import Delivery


class Provider(Protocol):
    """A billing system that issues the legal document and moves the money."""

    def applies_to(self, note: CreditNote) -> bool: ...

    def place(self, note: CreditNote, now: datetime) -> None: ...


PROVIDERS: dict[str, Provider] = {}


def provider_for(note: CreditNote) -> Provider | None:
    return next((each for each in PROVIDERS.values() if each.applies_to(note)), None)


def needs_route(note: CreditNote) -> bool:
    return note.remedy == CREDIT.name and provider_for(note) is not None


def checked_route(note: CreditNote, route: str) -> str:
    if not needs_route(note):
        return ""
    if route not in CreditNote.Route.values:
        raise RefusedError("route_required", "Choose a refund or the customer's balance.")
    return route


def require_not_under_way(note: CreditNote) -> None:
    pending = Delivery.objects.filter(credit_note=note, status=Delivery.Status.PENDING)
    if order := pending.first():
        message = f"{note} is being paid out through {order.get_kind_display()}."
        raise RefusedError("paying_out", message)
