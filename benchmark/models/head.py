"""Models from TensorFlow put a background class before ImageNet's thousand."""

WITH_BACKGROUND = 1001


def classes_of(outputs: int) -> tuple[int, list[str]]:
    """How many classes a model with these outputs has, and what its column must say about it."""
    return (outputs - 1, ["background dropped"]) if outputs == WITH_BACKGROUND else (outputs, [])
