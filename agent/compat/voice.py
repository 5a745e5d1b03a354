"""The released `agent.write_up.voice`."""

from agent.write_up.writer import (
    LANGUAGES,
    LOCALE_FOLDER,
    UngroundedFigureError,
    Writer,
    amounts_in,
    catalogue,
    language_in,
)

__all__ = [
    "LANGUAGES",
    "LOCALE_FOLDER",
    "UngroundedFigureError",
    "Voice",
    "amounts_in",
    "catalogue",
    "language_in",
]

Voice = Writer
