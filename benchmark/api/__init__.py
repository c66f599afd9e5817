"""The benchmark from Python: load images, craft, score, or run a whole table."""

from benchmark.api.crafting import craft
from benchmark.api.images import load
from benchmark.api.running import run
from benchmark.api.scoring import score
from benchmark.errors import BenchmarkError

__all__ = ["BenchmarkError", "craft", "load", "run", "score"]
