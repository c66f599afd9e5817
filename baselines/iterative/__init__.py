"""Attacks that take gradient steps on each image: their shared loop, and one file for each."""

from baselines.iterative.loop import IterativeAttack, State

__all__ = ["IterativeAttack", "State"]
