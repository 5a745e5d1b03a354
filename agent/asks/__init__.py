"""What a message asks, answered from the books or handed to a person. First or later, alike."""
