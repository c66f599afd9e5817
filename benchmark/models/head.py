"""Models from TensorFlow put a background class before ImageNet's thousand."""

WITH_BACKGROUND = 1001


def classes_of(outputs: int) -> tuple[int, list[str]]:
    """Return the number of classes for this many outputs, and any note for the results table."""
    return (outputs - 1, ["background dropped"]) if outputs == WITH_BACKGROUND else (outputs, [])
