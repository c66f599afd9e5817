import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from benchmark.analysis.manifest import Manifest, ModelInfo, RowInfo, UnpairedImage
from benchmark.analysis.run import COLUMNS, Run
from benchmark.experiments.protocol import AttackChoice, Protocol
from benchmark.gate.changes import compare
from benchmark.gate.result import ExitStatus, check_run

PASS, REGRESSION, CANT_COMPARE = ExitStatus


def made_up(
    victims=("resnet50", "densenet121"),
    surrogate="resnet50",
    attacks=("dim", "lfaa"),
    *,
    images=20,
    weights=None,
    steps=10,
    card=None,
    noise=None,
    **fields,
):
    """Four targets on each image, half of them reached. `noise` seeds another environment."""
    targets = 0, 1, 2, 3
    hashes = {name: f"hash of {name}" for name in (surrogate, *victims)} | (weights or {})
    choices = [
        AttackChoice(name=name, reference=name, settings={"steps": steps}) for name in attacks
    ]
    cards = {"lfaa": ({"targets": targets, "photos": 100, "sha256": "first"} | (card or {}),)}
    asked = {"attacks": choices, "surrogates": [surrogate], "victims": victims, "data": "photos"}
    manifest = Manifest(
        **dict.fromkeys(["experiment", "title", "profile", "command"], ""),
        created="2027-01-01T00:00:00Z",
        protocol=Protocol(**(asked | {"targets": targets} | fields)),
        environment={},
        models={
            name: ModelInfo(
                title=name,
                origin=name,
                sha256=sha,
                same_weights=[n for n in hashes if hashes[n] == sha],
            )
            for name, sha in hashes.items()
        },
        rows=[
            RowInfo(
                surrogate=surrogate,
                attack=a,
                title=a,
                changed_settings=(),
                generators=cards.get(a, ()),
            )
            for a in attacks
        ],
        images={f"{image}.png": f"content {image}" for image in range(images)},
        set_size=images,
        pairs=4 * images,
        left_out=0,
        target_names={},
    )
    keys = {"attack": attacks, "victim": victims, "image": manifest.images, "target": targets}
    records = pd.MultiIndex.from_product(map(list, keys.values()), names=list(keys)).to_frame(False)
    margin = np.resize(np.random.default_rng(0).normal(0, 5, 4 * images), len(records))
    if noise is not None:
        margin = margin + np.random.default_rng(noise).normal(0, 2, len(records))
    records = records.assign(
        surrogate=surrogate,
        label=9,
        prediction=records.target.where(margin > 0, 9),
        margin=margin,
        clean_prediction=9,
        clean_margin=-10,
        linf=16,
        rms=10,
    )
    return Run(manifest, records.reindex(columns=list(COLUMNS)).astype(COLUMNS))


def edited(run, where="target >= 0", **columns):
    records = run.records.copy()
    chosen = records.eval(where)
    records.loc[chosen] = records.assign(**columns).loc[chosen]
    return replace(run, records=records)


def described(run, **fields):
    return replace(run, manifest=run.manifest.model_copy(update=fields))


def failures(run, baseline, gate="suite", **tolerances):
    result = check_run(run, baseline, gate, tolerances)
    assert not result.problems
    return {change.measure for change in result.having("regressed")}


def problems(run, baseline, gate="suite"):
    result = check_run(run, baseline, gate)
    assert result.outcome == CANT_COMPARE
    return " ".join(result.problems)


def written(folder):
    def refuse(constant):
        raise AssertionError(f"{constant} isn't JSON")

    text = Path(folder, "check.json").read_text()
    suite = ElementTree.parse(Path(folder, "check.xml")).find("testsuite")
    return json.loads(text, parse_constant=refuse), suite


BASELINE = made_up()


