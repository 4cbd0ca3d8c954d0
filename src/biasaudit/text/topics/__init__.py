"""Topics: from texts to word counts, to a model, to the gaps between groups."""
