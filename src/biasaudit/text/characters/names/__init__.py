"""Find the characters' names, and who bears them."""
