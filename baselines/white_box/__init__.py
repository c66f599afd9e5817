"""Untargeted attacks that run on the victim itself, to measure its robust accuracy."""
