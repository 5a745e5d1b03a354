"""Zendesk both ways: a signed trigger files the dispute, and private notes report back."""
