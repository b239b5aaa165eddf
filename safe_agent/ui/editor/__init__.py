"""The draft: its widget, its completions, its history, and handing it to other programs."""
