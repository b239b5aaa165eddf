"""The base of every table in `config.toml`."""

from msgspec import Struct


class Section(Struct, forbid_unknown_fields=True):
    """A misspelled key is an error, because an ignored guard is worse than a stopped start."""
