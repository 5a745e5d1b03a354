"""Accounts with several items, tiers and usage, and a billing system of their own."""
