"""The support pages, and the parts that they share with the admin."""
