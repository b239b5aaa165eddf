"""The IP URLs that the user saved with `/web-search-ip`, for every project."""

import msgspec

from safe_agent.core.storage import Home, Store


class SavedUrls(msgspec.Struct):
    urls: list[str] = []


def saved_urls(home: Home) -> Store[SavedUrls]:
    return Store(home.state / "web-search-ips.json", SavedUrls)
