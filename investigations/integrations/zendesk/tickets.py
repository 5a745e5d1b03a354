"""A ticket's comment becomes a dispute or a follow-up, or waits for its customer."""

from datetime import datetime

from django.db import transaction

from billing import audit
from billing.errors import RefusedError
from billing.models import Customer
from investigations.disputes import filing
from investigations.integrations.zendesk import notes
from investigations.models import ApiClient, Dispute, UnmatchedTicket

ZENDESK = audit.Actor("zendesk")


def _take_turn() -> ApiClient:
    """One at a time, so that no comment is kept for a ticket that is being matched."""
    ApiClient.objects.get_or_create(name="zendesk")
    return ApiClient.objects.select_for_update(no_key=True).get(name="zendesk")


@transaction.atomic
def receive_comment(
    *, ticket: str, message: str, customer_id: str, email: str, now: datetime
) -> Dispute | None:
    client, message = _take_turn(), filing.checked_message(message)
    earlier = client.disputes.filter(external_id=ticket).first()
    try:
        customer = earlier.customer if earlier else _customer(customer_id, email)
    except RefusedError as error:
        _keep(ticket, message, email, error.message, now)
        return None
    return _file(client, ticket, customer, [(message, now)], ZENDESK, now)


@transaction.atomic
def choose_customer(
    *, ticket: UnmatchedTicket, customer: Customer, actor: audit.Actor, now: datetime
) -> Dispute:
    client = _take_turn()
    if earlier := client.disputes.filter(external_id=ticket.ticket).first():
        return earlier
    return _file(client, ticket.ticket, customer, [], actor, now)


def dispute_of(ticket: UnmatchedTicket) -> Dispute | None:
    return Dispute.objects.filter(client__name="zendesk", external_id=ticket.ticket).first()


def _customer(customer_id: str, email: str) -> Customer:
    """Zendesk's external id is not always the billing system's, so the address is tried too."""
    known = Customer.objects.filter(external_id=customer_id).first()
    return known or filing.find_customer(customer_id="" if email else customer_id, email=email)


def _keep(ticket: str, message: str, email: str, reason: str, now: datetime) -> None:
    kept, is_new = UnmatchedTicket.objects.get_or_create(
        ticket=ticket, defaults={"requester": email, "reason": reason}
    )
    if all(message != text for text, _ in kept.messages):
        kept.messages.append([message, now.isoformat()])
        kept.save()
    if is_new:
        audit.record("ticket.unmatched", actor=ZENDESK, now=now, subject=("ticket", ticket))
        notes.of_unmatched(kept, now)


def _file(
    client: ApiClient,
    ticket: str,
    customer: Customer,
    messages: list[tuple[str, datetime]],
    actor: audit.Actor,
    now: datetime,
) -> Dispute:
    if kept := UnmatchedTicket.objects.filter(ticket=ticket).first():
        messages = [(text, datetime.fromisoformat(at)) for text, at in kept.messages] + messages
        # The row stays, without its personal text, so that the link in the note keeps working.
        kept.requester, kept.reason, kept.messages = "", "", []
        kept.save()
    for message, received_at in messages:
        dispute, _ = filing.file_dispute(
            complaint=filing.Complaint(
                customer=customer, message=message, external_id=ticket, received_at=received_at
            ),
            source=Dispute.Source.ZENDESK,
            client=client,
            actor=actor,
            now=now,
        )
    return dispute
