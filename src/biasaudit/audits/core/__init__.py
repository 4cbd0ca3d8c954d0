"""Score items, compare their groups, and decide. Nothing here is about stories or speech."""
