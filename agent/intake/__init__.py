"""Reads a complaint without a model, in English, German, French and Chinese.

It only gathers clues. Where a clue has several readings, the customer's invoices decide.
"""

from agent.intake.clues import ANSWERABLE, Ask, AskKind, Claim, Reading, When
from agent.intake.reader import read_message

__all__ = ["ANSWERABLE", "Ask", "AskKind", "Claim", "Reading", "When", "read_message"]
