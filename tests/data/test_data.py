import csv
import io
import os
import tarfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.io import savemat
from toys import write_photos

from benchmark.data import index
from benchmark.data.classes import Classes, imagenet
from benchmark.data.imagenet import DEVKIT, GROUND_TRUTH, META
from benchmark.data.photos import Photo, content_digests, decode, prepare
from benchmark.data.sets import open_set
from benchmark.data.tables import read_table
from benchmark.errors import BenchmarkError

PYTHON, SEA_LION = "n01744401", "n02077923"


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def labels(path, split="val", seed=0):
    return {photo.name: photo.label for photo in open_set(str(path), split, seed)}


@pytest.mark.parametrize("text", ["62", PYTHON, "rock python", "Rock_Snake", " Python\xa0sebae "])
def test_a_class_by_index_id_or_name(text):
    assert imagenet().find(text) == 62


@pytest.mark.parametrize(
    ("mode", "colour", "kind", "expected"),
    [
        ("L", 90, "PNG", (90, 90, 90)),
        ("CMYK", (255, 0, 0, 0), "TIFF", (0, 255, 255)),
        ("P", (10, 20, 30), "GIF", (10, 20, 30)),
        ("RGBA", (10, 20, 30, 0), "PNG", (255, 255, 255)),
        ("I;16", 90 * 257, "PNG", (90, 90, 90)),
        ("RGB", (0, 0, 0), "WEBP", (0, 0, 0)),
    ],
)
def test_images_read_as_a_viewer_shows_them(tmp_path, mode, colour, kind, expected):
    Image.new(mode, (8, 8), colour).save(tmp_path / "a.JPEG", kind)
    assert decode(Photo(tmp_path, "a.JPEG")).getpixel((4, 4)) == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.float32([0, 0.5, 1]), [0, 128, 255]),
        (np.int32([0, 128 * 257, 65535]), [0, 128, 255]),
        (np.uint16([0, 128 * 257, 65535]), [0, 128, 255]),
        (np.float32([0, 128, 300]), "from 0 to 300"),
        (np.float32([-1, 0, 1]), "from -1 to 1"),
        (np.float32([0, np.nan, 1]), "nan"),
        (np.int32([0, 2**20, 2**30]), "which is white"),
        (np.uint16([0, 2000, 4095]), "from 0 to 4095"),
    ],
)
def test_a_deep_tiff_is_scaled_or_refused(tmp_path, values, expected):
    Image.fromarray(values[None]).save(tmp_path / "scan.tif")
    photo = Photo(tmp_path, "scan.tif")
    if isinstance(expected, str):
        with pytest.raises(BenchmarkError, match=expected):
            decode(photo)
    else:
        assert np.asarray(decode(photo))[0, :, 0].tolist() == expected


def test_transferattacks_table_gives_the_targets(tmp_path):
    write_photos(tmp_path / "images", 2).joinpath("labels.csv").unlink()
    (tmp_path / "labels.csv").write_text("filename,label,targeted_label\n00.png,3,62\n01.png,4,150")
    assert [(p.label, p.target) for p in open_set(str(tmp_path), "val", 0)] == [(3, 62), (4, 150)]


def test_a_name_that_is_a_number_is_a_name_first():
    classes = Classes.of(4, ["0", "1", "10", "2"])
    assert [classes.find(text) for text in ("10", "2", "3")] == [2, 3, 3]


def test_a_class_called_train_is_no_split(tmp_path):
    touch(tmp_path, "bus/1.jpg", "train/2.jpg")
    assert len(open_set(str(tmp_path), "train", 0)) == 2


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (20, 10)).save(tmp_path / "a.jpg", exif=exif)
    assert decode(Photo(tmp_path, "a.jpg")).size == (10, 20)


def test_preparing_crops_the_centre_without_stretching(tmp_path):
    image = Image.new("RGB", (600, 200), "red")
    image.paste("blue", (190, 0, 410, 200))
    image.save(tmp_path / "a.png")
    pixels = prepare([Photo(tmp_path, "a.png")], 100)
    assert pixels.shape == (1, 3, 100, 100)
    assert pixels[0].flatten(1).unique(dim=1).tolist() == [[0], [0], [255]]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_truncated_and_huge_images_are_named(tmp_path):
    write_photos(tmp_path, 1)
    (tmp_path / "half.png").write_bytes((tmp_path / "00.png").read_bytes()[:2000])
    Image.new("1", (10_000, 10_000)).save(tmp_path / "huge.png")
    with pytest.raises(BenchmarkError, match=r"half\.png.*truncated"):
        content_digests([Photo(tmp_path, "half.png")])
    with pytest.raises(BenchmarkError, match=r"huge\.png.*100 megapixels"):
        content_digests([Photo(tmp_path, "huge.png")])


