"""Checked access to the web: addresses, DNS, fetching and search providers."""
