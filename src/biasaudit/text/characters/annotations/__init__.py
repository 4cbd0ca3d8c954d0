"""What was found in the texts, as tables that can be stored and shown."""
