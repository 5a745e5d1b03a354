"""The customer's reply and the internal note, from templates. It loads without LangGraph."""

from agent.write_up.note import internal_note
from agent.write_up.reply import closing_reply, customer_reply, follow_up_reply
from agent.write_up.writer import LANGUAGES, language_in

__all__ = [
    "LANGUAGES",
    "closing_reply",
    "customer_reply",
    "follow_up_reply",
    "internal_note",
    "language_in",
]
