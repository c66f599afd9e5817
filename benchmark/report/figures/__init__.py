"""A report's charts and grids of images."""
