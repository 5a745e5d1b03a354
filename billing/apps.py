from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate, pre_migrate


class BillingConfig(AppConfig):
    name = "billing"

    def ready(self) -> None:
        pre_migrate.connect(_before_migrate, sender=self)
        post_migrate.connect(_after_migrate, sender=self)


def _before_migrate(using: str, plan: list[Any] | None = None, **_: Any) -> None:
    from billing.audit import triggers

    if plan:
        triggers.remove(using)


def _after_migrate(using: str, **_: Any) -> None:
    from billing import defaults
    from billing.audit import triggers
    from billing.management.base import needs_migration

    # A migration that rebuilds a SQLite table drops its triggers silently.
    if triggers.tables_exist(using):
        triggers.install(using)
        if not needs_migration():  # The defaults are written with today's models.
            defaults.install()
