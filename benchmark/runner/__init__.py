"""Cutting a Protocol into units, computing those that the store lacks, and recording the run."""
