"""Real rows for database tests: a small ledger, and shortcuts for what people do with it."""

from contextlib import contextmanager
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from django.db import transaction
from django.utils import timezone

from billing.audit import COMMAND_LINE, Actor
from billing.errors import RefusedError
from billing.importers.ledger import import_records
from billing.importers.options import WritingOptions
from billing.models import CreditNote, Customer, Invoice
from investigations.approval import decisions
from investigations.disputes import escalations
from investigations.disputes.filing import Complaint, add_follow_up, file_dispute
from investigations.disputes.follow_ups import run_follow_up
from investigations.disputes.investigating import run_dispute
from investigations.models import Dispute

MESSAGE = "Our February invoice looks too high."


def ledger(customer="C-1", *, billed_price="12.00", seats=10, months=(2,), name="Müller 远山 GmbH"):
    """Seats at 10.00 with 10% tax from January to March, but `billed_price` in `months`."""
    tables = {
        "plans": [
            {"id": "small", "name": "Small", "interval": "month", "unit_price": "10.00", "currency": "USD"},
            {"id": "large", "name": "Large", "interval": "month", "unit_price": "30.00", "currency": "USD"},
        ],
        "tax_rates": [{"code": "A", "region": "A", "rate": "0.10", "valid_from": "2020-01-01"}],
        "customers": [
            {"id": customer, "name": name, "email": f"{customer.lower()}@example.com", "country": "US",
             "timezone": "Asia/Singapore", "currency": "USD", "tax_region": "A"}
        ],
        "subscriptions": [{"id": f"{customer}/S", "customer_id": customer, "start_date": "2026-01-01"}],
        "subscription_events": [
            {"id": f"{customer}/E", "subscription_id": f"{customer}/S", "type": "create",
             "effective_at": "2026-01-01T02:00:00+00:00", "plan_id": "small", "quantity": seats}
        ],
        "invoices": [], "invoice_lines": [], "payments": [],
    }  # fmt: skip
    for month in (1, 2, 3):
        id_, price = f"{customer}/{month}", billed_price if month in months else "10.00"
        net = Decimal(price) * seats
        tax, start = (net / 10).quantize(net), f"2026-0{month}-01"
        tables["invoices"].append(
            {"id": id_, "customer_id": customer, "subscription_id": f"{customer}/S",
             "period_start": start, "period_end": f"2026-0{month + 1}-01", "status": "paid",
             "issued_at": f"{start}T03:00:00+00:00", "subtotal": str(net), "discount": "0.00",
             "tax": str(tax), "total": str(net + tax), "currency": "USD"}
        )  # fmt: skip
        tables["invoice_lines"] += [
            {"id": "1", "invoice_id": id_, "kind": "recurring", "description": "Seats",
             "quantity": seats, "unit_amount": price, "amount": str(net), "tax_code": ""},
            {"id": "2", "invoice_id": id_, "kind": "tax", "description": "Tax", "quantity": 1,
             "unit_amount": "", "amount": str(tax), "tax_code": "A"},
        ]  # fmt: skip
        tables["payments"].append(payment(id_, str(net + tax), id_=f"{id_}/P"))
    return tables


def metered_ledger():
    """To February, with twelve tiered seats and calls too. February bills a repeated event."""
    tables = ledger(months=())
    plan, event = tables["plans"][0], tables["subscription_events"][0]
    tables["plans"] += [
        plan | {"id": "team", "name": "Team", "unit_price": "", "model": "graduated"},
        plan
        | {
            "id": "calls",
            "name": "Calls",
            "unit_price": "0.0025",
            "meter": "calls",
            "included": 1000,
        },
    ]
    tables["plan_tiers"] = [
        {"plan_id": "team", "up_to": 8, "unit_price": "5.00"},
        {"plan_id": "team", "unit_price": "3.00"},
    ]
    tables["subscription_events"] += [
        event
        | {"id": item, "type": "add_item", "item_id": item, "plan_id": item, "quantity": quantity}
        for item, quantity in (("team", 12), ("calls", None))
    ]
    tables["usage"] = [
        {
            "id": id_,
            "subscription_id": "C-1/S",
            "meter": "calls",
            "quantity": 3000,
            "occurred_at": f"2026-01-{day}T04:00:00+00:00",
            "event_key": key,
        }
        for id_, day, key in (("U1", "05", ""), ("U2", "20", "<b>key"), ("U3", "20", "<b>key"))
    ]
    del tables["invoices"][2:], tables["invoice_lines"][4:], tables["payments"][2:]
    for index, (subtotal, tax, total) in enumerate(
        [("152.00", "15.20", "167.20"), ("172.00", "17.20", "189.20")]
    ):
        tables["invoices"][index] |= {"subtotal": subtotal, "tax": tax, "total": total}
        tables["invoice_lines"][2 * index + 1]["amount"] = tax
        tables["payments"][index]["amount"] = total
        tables["invoice_lines"].append(
            {
                "id": "3",
                "invoice_id": f"C-1/{index + 1}",
                "kind": "recurring",
                "quantity": 12,
                "amount": "52.00",
            }
        )
    tables["invoice_lines"].append(
        {
            "id": "4",
            "invoice_id": "C-1/2",
            "kind": "usage",
            "quantity": 9000,
            "unit_amount": "0.0025",
            "amount": "20.00",
        }
    )
    return tables


