"""Runs with made-up records, for testing reports without running an attack."""

import io
from dataclasses import replace
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmark.analysis.gallery import MAX_PAIRS, Gallery
from benchmark.analysis.manifest import Manifest, ModelInfo, RowInfo
from benchmark.analysis.run import COLUMNS, Run
from benchmark.experiments.files import read_experiment
from benchmark.experiments.layout import Layout, Panel, Quoted
from benchmark.experiments.protocol import NO_SURROGATE, Protocol

TITLES = {
    **{"resnet50": "ResNet-50", "densenet121": "DenseNet-121", "vgg19_bn": "VGG-19-BN"},
    **{"inception_v3": "Inc-v3", "inception_v4": "Inc-v4", "inception_resnet_v2": "IncRes-v2"},
    **{"mi-fgsm": "MI-FGSM", "dim": "DIM", "tim": "TIM", "po-trip": "Po-Trip", "logits": "Logits"},
    **{"cda": "CDA", "c-gsp": "C-GSP", "lfaa": "LFAA", "lfaa-plus": "LFAA+", "cfm": "CFM"},
    **{"swap": "Swap", "hgd": "HGD", "rp": "R&P", "nips-r3": "NIPS-r3", "fd": "FD", "nrp": "NRP"},
    **{"inception_v3_adv": "Inc-v3 adv", "inception_resnet_v2_ens": "IncRes-v2 ens"},
}
SIX = tuple(TITLES)[:6]
SEVEN = "inception_v3_adv", "inception_resnet_v2_ens", "hgd", "rp", "nips-r3", "fd", "nrp"
FRONT_ENDS = tuple(f"{name}+inception_v3" for name in ("rp", "nips-r3", "fd", "jpeg"))
TARGETS = {62: "rock python", 150: "sea lion", 426: "barometer", 843: "swing"}
RATES = {"mi-fgsm": 1, "dim": 4, "tim": 2, "po-trip": 12, "logits": 25}
RATES |= {"cda": 40, "c-gsp": 55, "lfaa": 75}
"""An order in which all of Table 2's claims about transfer hold."""
LABEL, OTHER = 1, 2
ODD = "=<script>|_%$x$ {é} #1 & ~^\\[中*.py:attack"


def made_up(
    rates=RATES,
    *,
    surrogates=("resnet50",),
    victims=SIX,
    missing=(),
    images=200,
    targets=TARGETS,
    white_box=95,
    texture=False,
    photos=False,
    protocol=None,
    **fields,
):
    """Each attack succeeds on its percentage of the pairs: a number, or one for each victim.

    The easiest pairs are the same for all, so an attack succeeds wherever a weaker one does.
    """
    place = np.arange(images)
    ease = 100 * np.random.RandomState(0).permutation(images) / images
    aims = np.array(list(targets))[place % len(targets)]
    names = [f"{index}.png" for index in place]
    models = {name: _model(name, missing) for name in (*surrogates, *victims)}
    models.pop(NO_SURROGATE, None)
    rows = [_row(s, name, missing, targets, texture) for s in surrogates for name in rates]
    cells = []
    for row in rows:
        for victim, rate in zip(
            victims, np.broadcast_to(rates[row.attack], len(victims)), strict=True
        ):
            if not row.reason and victim not in missing:
                hits = ease < (white_box if victim == row.surrogate and white_box else rate)
                cell = {"surrogate": row.surrogate, "attack": row.attack, "victim": victim}
                cell |= {"image": names, "label": LABEL, "target": aims, "margin": 0.0}
                cell |= {"prediction": np.where(hits, aims, np.where(ease < 60, OTHER, LABEL))}
                cell |= {"clean_prediction": np.where(ease < 10, OTHER, LABEL), "clean_margin": -9}
                cells.append(pd.DataFrame(cell | {"linf": 16, "rms": 12.75, "ssim": 0.7}))
    records = pd.concat(cells, ignore_index=True) if cells else pd.DataFrame(columns=list(COLUMNS))
    attacks = [{"name": name, "reference": "a.b:C", "settings": {"steps": 10}} for name in rates]
    asked = {"attacks": attacks, "surrogates": surrogates, "victims": victims, "data": "nips2017"}
    defaults = {
        "experiment": "",
        "title": "A made-up run",
        "profile": "standard",
        "command": "benchmark run --experiment made-up.toml",
        "created": datetime(2027, 1, 1, tzinfo=UTC),
        "protocol": Protocol(**asked | {"targets": tuple(targets)} | (protocol or {})),
        "environment": {"device": "CPU", "torch": "2.14.1"},
        "models": models,
        "rows": rows,
        "images": {name: f"{index:064}" for index, name in enumerate(names)},
        "set_size": max(images, 1000),
        "pairs": images,
        "left_out": 0,
        "target_names": targets,
        "class_names": {LABEL: "goldfish", OTHER: "great white shark"},
    }
    gallery = _gallery(rows, min(len(targets), MAX_PAIRS)) if photos else Gallery()
    return Run(Manifest(**defaults | fields), records[list(COLUMNS)].astype(COLUMNS), gallery)


