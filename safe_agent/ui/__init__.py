"""Front ends. They only show events and answer questions."""

import os

# Textual reads this when it is imported. We pace our own frames; its default would add 17 ms to each key.
os.environ.setdefault("TEXTUAL_FPS", "250")
