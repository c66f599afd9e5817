"""Recorded runs, and the rates and intervals that follow from them. Imports no torch."""