@pytest.mark.parametrize(
    ("columns", "suite", "model"),
    [
        ({}, set(), set()),
        ({"prediction": 9}, {"success", "kept_success"}, set()),
        ({"prediction": lambda r: r.target}, set(), {"success", "accuracy"}),
        ({"prediction": lambda r: r.prediction.replace(9, 8)}, set(), {"accuracy"}),
        ({"margin": lambda r: r.margin - 2}, {"margin"}, set()),
        ({"margin": lambda r: r.margin + 1}, set(), set()),
        ({"linf": 8}, {"linf"}, set()),
        ({"linf": 17}, {"linf"}, set()),
        ({"rms": 9}, {"rms"}, set()),
        ({"rms": 11}, {"rms"}, set()),
        ({"clean_prediction": 8}, {"clean_flips"}, {"clean_accuracy"}),
        ({"clean_margin": lambda r: r.clean_margin + r.target - 1.5}, {"clean_drift"}, set()),
    ],
)
def test_each_gate_fails_for_its_own_faults(columns, suite, model):
    run = edited(BASELINE, **columns)
    assert failures(run, BASELINE, "suite") == suite
    assert failures(run, BASELINE, "model") == model


@pytest.mark.parametrize("images", [1, 20])
def test_a_constant_model_fails_on_clean_accuracy(images):
    baseline = made_up(images=images)
    run = edited(baseline, prediction=8, clean_prediction=8, margin=0, clean_margin=0)
    assert "clean_accuracy" in failures(run, baseline, "model")


def test_noise_passes_over_a_hundred_measures_and_a_loss_in_one_cell_fails():
    cast = {"victims": tuple("abcde"), "attacks": tuple("stuvwxyz")}
    runs = [made_up(**cast, noise=seed) for seed in range(6)]
    assert len(compare(runs[1], runs[0])) > 100
    assert not any(failures(run, runs[0]) for run in runs[1:])
    weaker = edited(runs[1], "attack == 's' and victim == 'a'", margin=lambda r: r.margin - 2.5)
    assert [c.location for c in check_run(weaker, runs[0]).having("regressed")] == [
        "s on resnet50 → a"
    ]


def test_the_error_counts_an_image_once_and_sets_the_limit():
    run = edited(BASELINE, "image in ['0.png', '1.png']", rms=12)
    tolerances = {"z": 2, "rms": 1, "pairs": 0}
    change = next(c for c in compare(run, BASELINE, "suite", tolerances) if c.change)
    error = pd.Series([2] * 2 + [0] * 18).sem()
    assert (change.baseline, change.run, change.change) == pytest.approx((10, 10.2, 0.2))
    assert (change.error, change.limit, change.pairs) == pytest.approx((error, 1 + 2 * error, 80))
    capped = next(c for c in compare(run, BASELINE, "suite", {"z": 2, "rms": 1}) if c.change)
    assert capped.limit == pytest.approx(1 + 2 * pd.Series([2] * 8 + [0] * 72).sem())


def test_few_images_are_no_way_to_pass():
    baseline = edited(made_up(images=3), prediction=lambda r: r.target)
    run = edited(baseline, "image != '0.png'", prediction=9)
    assert "success" in failures(run, baseline)
    assert "success" not in failures(run, baseline, pairs=0)


def test_only_a_retrained_row_gets_the_wider_tolerance():
    run = edited(made_up(card={"sha256": "second"}), margin=lambda r: r.margin - 1)
    result = check_run(run, BASELINE, "suite", {"margin": 0.5, "retrained_margin": 2})
    assert {change.attack for change in result.having("regressed")} == {"dim"}


def test_compare_ignores_the_protocol():
    changes = compare(made_up(seed=1, images=10), BASELINE)
    assert {(change.pairs, change.change) for change in changes} == {(40, 0), (80, 0)}


def test_spelling_and_order_are_not_protocol():
    baseline = made_up(("a/m.py:f", "resnet50"), attacks=("a/my.py:attack", "lfaa"))
    run = made_up(
        ("resnet50", "b/m.py:f"),
        attacks=("lfaa", "b/my.py:attack"),
        weights={"b/m.py:f": "hash of a/m.py:f"},
        data="/elsewhere",
        max_images=20,
        targets=(3, 2, 1, 0),
        train_data="other",
        generators=("g.safetensors",),
    )
    images = {f"new/{name}": content for name, content in run.manifest.images.items()}
    records = run.records.assign(image="new/" + run.records.image).sample(frac=1, random_state=0)
    result = check_run(replace(described(run, images=images), records=records), baseline)
    assert result.outcome == PASS
    assert {change.change for change in result.changes} == {0}


