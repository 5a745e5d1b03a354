"""What goes out to other systems: saved with its cause, then delivered until it has arrived."""
