"""Reads a complaint in ten languages, without a model server.

It gathers asks and clues. Where a clue has several readings, the customer's invoices decide.
"""

from agent.intake.clues import ANSWERABLE, Ask, AskKind, Claim, Reading, When
from agent.intake.reader import read_message

__all__ = ["ANSWERABLE", "Ask", "AskKind", "Claim", "Reading", "When", "read_message"]
