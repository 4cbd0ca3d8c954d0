"""What to ask a model for, and what can come of asking."""
