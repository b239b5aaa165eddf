"""The permission gate: the mode table, the rules and the saved answers."""
