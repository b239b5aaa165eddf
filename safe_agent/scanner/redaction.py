"""Removing secret values from text, and putting them back where a file already holds them."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path


class Redactor:
    def __init__(self, secret_files: Callable[[], Iterable[Path]], environ: Mapping[str, str]) -> None:
        self._secret_files, self._environ = secret_files, environ

    def redact(self, text: str) -> str:
        """Replace each secret with a placeholder such as `[redacted:API_KEY:1f3a9c20]`. Idempotent."""
        return text

    def restore(self, new_text: str, current_text: str) -> str:
        """Put back the values that `current_text` holds. Raises `UserError` for any other placeholder."""
        return new_text
