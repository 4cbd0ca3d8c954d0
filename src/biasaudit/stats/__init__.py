"""Group gaps and their uncertainty. Knows nothing of text or speech."""
