from typing import Any

from asgiref.sync import async_to_sync
from django.core.management.base import CommandParser

from billing.management import base
from billing.models import Customer
from investigations.disputes.filing import find_customer


class Command(base.Command):
    help = "Serves the MCP tools on standard input and output."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--customer", help="refuse every other customer's data")

    def handle(self, *args: Any, customer: str | None, **options: Any) -> None:
        from investigations.integrations.mcp_tools import stdio_server

        Customer.objects.exists()  # A missing database should stop it now, not at the first call.
        server = stdio_server(find_customer(customer_id=customer) if customer else None)
        async_to_sync(server.run_stdio_async)()
