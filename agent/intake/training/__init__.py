"""Builds and measures the trained reader. The product itself never imports this."""
