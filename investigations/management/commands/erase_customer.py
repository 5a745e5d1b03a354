from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone

from billing.audit import COMMAND_LINE
from billing.management import base
from investigations.accounting.erasure import erase_customer
from investigations.disputes.filing import find_customer


class Command(base.Command):
    help = "Removes a customer's personal text for good. Issued documents and figures stay."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("customer", help="the customer's id")

    def handle(self, *args: Any, customer: str, **options: Any) -> None:
        found = find_customer(customer_id=customer)
        erase_customer(customer=found, actor=COMMAND_LINE, now=timezone.now())
        self.stdout.write(f"Erased the personal text of {found.external_id}.")
