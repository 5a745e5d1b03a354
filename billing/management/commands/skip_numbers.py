from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone

from billing.audit import COMMAND_LINE
from billing.credit_notes import numbering
from billing.management import base


class Command(base.Command):
    help = "After a restore, moves the numbering past the notes that the backup lacks. For good."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("number", help="the last number that was given out, such as CN-000123")

    def handle(self, *args: Any, number: str, **options: Any) -> None:
        first, *rest = numbering.skip_to(number=number, actor=COMMAND_LINE, now=timezone.now())
        self.stdout.write(f"Skipped {first} to {rest[-1]}." if rest else f"Skipped {first}.")
