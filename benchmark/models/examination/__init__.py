"""Checks that a model behaves as the benchmark assumes, before it is scored."""
