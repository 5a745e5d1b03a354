"""A dispute's life, and the people around it."""

from investigations import compat

compat.install()