def unexplained_ledger(customer="C-1"):
    """February's tax is five cents too high."""
    tables = ledger(customer, months=())
    tables["invoices"][1] |= {"tax": "10.05", "total": "110.05"}
    tables["invoice_lines"][3]["amount"] = "10.05"
    tables["payments"][1]["amount"] = "110.05"
    return tables


def payment(invoice_id, amount, status="succeeded", id_="second"):
    return {"id": id_, "invoice_id": invoice_id, "amount": amount, "status": status,
            "attempted_at": "2026-02-01T04:00:00+00:00"}  # fmt: skip


def their_credit(amount, invoice_id="C-1/2", **more):
    return {
        "credit_notes": [
            {"id": "X", "invoice_id": invoice_id, "amount": amount, "status": "issued"} | more
        ]
    }


def load(tables=None, *, now=None, actor=COMMAND_LINE, **options):
    return import_records(
        records=tables or ledger(),
        actor=actor,
        now=now or timezone.now(),
        writing=WritingOptions(**options),
    )


def file(message=MESSAGE, customer="C-1", by=None, **more):
    dispute, _ = file_dispute(
        complaint=Complaint(
            customer=Customer.objects.get(external_id=customer), message=message, **more
        ),
        source=Dispute.Source.COMMAND,
        actor=Actor.of(by) if by else COMMAND_LINE,
        now=timezone.now(),
        wake=False,
    )
    return dispute


def run(dispute):
    run_dispute(dispute.pk, may_wait=True)
    return fresh(dispute)


def investigated(*args, **kwargs):
    return run(file(*args, **kwargs))


def ask(dispute, message):
    """The answer to a follow-up, on 10 March."""
    now = datetime(2026, 3, 10, tzinfo=UTC)
    follow_up, _ = add_follow_up(dispute=dispute, message=message, actor=COMMAND_LINE, now=now)
    for _ in ("the plain queue", "the model's"):
        run_follow_up(follow_up.pk)
    return fresh(follow_up).reply


def drafted(by=None, **ledger_options):
    """A draft for 22.00, unless the ledger is changed."""
    tables = ledger(**ledger_options)
    load(tables)
    return investigated(customer=tables["customers"][0]["id"], by=by).current_notes()[0]


def fresh(row):
    return type(row).objects.get(pk=row.pk)


def seen(note):
    return decisions.Seen(note, note.amount, note.revision)


def approve(note, user, **options):
    options = {"facts_confirmed": True} | options
    return decisions.approve(seen=seen(note), user=user, now=timezone.now(), **options)


def issued(user, **ledger_options):
    approve(note := drafted(**ledger_options), user)
    return CreditNote.objects.get(pk=note.pk)


def by(user):
    return {"user": user, "now": timezone.now()}


@contextmanager
def refused(code):
    with pytest.raises(RefusedError) as caught:
        yield
    assert caught.value.code == code, caught.value.message


def by_hand(dispute, user, amount, purpose="overcharge", invoice="C-1/2"):
    invoice = Invoice.objects.get(external_id=invoice)
    return escalations.draft_by_hand(
        dispute=dispute,
        invoice=invoice,
        purpose=purpose,
        amount=amount,
        reason="Agreed.",
        **by(user),
    )


def reissue(old="C-1/2", new="C-1/2b"):
    """Voids February's wrong invoice and bills it again, just as wrong. The payment moves over."""
    tables = ledger()
    invoice = tables["invoices"][1]
    again = invoice | {"id": new, "issued_at": "2026-02-20T03:00:00+00:00"}
    lines = [line | {"invoice_id": new} for line in tables["invoice_lines"][2:4]]
    return {
        "invoices": [invoice | {"id": old, "status": "void"}, again],
        "invoice_lines": lines,
        "payments": [tables["payments"][1] | {"invoice_id": new}],
    }


@contextmanager
def backup():
    """Whatever happens inside is lost, as it is when the backup made before it is restored."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
