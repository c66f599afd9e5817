"""The training loop and its settings, the task of training a generator, and generator files."""
