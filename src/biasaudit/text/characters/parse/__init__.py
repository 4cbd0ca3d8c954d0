"""Parse a text, and answer questions about the parse."""
