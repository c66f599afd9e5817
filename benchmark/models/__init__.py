"""Classifiers of [0, 1] RGB images: the catalogue, users' models, and their speed-ups."""
