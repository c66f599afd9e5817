"""A benchmark of transferable targeted adversarial attacks on image classifiers."""

__version__ = "0.3.0"
