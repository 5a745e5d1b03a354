"""By default, Python's garbage collector takes a third of a command's start and end."""

import atexit
import gc


def tune() -> None:
    """Call it before Django loads, whose imports make much and leave almost no garbage."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # Or the last collection walks all that is about to go anyway.