def test_a_generators_setting_that_the_baseline_lacks_must_be_off():
    def run(**settings):
        settings["generator"] = "network"
        choice = AttackChoice(name="lfaa", reference="lfaa", settings=settings)
        plain = made_up(attacks=["lfaa"])
        protocol = plain.manifest.protocol.model_copy(update={"attacks": [choice]})
        return described(plain, protocol=protocol)

    format_2 = run(tile=96)
    assert check_run(run(restarts=0), format_2).outcome == PASS
    assert "lfaa.restarts is 2 in the run, and absent" in problems(run(restarts=2), format_2)


def test_an_image_that_a_set_holds_twice_pairs_with_its_own_copy():
    run = described(BASELINE, images=BASELINE.manifest.images | {"1.png": "content 0"})
    changes = [change for change in check_run(run, run).changes if change.measure != "kept_success"]
    assert {(c.pairs, c.change, c.error) for c in changes} == {(80, 0, 0)}


class LaterProtocol(Protocol):
    filters: dict[str, dict[str, int]]


@pytest.mark.parametrize("gate", ["suite", "model"])
@pytest.mark.parametrize(
    ("run", "named"),
    [
        (made_up(eps=8), "eps is 8 in the run, and 16 in the baseline"),
        (made_up(seed=1, size=299), "seed is 1"),
        (made_up(steps=5), "dim.steps is 5"),
        (made_up(attacks=("dim",)), "Attacks only in the baseline: lfaa"),
        (made_up(("resnet50", "vgg19_bn")), "Victims only in the run: vgg19_bn"),
        (made_up(card={"photos": 50}), "learned from 50 photos"),
        (made_up(images=19), "baseline with no match in content: 19.png"),
        (described(BASELINE, images=BASELINE.manifest.images | {"3.png": "?"}), "content: 3.png"),
        (edited(BASELINE, "image == '2.png'", label=8), "label: 2.png"),
        (edited(made_up(targets=(0, 1, 2, 4)), "target == 3", target=4), "targets is [0, 1, 2, 4]"),
        (edited(BASELINE, margin=np.nan), "margins only in the baseline"),
        (
            described(
                BASELINE,
                protocol=LaterProtocol(**dict(BASELINE.manifest.protocol), filters={"jpeg": {}}),
            ),
            'filters is {"jpeg": {}} in the run, and absent',
        ),
    ],
)
def test_a_difference_is_named(run, named, gate):
    assert named in problems(run, BASELINE, gate)


@pytest.mark.parametrize(
    ("kept", "named"),
    [
        ("victim == 'resnet50'", "dim on resnet50 → densenet121 has 0 of its 80 records"),
        ("index > 0", "has 79 of its 80 records"),
        ("target > 9", "no cells"),
    ],
)
def test_missing_records_never_pass(kept, named):
    run = replace(BASELINE, records=BASELINE.records.query(kept))
    for sides in ((run, BASELINE), (BASELINE, run), (run, run)):
        assert named in problems(*sides)


def test_cells_that_are_unavailable_on_both_sides_never_pass():
    dim, lfaa = BASELINE.manifest.rows
    models = dict(BASELINE.manifest.models)
    models["densenet121"] = models["densenet121"].model_copy(update={"reason": "No weights."})
    rows = dim, lfaa.model_copy(update={"reason": "No generator."})
    records = BASELINE.records.query("attack == 'dim' and victim == 'resnet50'")
    run = replace(described(BASELINE, models=models, rows=rows), records=records)
    assert "densenet121 is unavailable in the run: No weights." in problems(run, run)
    assert "lfaa on resnet50 is unavailable in the baseline: No generator." in problems(run, run)


@pytest.mark.parametrize("name", ["resnet50", "densenet121"])
def test_only_the_model_gate_allows_a_victim_other_weights(name):
    run = made_up(weights={name: "new"})
    assert f"weights of {name}" in problems(run, BASELINE)
    assert check_run(run, BASELINE, "model").outcome == PASS


