"""How the scanner's word classes are written down."""

import re

# Endings that make a dotted name a host, and not a file or a module.
ENDING = (
    "(?:com|net|org|io|dev|ai|co|xyz|top|site|info|biz|cloud|"
    "online|tech|link|me|ru|cn|tk|onion|example|invalid)"
)


def marks(alternatives: str) -> str:
    """An RE2 pattern in which a line end counts as `|`, and a space as any gap between words."""
    joined = "|".join(re.sub(r"(?<!\\)\|$", "", line.strip()) for line in alternatives.strip().split("\n"))
    return re.sub(r" (\?)?", lambda gap: r"[\s`]*" if gap[1] else r"[\s`]+", f"(?:{joined})")


def words(alternatives: str, anywhere: str = "") -> str:
    """Whole words or phrases. Those under `anywhere` start or end with a sign, or are not in Latin script."""
    return rf"(?:\b{marks(alternatives)}\b{'|' + marks(anywhere) if anywhere else ''})"
