"""Find the quotations, and who speaks them."""
