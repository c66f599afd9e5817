"""Parsing and printing. Commands import torch only once they run, so `--help` starts at once."""
