"""Shell analysis: which commands a line would run, and what is known about them."""
