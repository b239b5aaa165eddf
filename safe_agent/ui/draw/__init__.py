"""Turning records into lines of styled text. Nothing here knows about widgets or keys."""
