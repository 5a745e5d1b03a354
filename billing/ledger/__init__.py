"""Loads the stored ledger into the engine's records, and checks an account."""
