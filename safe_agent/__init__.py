"""A terminal coding agent that you can leave alone with your project."""

__version__ = "0.1.0"
