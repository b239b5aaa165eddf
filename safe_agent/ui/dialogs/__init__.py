"""What takes over the keyboard for a moment: questions, pickers and one-line fields."""
