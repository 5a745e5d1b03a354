"""Puts a recorded home into an empty database, as its release left it."""

import gzip
import json
from pathlib import Path

from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader

from billing.audit import chain

FORMAT_1 = [(app, "0001_initial") for app in ("billing", "agent", "investigations")]


def recorded(name):
    path = Path(__file__).parent / "format_1" / f"{name}.json.gz"
    return json.loads(gzip.decompress(path.read_bytes()))


def restore():
    home = recorded("home")
    for app, migration in FORMAT_1:
        call_command("migrate", app, migration, verbosity=0)
    apps = MigrationLoader(connection).project_state(FORMAT_1).apps
    models = {apps.get_model(label): rows for label, rows in home["rows"].items()}
    with transaction.atomic(), connection.cursor() as cursor:
        for model in models:
            model.objects.all().delete()
        for model, rows in models.items():
            model.objects.bulk_create(model(**row) for row in rows)
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models)):
            cursor.execute(statement)
    chain.heads_file().write_text(home["audit_heads"])
