"""The command line: it parses arguments, builds the parts and picks a front end."""
