"""What the support pages and the admin both show."""
