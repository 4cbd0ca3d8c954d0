"""The audit of speech recognisers."""
