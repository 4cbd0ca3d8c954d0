"""From a text to its characters, their mentions and the words that describe them."""
