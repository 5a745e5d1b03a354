from typing import Any

from django.core.management.base import CommandError

from billing.management import base
from billing.models import AuditEntry
from investigations.accounting.verification import CHECKS


class Command(base.Command):
    help = "Checks the money invariants and the audit chain. It changes nothing."
    seals_audit_log = False

    def handle(self, *args: Any, **options: Any) -> None:
        total = 0
        for name, check in CHECKS.items():
            violations = list(check())
            total += len(violations)
            self.stdout.write(
                "\n  ".join([f"{name}: {'FAILED' if violations else 'ok'}", *violations])
            )
        if unsealed := AuditEntry.objects.filter(seal=None).count():
            self.stdout.write(f"{unsealed:,} audit entries are not sealed into the chain yet.")
        if total:
            raise CommandError(f"{total} violation(s).")
