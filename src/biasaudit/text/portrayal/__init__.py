"""What the words about a character convey."""
