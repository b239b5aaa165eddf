"""The conversation as the user sees it: entries, the events that make them, and the view of them."""
