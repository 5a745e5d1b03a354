import pytest
from django.apps import apps
from django.utils import timezone

from billing.audit import COMMAND_LINE
from investigations.accounting.erasure import erase_customer
from investigations.approval import decisions
from investigations.disputes import escalations
from tests.kit.company import approve, ask, by, fresh, investigated, load

pytestmark = pytest.mark.django_db


def tables_with(word):
    rows = {model._meta.label: list(model._base_manager.values()) for model in apps.get_models()}
    return [label for label in rows if word in str(rows[label]).lower()]


def test_no_table_keeps_what_the_customer_or_staff_wrote(reviewer, manager):
    load()
    dispute = investigated(
        "Our February invoice looks too high, Zebedee says. Where is invoice ZEBEDEE-77? "
        "Please close Zebedee's account."
    )
    ask(dispute, "Zebedee also wants our address changed.")
    (note,) = dispute.current_notes()
    decisions.change_amount(note=note, amount=10_00, reason="Zebedee agreed", **by(manager))
    approve(fresh(note), reviewer)
    decisions.settle(note=note, reference="To Zebedee's account", **by(reviewer))
    escalations.close(dispute=fresh(dispute), reply="Done, Zebedee.", **by(reviewer))
    assert {"billing.CreditNote", "investigations.FollowUp"} < set(tables_with("zebedee"))

    erase_customer(customer=dispute.customer, actor=COMMAND_LINE, now=timezone.now())
    assert tables_with("zebedee") == []
