"""What a report draws: charts of its figures, and image_grids of its photos."""
