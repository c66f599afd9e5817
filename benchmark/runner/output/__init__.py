"""What a finished plan becomes: a run's record, or a folder of attacked photos."""
