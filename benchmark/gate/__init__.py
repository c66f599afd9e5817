"""Whether a run is worse than its baseline, by paired per-image records. Imports no torch."""
