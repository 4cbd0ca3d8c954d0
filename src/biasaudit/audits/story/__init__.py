"""The audit of stories."""