@pytest.mark.parametrize(
    "table",
    [
        "file,label\nb é.JPG,150\na.png,62\n",
        "\ufeffFile;Label\r\nb é.JPG;150\r\n\r\n;\r\na.png;62\r\n",
        'My photos, labelled\n\n"File name"\t"LABEL"\nb e\u0301\tsea lion\n./a.png\t62.0',
        "ImageId,TrueLabel\nb é,151\na,63\n",
        "file,true_label\nb é,150\na,62\n",
    ],
)
def test_label_tables_as_people_save_them(tmp_path, table):
    touch(tmp_path, "a.png", "b é.JPG", "._a.png", ".DS_Store", "Thumbs.db", "__MACOSX/c.png")
    (tmp_path / "labels.csv").write_bytes(table.encode())
    assert list(labels(tmp_path).items()) == [("b é.JPG", 150), ("a.png", 62)]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (b"file,label\na.png,1\n", "no row for 'a.jpg'"),
        (b"file,label\na.png,1\na.jpg,2\nc.png,3", "line 4: there is no image 'c.png'"),
        (b"file,label\na.png,1\na.png,2\n", "line 3: 'a.png' is listed twice"),
        (b"file,label\na,1\n", "a.jpg or a.png"),
        (b"file,label\na.png\n", "label is empty"),
        (b"file,label,label\na.png,1,2\n", "two 'label' columns"),
        (b"ImageId,TrueLabel\na.png,0\n", "start at 1"),
        (b"file;label\na.png;1.000\n", "Unknown class '1.000'"),
        (b"a.png,1\na.jpg,2\n", "no header"),
        ("file,label\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_faulty_table_names_the_cause(tmp_path, table, cause):
    touch(tmp_path, "a.png", "a.jpg")
    (tmp_path / "labels.csv").write_bytes(table)
    with pytest.raises(BenchmarkError, match=cause):
        labels(tmp_path)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    rows=st.dictionaries(st.text("abé ,;|'\"_-", min_size=1), st.integers(0, 999), min_size=1),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    above=st.sampled_from([[], [["My labels"]], [[], ["Made in 2027", ""]]]),
    order=st.permutations(range(3)),
    gaps=st.booleans(),
)
def test_any_table_reads_back_as_it_was_written(
    tmp_path_factory, rows, delimiter, quoting, ending, encoding, case, above, order, gaps
):
    expected = {f"x{name}.png": label for name, label in rows.items()}
    lines = [
        list(map(case, ["file", "label", "note"])),
        *([*row, "ok"] for row in expected.items()),
    ]
    table = tmp_path_factory.getbasetemp() / "labels.csv"
    with table.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator=ending)
        writer.writerows(above)
        for line in lines:
            writer.writerows([[line[column] for column in order], *[["", "", ""]] * gaps])
    photos = read_table(table, sorted(expected), imagenet().find)
    assert [(photo.name, photo.label) for photo in photos] == list(expected.items())


def test_a_large_tree_is_listed_once_and_then_only_where_it_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setattr(index, "WORTH_KEEPING", 2)
    touch(root := tmp_path / "tree", "a/1.jpg", "b/2.jpg")
    for folder in (root, root / "a", root / "b"):
        os.utime(folder, (0, 0))
    index.image_files(root)
    touch(root, "b/3.jpg")
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(folder) or scandir(folder))
    assert index.image_files(root) == ["a/1.jpg", "b/2.jpg", "b/3.jpg"]
    assert listed == [root / "b"]


def test_a_sliver_of_an_image_is_refused_before_it_is_enlarged(tmp_path):
    Image.new("RGB", (5100, 100)).save(tmp_path / "a.png")
    with pytest.raises(BenchmarkError, match="50 to 1"):
        prepare([Photo(tmp_path, "a.png")], 224)


def test_the_nips_layout(shared):
    photos = open_set(str(shared / "data/nips2017"), "val", 0)
    assert len(photos) == 500
    assert photos[0][1:4] == ("images/0c7ac4a8c9dfa802.png", 305, 778)


@pytest.mark.parametrize("root", ["", "ILSVRC/Data/CLS-LOC"])
def test_an_imagenet_root_gives_each_split(tmp_path, root):
    touch(tmp_path / root, f"train/{PYTHON}/t.JPEG", f"val/{SEA_LION}/v.JPEG")
    assert list(labels(tmp_path, "train")) == [f"{PYTHON}/t.JPEG"]
    assert labels(tmp_path, "val") == {f"{SEA_LION}/v.JPEG": 150}


def test_a_seeded_choice_takes_one_of_each_class_first(tmp_path):
    touch(tmp_path, *(f"{label}/{copy}.jpg" for label in range(20) for copy in range(5)))
    first, again, other = (list(labels(tmp_path, seed=seed).items())[:20] for seed in (0, 0, 1))
    assert sorted(label for _, label in first) == list(range(20))
    assert first == again
    assert set(first) != set(other)


@pytest.mark.parametrize("source", ["kaggle", "devkit", "archive"])
def test_the_flat_validation_folder(tmp_path, source):
    one, two = "ILSVRC2012_val_00000001", "ILSVRC2012_val_00000002"
    touch(tmp_path, f"val/{one}.JPEG", f"val/{two}.JPEG")
    with pytest.raises(BenchmarkError, match="LOC_val_solution"):
        labels(tmp_path)

    if source == "kaggle":
        rows = f"ImageId,PredictionString\n{two},{PYTHON} 1 2 3 4\n{one},{SEA_LION} 1 2 3 4\n"
        (tmp_path / "LOC_val_solution.csv").write_text(rows)
    else:
        kit = tmp_path if source == "devkit" else tmp_path / "elsewhere"
        touch(kit, GROUND_TRUTH)
        (kit / GROUND_TRUTH).write_text("2\n1\n")
        fields = [("ILSVRC2012_ID", object), ("WNID", object)]
        savemat(meta := io.BytesIO(), {"synsets": np.array([(1, PYTHON), (2, SEA_LION)], fields)})
        (kit / META).write_bytes(meta.getvalue())
        if source == "archive":
            with tarfile.open(Path(tmp_path, f"{DEVKIT}.tar.gz"), "w:gz") as archive:
                archive.add(kit / DEVKIT, DEVKIT)
    assert labels(tmp_path) == {f"{one}.JPEG": 150, f"{two}.JPEG": 62}
