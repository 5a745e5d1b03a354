"""A dispute's life, from filing to its last reply. It knows of no integration."""
