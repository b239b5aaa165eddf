"""Slash commands: plain functions that return data, the same in every front end."""