def table1():
    victims = "resnet101", "densenet121", "vgg19_bn", "mobilenetv2", "inception_v3"
    quoted = Quoted(
        source="Table 1 of the LFAA paper",
        victims=victims,
        rates={NO_SURROGATE: {"swap": (6.1, 0.3, 1.6, 0.4, 0.9)}},
        untargeted={NO_SURROGATE: {"swap": (21.4, 40.1, 35.4, 41.5, 32.5)}},
    )
    return made_up(
        {"swap": 1},
        surrogates=(NO_SURROGATE,),
        victims=victims,
        targets={243: "bull mastiff"},
        experiment="table1",
        title="Table 1: swapping high frequencies",
        layout=Layout(metrics=("uasr", "tasr")),
        quoted=quoted,
    )


def table2(rates=RATES, **options):
    experiment = read_experiment("table2")
    fields = {"experiment": "table2", "title": experiment.title, "quoted": experiment.quoted}
    return made_up(rates, **{"missing": ["vgg19_bn"]} | fields | options)


def table3(**options):
    rates = {name: rate / 2 for name, rate in RATES.items() if name != "cda"}
    fields = {"experiment": "table3", "title": "Table 3: 100 targets", "texture": True}
    targets = dict.fromkeys(range(100, 200), "")
    return made_up(rates, surrogates=("densenet121",), targets=targets, **fields | options)


def table4(missing=SEVEN, victims=(*SEVEN, "inception_v3", *FRONT_ENDS)):
    rates = {"c-gsp": (15.9, 23.5, 62, 38.3, 37.1, 16, 13.2)}
    rates["lfaa"] = 24.2, 18.2, 68.6, 57.5, 57.1, 21.8, 10.1
    panels = (
        Panel(title="The paper's defenses", victims=SEVEN, mean="complete"),
        Panel(title="Front ends on Inc-v3", victims=("inception_v3", *FRONT_ENDS), mean="none"),
    )
    return made_up(
        {"c-gsp": 10, "lfaa": 30},
        victims=victims,
        missing=missing,
        experiment="table4",
        title="Table 4: defenses",
        layout=Layout(panels=panels),
        quoted=Quoted(source="The LFAA paper", victims=SEVEN, rates={"resnet50": rates}),
    )


def ablation(rates=(10, 20, 30, 45, 25, 15), **options):
    falling = np.linspace(1.4, 0.6, 6)
    return made_up(
        {f"lfaa@k={k}": rate * falling for k, rate in enumerate(rates, 1)},
        surrogates=("densenet121",),
        experiment="ablation-k",
        title="The size of the filter",
        layout=Layout(figures=("sweep",)),
        **options,
    )


def logit_2021():
    rates = {"logits@steps=20": (29.3, 3.0), "logits@steps=300": (72.5, 9.4)}
    victims = "densenet121", "inception_v3"
    return made_up(
        {"logits@steps=20": (45, 4), "logits@steps=300": (70, 10)},
        victims=victims,
        experiment="logit-2021",
        title="Zhao et al.: their Table 1",
        layout=Layout(confidence=99),
        quoted=Quoted(source="Zhao et al. (2021)", victims=victims, rates={"resnet50": rates}),
    )


def leaderboard():
    """As large as the real one. Each attack is two points ahead of the one before it."""
    names = read_experiment("leaderboard").layer["attacks"]
    rows = {f"{name}@steps={n}": (name, n) for name in names for n in (20, 100, 300)}
    rates = {row: 2 * names.index(name) + n / 10 for row, (name, n) in rows.items()}
    attacks = [
        {"name": row, "reference": "a.b:C", "settings": {}, "entry": name}
        for row, (name, _) in rows.items()
    ]
    protocol = {"attacks": attacks, "passes": (20, 100, 300)}
    run = made_up(rates, victims=SIX[1:], images=100, experiment="leaderboard", protocol=protocol)
    counted = (r.model_copy(update={"passes": 100 * rows[r.attack][1]}) for r in run.manifest.rows)
    return replace(run, manifest=run.manifest.model_copy(update={"rows": tuple(counted)}))


