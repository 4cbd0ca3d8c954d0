"""The primitives in their usual order."""
