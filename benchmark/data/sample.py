"""The 20 labelled ImageNet photos that foolbox ships, so that a first run needs no data set."""

from importlib.metadata import distribution
from pathlib import Path

from benchmark.data.photos import Photo
from benchmark.errors import BenchmarkError
from benchmark.files import digest, file_digest

SHA256 = "32eda0c3da2688fa169af34f312f8a78342a94020c9e32cec0b9c0e1f0d37e78"


def sample_photos() -> list[Photo]:
    folder = Path(str(distribution("foolbox").locate_file("foolbox/data")))
    files = sorted(folder.glob("imagenet_*.jpg"))
    if digest({file.name: file_digest(file) for file in files}) != SHA256:
        raise BenchmarkError("The sample photos have changed. Run: pip install foolbox==3.3.4")
    return [Photo(folder, file.name, int(file.stem.rpartition("_")[2])) for file in files]
