"""One investigation: a request in, a report out."""

from agent import compat

compat.install()
