"""Writes the images of this project's gate: five crops of each sample photo, with its label.

Usage: python tests/gate/photos.py FOLDER
"""

import sys
from pathlib import Path

from torchvision.transforms.v2.functional import five_crop

from benchmark.data.photos import decode
from benchmark.data.sample import sample_photos

SIDE = 384
"""The photos are 512 px wide. Nothing is resampled, so every machine gets the same pixels."""


def write_crops(folder):
    folder.mkdir(parents=True, exist_ok=True)
    rows = ["file,label"]
    for index, photo in enumerate(sample_photos()):
        for place, crop in enumerate(five_crop(decode(photo), [SIDE, SIDE])):
            # Five in a row meet all four targets, which are dealt out in turn.
            crop.save(folder / (name := f"{index:02}-{place}.png"), compress_level=1)
            rows.append(f"{name},{photo.label}")
    (folder / "labels.csv").write_text("\n".join(rows) + "\n")


if __name__ == "__main__":
    write_crops(Path(sys.argv[1]))
