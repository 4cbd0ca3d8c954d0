"""The audit of a grid of training runs."""
