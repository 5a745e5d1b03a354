"""Fills in what format 1 left to be worked out, or kept only in the audit log."""

from typing import Any

from django.db import migrations
from django.db.models import OuterRef, Subquery, Value
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce

OPEN_QUESTION = "The customer has written again, and the rules cannot answer it."


def forwards(apps: Any, schema_editor: Any) -> None:
    disputes = apps.get_model("investigations", "Dispute").objects
    latest = apps.get_model("investigations", "Investigation").objects.filter(
        pk=OuterRef("investigation")
    )
    disputes.exclude(investigation=None).update(
        action=Subquery(latest.values("action")),
        language=Coalesce(
            Subquery(latest.values_list(KT("brief__language"))),
            Value(""),
            output_field=disputes.model._meta.get_field("language"),
        ),
    )
    disputes.filter(credit_notes__status__in=["draft", "issued"]).update(action="credit_note")
    disputes.filter(has_open_question=True).update(open_questions=[OPEN_QUESTION])

    # A closing still stands where nothing has reopened the dispute since.
    closings = apps.get_model("billing", "AuditEntry").objects.filter(action="dispute.closed")
    for public_id, at, user in closings.values_list("dispute_id", "at", "user").iterator():
        closed = disputes.filter(pk=int(public_id.removeprefix("D-")), resolved_at=at)
        closed.update(closed_at=at, closed_by=user)


class Migration(migrations.Migration):
    dependencies = [("investigations", "0004_decisions_and_asks")]

    operations = [migrations.RunPython(forwards, migrations.RunPython.noop)]
