"""Background work: a row with a lease, and one way to run and retry it."""
