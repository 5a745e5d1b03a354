from typing import Any

from django.db import migrations

from billing.models.fields import FoldedNameField
from billing.text import folded


def fold_names(apps: Any, schema_editor: Any) -> None:
    names = apps.get_model("billing", "Customer").objects.values_list("name", "pk")
    rows = [(folded(name), pk) for name, pk in names]
    with schema_editor.connection.cursor() as cursor:
        cursor.executemany("UPDATE billing_customer SET folded_name = %s WHERE id = %s", rows)


class Migration(migrations.Migration):
    dependencies = [("billing", "0002_contracts")]

    operations = [
        migrations.AddField("customer", "folded_name", FoldedNameField(default="", editable=False)),
        migrations.RunPython(fold_names, migrations.RunPython.noop),
    ]
