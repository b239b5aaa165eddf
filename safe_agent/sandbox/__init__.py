"""Containment for commands: bubblewrap, Seatbelt and the network proxy."""
