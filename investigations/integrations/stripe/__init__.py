"""Stripe as it happens: its webhook, and paying out through it. `billing` reads its objects."""
