"""Classifiers on [0, 1] RGB: the catalogue of pinned weights, and the tuned surrogate."""
