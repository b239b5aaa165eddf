"""Front ends. They only show events and answer questions."""
