"""Other systems. They depend on the core, and hear from it through its events."""