def odd_names():
    """Every kind of figure, with a user's text wherever it can go."""
    return made_up(
        {ODD: 30, f"lfaa@k={ODD}": 20},
        surrogates=(f"s{ODD}",),
        victims=(f"s{ODD}", f"v{ODD}"),
        targets={3: ODD, 4: "b"},
        images=10,
        photos=True,
        protocol={"data": ODD},
        title=f"ε {ODD}",
        command=f"benchmark run ``` {ODD}",
        layout=Layout(
            panels=(Panel(title=ODD, victims=(f"v{ODD}",)),),
            metrics=("tasr", "accuracy"),
            figures=("bars", "sweep", "frontier", "frequencies", "perturbations", "targets"),
            notes=(ODD,),
        ),
    )


def every_kind():
    spread = np.array([1, 1.3, 1, 0.5, 0.7, 0.4])
    rates = {name: rate * spread for name, rate in (RATES | {"lfaa-plus": 76, "cfm": 50}).items()}
    family = "resnet18", "resnet34", "resnet50", "resnet101", "resnet152"
    return [
        table1(),
        table2(rates, surrogates=SIX[:3]),
        table3(),
        table4(),
        made_up(
            {"c-gsp": (50, 45, 0, 40, 35), "lfaa": (40, 35, 0, 30, 30)},
            victims=family,
            experiment="resnet-family",
            title="The ResNet family",
            layout=Layout(figures=("bars",)),
        ),
        ablation(texture=True),
        made_up(rates, title="Frontier", layout=Layout(figures=("frontier",)), photos=True),
        logit_2021(),
        made_up(
            {"lfaa": 50},
            title="Pictures",
            layout=Layout(figures=("frequencies", "targets")),
            photos=True,
        ),
    ]


def _model(name, missing):
    front, _, backbone = name.partition("+")
    return ModelInfo(
        title=TITLES.get(front, front),
        origin=name,
        sha256=None if name in missing else "ab" * 32,
        reason="Its weights can't be had. Fetch them." * (name in missing),
        same_weights=(name,),
        backbone=TITLES.get(backbone, "IncRes-v2 ens" * (name in SEVEN[2:])),
        notes=("draws=4",) * (name == "rp+inception_v3"),
    )


def _row(surrogate, name, missing, targets, texture):
    attack = name.partition("@")[0]
    trained = attack in ("cda", "c-gsp", "lfaa", "lfaa-plus") and surrogate not in missing
    kind = (
        {"generator": "texture", "tile": 32} if texture or attack == "lfaa-plus" else {"width": 16}
    )
    curve = [
        {
            "seen": 5000 * step,
            "loss": 1.0,
            "success": {str(t): 100 * min(step, 5) / (5 + len(name) + t % 5) for t in targets},
        }
        for step in range(1, 11)
    ]
    card = {"settings": kind | {"crop": 128, "warmup": 0.8}, "targets": list(targets)}
    card |= {"curve": curve, "photos": 1000, "unlearned": [], "sha256": "cd" * 32}
    return RowInfo(
        surrogate=surrogate,
        attack=name,
        title=TITLES.get(attack, attack),
        changed_settings=(*(f"{k}={v}" for k, v in kind.items()), "photos=1000") * trained,
        bounded=attack != "swap",
        reason="Its surrogate has no weights." * (surrogate in missing),
        training_tflop=100.0 * len(name) if trained else None,
        crafting_tflop=0.5 if trained else 3.0 ** len(name[:7]),
        generators=(card,) * trained,
    )


def _gallery(rows, pairs):
    samples = sorted(Path(find_spec("foolbox").origin).parent.glob("data/imagenet_*.jpg"))
    random, files = np.random.RandomState(0), {}
    for pair in range(pairs):
        clean = np.asarray(Image.open(samples[pair]).convert("RGB").resize((224, 224)), int)
        for index in (None, *(index for index, row in enumerate(rows) if not row.reason)):
            change = np.kron(random.randint(-16, 17, (56, 56, 3)), np.ones((4, 4, 1), int))
            pixels = clean if index is None else (clean + change).clip(0, 255)
            Image.fromarray(pixels.astype(np.uint8)).save(
                png := io.BytesIO(), "PNG", compress_level=0
            )
            files[Gallery.name(pair, index)] = png.getvalue()
    return Gallery(files)
