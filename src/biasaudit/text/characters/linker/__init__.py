"""Link each pronoun to its character."""