def test_a_surrogate_that_is_no_victim_keeps_its_weights():
    run = made_up(("densenet121",), weights={"resnet50": "new"})
    assert "weights of resnet50" in problems(run, made_up(("densenet121",)), "model")


@pytest.mark.parametrize(
    ("old", "new"), [("m.py:f@runs/1.pt", "m.py:f@runs/2.pt"), ("v1.onnx", "out/v2.onnx")]
)
def test_a_new_checkpoint_is_paired_aloud_even_as_the_surrogate(old, new):
    result = check_run(made_up((new, "resnet50"), new), made_up((old, "resnet50"), old), "model")
    assert result.outcome == PASS
    assert result.notes == [f"{new} is compared with the baseline's {old}."]


@pytest.mark.parametrize(
    ("run", "baseline"),
    [
        (made_up(("m.py:f@3", "m.py:f@4")), made_up(("m.py:f@1", "m.py:f@2"))),
        (made_up(("m.py:small@2",)), made_up(("m.py:large@1",))),
        (made_up(("m.py:f@2",), "m.py:f@1"), made_up(("m.py:f@1",), "m.py:f@1")),
    ],
    ids=["ambiguous", "another factory", "no longer white-box"],
)
def test_models_are_not_paired_on_a_guess(run, baseline):
    assert "Victims only in the run" in problems(run, baseline, "model")


def test_a_defense_follows_its_backbones_checkpoint_and_is_never_taken_for_another():
    def defended(defense, backbone):
        run = made_up((name := f"{defense}+{backbone}",))
        models = dict(run.manifest.models)
        models[name] = models[name].model_copy(update={"backbone": backbone})
        return described(run, models=models)

    baseline = defended("jpeg", "old/m.py:f@1")
    assert check_run(defended("jpeg", "new/m.py:f@2"), baseline, "model").outcome == PASS
    assert "Victims only" in problems(defended("nrp", "old/m.py:f@1"), baseline, "model")


def test_without_labels_only_the_suite_gate_can_pass():
    run = edited(BASELINE, label=-1)
    assert check_run(run, run).outcome == PASS
    assert "no labels" in problems(run, run, "model")
    assert check_run(edited(run, prediction=lambda r: r.target), run, "model").outcome == REGRESSION


def test_the_files_and_the_terminal_hold_any_name_and_no_nan(cli, monkeypatch):
    monkeypatch.setattr("benchmark.cli.check.results.width", 80)
    name = '<b>&"[red]\x1b\x01é' + "long" * 20
    baseline = edited(made_up((name, "cloud")), "victim == 'cloud'", margin=np.nan)
    baseline.save(Path("baseline"))
    run = edited(baseline, "attack == 'dim'", prediction=9)
    edited(run, "attack == 'lfaa'", prediction=lambda r: r.target).save(Path("run"))
    printed = cli("check", "run", "--baseline", "baseline", "--out", "files", status=1).out

    assert printed.index("Regressed") < printed.index("Improved")
    assert "Not measured: margin of cloud" in printed
    assert "\x1b" not in printed
    assert "…" not in printed
    fields, suite = written("files")
    assert fields["outcome"] == "regression"
    assert fields["changes"][0]["victim"] == name
    assert [c["run"] for c in fields["changes"] if c["status"] == "unmeasured"] == [None] * 2
    assert [suite.get(count) for count in ("failures", "errors", "skipped")] == ["3", "0", "2"]
    assert all(case.text == case.get("message") for case in suite.iter("failure"))
    assert r'<b>&"[red]\x1b\x01é' in suite.find("testcase[failure]").get("name")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--baseline", "nowhere"], "isn't a run"),
        (["--gate", "modle"], "Did you mean 'model'"),
        (["--tolerance", "success"], "NAME=VALUE"),
        (["--tolerance", "success=nan"], "finite"),
        (["--tolerance", "accuracy=1"], "Unknown suite tolerance"),
        (["--require", "clean_acc=90"], "Did you mean 'clean_accuracy'"),
        (["--require", "clean_accuracy=0.9"], "percentage"),
        (["--require", "robust_accuracy=10"], "wasn't measured"),
    ],
)
def test_an_earlier_pass_is_never_left_behind(cli, arguments, named):
    BASELINE.save(Path("run"))
    cli("check", "run", "--baseline", "run")
    baseline = () if "--baseline" in arguments else ("--baseline", "run")
    cli("check", "run", *baseline, *arguments, status=2)
    fields, suite = written("run")
    assert fields["outcome"] == "cant_compare"
    assert named in fields["problems"][0]
    assert named in suite.find("testcase/error").text


