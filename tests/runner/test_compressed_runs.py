import gzip
from pathlib import Path

import pytest

PLAIN, COMPRESSED = Path("out/predictions.csv"), Path("out/predictions.csv.gz")


@pytest.fixture
def compressed(toy):
    toy()
    COMPRESSED.write_bytes(gzip.compress(PLAIN.read_bytes()))
    PLAIN.unlink()
    return COMPRESSED.read_bytes()


def test_a_compressed_run_gives_the_same_summary_and_is_replaced_whole(cli, toy, compressed):
    cli("report", "out", "--out", "again.csv")
    assert Path("again.csv").read_text() == Path("out/summary.csv").read_text()
    toy()
    assert (PLAIN.exists(), COMPRESSED.exists()) == (True, False)


def test_damaged_or_changed_predictions_are_named(cli, compressed):
    for content, cause in [
        (compressed[:-20], "is damaged"),
        (compressed[:10] + b"\xff" * 40, "is damaged"),
        (b"plain text", "is damaged"),
        (gzip.compress(b"other predictions"), "has changed"),
    ]:
        COMPRESSED.write_bytes(content)
        assert f"{COMPRESSED} {cause}" in cli("report", "out", status=2).err
