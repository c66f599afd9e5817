"""What is checked of a model before any figure rests on it."""
