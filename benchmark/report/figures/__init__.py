"""What a report draws: charts of its figures, and plates of its photos."""