@pytest.mark.parametrize(
    ("bound", "status"),
    [("clean_accuracy=90", 0), ("clean_accuracy=91%", 1), ("success=60", 0), ("success=30", 1)],
)
def test_a_bound_needs_no_baseline(cli, bound, status):
    edited(BASELINE, "image in ['0.png', '1.png']", clean_prediction=8).save(Path("run"))
    cli("check", "run", "--require", bound, status=status)
    assert (written("run")[1].get("failures") != "0") == bool(status)


def test_the_check_imports_no_torch(tmp_path):
    BASELINE.save(tmp_path)
    command = ["-X", "importtime", "-m", "benchmark", "check", tmp_path, "--baseline", tmp_path]
    imports = subprocess.run([sys.executable, *command], capture_output=True, check=True).stderr
    assert b" pandas\n" in imports
    assert b" torch\n" not in imports


def test_a_halved_step_in_real_runs(toy, cli):
    code = "def attack(model, images, targets, eps): return (images + eps / {}).clamp(0, 1)"
    for version in (1, 2):
        Path(f"v{version}").mkdir()
        Path(f"v{version}/my.py").write_text(code.format(version))
        toy("--attack", f"v{version}/my.py:attack")
        shutil.move("out", f"run{version}")
    assert "linf" in cli("check", "run2", "--baseline", "run1", status=1).out
    cli("check", "run2", "--baseline", "run1", "--tolerance", "linf=9", "--tolerance", "rms=9")


def test_a_model_that_lost_accuracy_in_real_runs(toy, cli):
    models = {"old": "TINTS", "scaled": "2 * TINTS", "worse": "TINTS * (TINTS > 0)"}
    for name, weights in models.items():
        Path(name).mkdir()
        Path(name, "m.py").write_text(f"from toys import *\ndef f(): return Tint(60 * {weights})")
        toy("--surrogate", f"{name}/m.py:f", "--victim", f"{name}/m.py:f")
        shutil.move("out", f"{name}/run")
    baseline = "--baseline", "old/run"
    assert "weights" in cli("check", "scaled/run", *baseline, status=2).out
    cli("check", "scaled/run", *baseline, "--gate", "model")
    assert "clean_accuracy" in cli("check", "worse/run", *baseline, "--gate", "model", status=1).out


def test_each_attack_of_our_own_gate_fails_on_losing_a_fifth_of_its_successes():
    baseline = Run.open(Path(__file__).parents[2] / "results/gate")
    for attack, records in baseline.records.groupby("attack"):
        hits = records[records.prediction == records.target]
        lost = hits.sample(frac=0.2, random_state=0).index
        predictions = baseline.records.prediction.mask(baseline.records.index.isin(lost), 0)
        result = check_run(edited(baseline, prediction=predictions), baseline)
        assert {change.attack for change in result.having("regressed")} == {attack}


def test_more_targets_on_the_same_images_do_not_widen_the_limit():
    baseline = edited(BASELINE, prediction=9)
    six = [f"{image}.png" for image in range(6)]
    run = edited(baseline, f"image in {six}", prediction=lambda records: records.target)
    assert failures(run, baseline, "model") == {"accuracy", "success"}


def test_images_without_a_pair_must_match_too():
    def run(content):
        predictions = dict.fromkeys(BASELINE.manifest.models, 0)
        image = UnpairedImage(content=content, label=0, predictions=predictions)
        return described(BASELINE, unpaired={"cat.png": image})

    assert check_run(run("same"), run("same"), "model").outcome == PASS
    assert "no match in content or label: cat.png" in problems(run("new"), run("old"), "model")
    assert check_run(run("new"), BASELINE, "model").outcome == PASS  # As in formats 1 and 2.
