"""The outputs of a finished plan: a run's record, or a folder of attacked photos."""
