from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone

from billing.audit import COMMAND_LINE
from billing.management import base
from investigations.access import tokens
from investigations.disputes.filing import find_customer


class Command(base.Command):
    help = "Prints a new API token. It is stored hashed and cannot be shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="the client; use the same name to rotate its token")
        parser.add_argument(
            "--scope",
            action="append",
            choices=tokens.Scope.values,
            help=f"repeatable; default: {', '.join(tokens.DEFAULT_SCOPES)}",
        )
        parser.add_argument("--customer", help="makes it an MCP token for this one customer")

    def handle(
        self, *args: Any, name: str, scope: list[str] | None, customer: str | None, **options: Any
    ) -> None:
        secret = tokens.create_token(
            name=name,
            scopes=scope or ([tokens.Scope.MCP] if customer else tokens.DEFAULT_SCOPES),
            customer=find_customer(customer_id=customer) if customer else None,
            actor=COMMAND_LINE,
            now=timezone.now(),
        )
        self.stdout.write(secret)
