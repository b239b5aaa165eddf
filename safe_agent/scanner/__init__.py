"""Text analysis: rating text for prompt injection, and redacting secret values."""
