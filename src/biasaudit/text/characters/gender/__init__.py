"""The gender that a text conveys, its checks, and who is compared by it."""
