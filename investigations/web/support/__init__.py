"""The pages where support files disputes and reads the answers."""
