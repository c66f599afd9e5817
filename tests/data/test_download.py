import hashlib
import shutil
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from toys import write_photos

from benchmark.data import nips2017
from benchmark.data.sets import open_set
from benchmark.errors import BenchmarkError
from benchmark.files import file_digest


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A loopback server with a small archive, laid out as the real one."""
    site = tmp_path / "site"
    images = write_photos(site / "repository/dataset/images", 2)
    table = images.with_name("images.csv")
    table.write_text("ImageId,TrueLabel,TargetClass\n01,2,3\n00,1,4\n")
    shutil.make_archive(site / "set", "zip", site, "repository")
    listing = subprocess.check_output(["shasum", "-a", "256", "00.png", "01.png"], cwd=images)

    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site))
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    url = f"http://127.0.0.1:{server.server_port}/set.zip"
    release = nips2017.Release(url, file_digest(table), hashlib.sha256(listing).hexdigest())
    monkeypatch.setattr(nips2017, "RELEASE", release)
    monkeypatch.setattr("benchmark.data.sets.user_cache_path", lambda _: tmp_path / "cache")
    yield site
    server.shutdown()
    server.server_close()


def test_nips2017_is_downloaded_once(site):
    photos = open_set("nips2017", "val", 0)
    assert [photo[1:4] for photo in photos] == [("images/01.png", 1, 2), ("images/00.png", 0, 3)]
    (site / "set.zip").unlink()
    assert open_set("nips2017", "val", 0) == photos


@pytest.mark.parametrize("fault", ["missing", "error page", "images/00.png", "images.csv"])
def test_a_bad_download_is_not_kept(site, tmp_path, fault):
    (site / "set.zip").unlink()
    if fault == "error page":
        (site / "set.zip").write_text("<html>Try later</html>")
    elif fault != "missing":
        (site / "repository/dataset" / fault).write_text("changed")
        shutil.make_archive(site / "set", "zip", site, "repository")
    with pytest.raises(BenchmarkError, match="by hand"):
        open_set("nips2017", "val", 0)
    assert not [path for path in (tmp_path / "cache").iterdir() if path.suffix != ".lock"]
