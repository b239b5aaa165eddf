"""Starting the model worker."""

from safe_agent.core.settings import Settings
from safe_agent.core.storage import Home


def prestart(home: Home, settings: Settings) -> None:
    """Let a cold worker import litellm while the rest of the program starts."""
