"""Who may come in: roles, logins and API tokens."""
