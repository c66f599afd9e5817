"""Google's own client, against a stand-in on the loopback address. Nothing here reaches Google."""

import base64
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from google.auth.credentials import AnonymousCredentials
from google.cloud import vision
from google.cloud.vision_v1.services.image_annotator.transports import ImageAnnotatorRestTransport
from PIL import Image

from benchmark.models.cloud import CloudVision, mentions

SCORE = "score", "crafted", "--data", "clean", "--victim", "google-cloud-vision", "--out", "out"
LABELS = {100: ["Dog", "Mastiff"], 101: ["Cat"], 102: ["Mastiff"]}
LABELS |= {110: ["Reptile", "Snake"], 111: ["Cat"], 112: ["Bull mastiff"]}


@pytest.fixture
def service(cli, monkeypatch):
    """It labels an image by its grey."""
    state = SimpleNamespace(asked=[], failures={})

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            (request,) = json.loads(self.rfile.read(int(self.headers["Content-Length"])))[
                "requests"
            ]
            image = Image.open(io.BytesIO(base64.b64decode(request["image"]["content"])))
            state.asked.append(grey := image.getpixel((0, 0))[0])
            labels = {"labelAnnotations": [{"description": text} for text in LABELS[grey]]}
            status, reply = state.failures.get(grey, (200, labels))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps({"responses": [reply]}).encode())

        def log_message(self, *_):
            pass

    for folder, first in ("clean", 100), ("crafted", 110):
        Path(folder).mkdir()
        for index in range(3):
            Image.new("RGB", (40, 40), (first + index,) * 3).save(f"{folder}/{index}.png")
    Path("clean/labels.csv").write_text("file,label,target\n0,243,62\n1,243,62\n2,243,62\n")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        transport = ImageAnnotatorRestTransport(
            host=f"127.0.0.1:{server.server_port}",
            url_scheme="http",
            credentials=AnonymousCredentials(),
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(CloudVision, "client", vision.ImageAnnotatorClient(transport=transport))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield state
        server.shutdown()


def test_nothing_is_sent_before_the_number_is_stated_and_agreed(cli, service):
    assert "6 paid requests" in cli(*SCORE, status=2).err
    assert service.asked == []


def test_no_other_command_can_reach_it(cli, service):
    command = "run", "--experiment", "robustness", "--attack", "given@folder=crafted"
    options = "--surrogate", "none", "--data", "clean", "--size", 40, *SCORE[4:]
    assert "benchmark score" in cli(*command, *options, status=2).err
    assert service.asked == []


def test_labels_become_predictions_and_each_image_is_paid_for_once(cli, service):
    cli(*SCORE, "--yes")
    records = pd.read_csv("out/predictions.csv")
    assert records.prediction.tolist() == [62, -1, 243]
    assert records.clean_prediction.tolist() == [243, -1, 243]
    assert "paid" not in cli(*SCORE, "--target", "tabby").err
    assert sorted(service.asked) == sorted(LABELS)


@pytest.mark.parametrize("failure", [(503, {}), (200, {"error": {"code": 8, "message": "Quota"}})])
def test_a_failed_request_is_an_error_and_the_others_are_kept(cli, service, failure):
    service.failures[111] = failure
    assert "failed" in cli(*SCORE, "--yes", status=2).err
    assert not Path("out").exists()
    service.failures.clear()
    assert "2 paid requests" in cli(*SCORE, "--yes").err
    assert service.asked[5:] == [111, 112]


@pytest.mark.parametrize(
    ("label", "matches"),
    [("Rock Python", True), ("Snake", True), ("Rock", False), ("Snakes", False)],
)
def test_the_matching_rule(label, matches):
    assert mentions([label], ["rock python", "rock snake"]) is matches
