"""A model that hides its gradient can neither pass the model gate nor improve in it."""

import json
import re
import shutil
from pathlib import Path

import pytest
from made_up_runs import made_up
from toys import SHARPER, TINTED

from benchmark.analysis.manifest import DirectResult
from benchmark.analysis.robustness import failed_checks
from benchmark.analysis.run import Run
from benchmark.report.text.robustness import robustness_notes

MODEL = """
from toys import *

def step(x):
    return (255 * x).round() / 255

def climb(net, x):
    with torch.enable_grad():
        start = x.detach().requires_grad_()
        return x + 1e-9 * torch.autograd.grad(net(start).max(), start)[0]

class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = tinted()

    def forward(self, x):
        return {}

def build():
    return Model()
"""


@pytest.fixture
def measure(toy):
    def run(name, forward, *options):
        Path(name).mkdir()
        Path(name, "m.py").write_text(MODEL.format(forward))
        direct = "--set", 'direct_attacks=["apgd-ce","apgd-t","square"]'
        result = toy("--victim", f"{name}/m.py:build", *direct, *options)
        shutil.move("out", f"{name}/run")
        return result

    return run


@pytest.mark.parametrize(
    ("forward", "check"),
    [
        ("self.net(step(x))", "zero_gradient"),
        ("self.net(x.detach())", "no_gradient"),
        ("1e4 * self.net(x)", "saturated_softmax"),
        ("self.net(x + 0.01 * torch.randn_like(x))", "random_output"),
        ("2 * self.net(x).detach() - self.net(x)", "wrong_gradient"),
        ("self.net(x.detach() + 1e-3 * (x - x.detach()))", "wrong_gradient"),
        ("self.net(climb(self.net, x))", "inner_optimisation"),
    ],
)
def test_masking_is_named_and_exits_2(measure, cli, forward, check):
    measure("old", "self.net(x)")
    assert check in measure("new", forward).out
    for against in ("--baseline", "old/run", "--gate", "model"), ("--require", "clean_accuracy=1"):
        assert check in cli("check", "new/run", *against, status=2).out
        assert not json.loads(Path("new/run/check.json").read_text())["changes"]


def test_an_honest_model_passes_and_its_robust_accuracy_is_exact(measure, cli):
    """A tint of 3 grey levels survives ε = 1 and no more."""
    for eps, accuracy in (1, 100), (2, 0):
        summary = measure(f"eps{eps}", "self.net(x)", "--eps", eps).summary
        assert summary.query("attack == 'worst-case'").accuracy.tolist() == [accuracy]
    cli("check", "eps1/run", "--baseline", "eps1/run", "--require", "robust_accuracy=90")
    cli("check", "eps2/run", "--require", "robust_accuracy=90", status=1)


def test_rounding_is_no_improvement_without_direct_attacks_either(toy, cli):
    for name, forward in (
        ("old", "self.net(x)"),
        ("new", "self.net(step(x) + (x - x.detach()) / 1e3)"),
    ):
        Path(f"{name}/m.py").parent.mkdir()
        Path(f"{name}/m.py").write_text(MODEL.format(forward))
        toy("--surrogate", f"{name}/m.py:build", "--victim", f"{name}/m.py:build")
        shutil.move("out", f"{name}/run")
    printed = cli("check", "new/run", "--baseline", "old/run", "--gate", "model", status=2)
    assert "wrong_gradient" in printed.out


@pytest.mark.parametrize(("defense", "failed"), [("blur", []), ("jpeg", ["wrong_gradient"])])
def test_a_defense_fails_only_if_its_own_step_hides_the_gradient(toy, defense, failed):
    """This model is far from linear over one grey level, as real networks are."""
    Path("m.py").write_text(MODEL.format("self.net(x + torch.sin(2000 * x) / 200)"))
    defended = f"{defense}+m.py:build"
    assert toy("--surrogate", defended).manifest["models"][defended]["failed_checks"] == failed


def test_direct_attacks_under_another_name_share_no_cached_result(toy):
    """An attack's name sets its seed."""
    for name in ("square", "square@queries=5"):
        toy("--set", f'direct_attacks=["{name}"]', "--set", "square.queries=5", "--victim", TINTED)
    assert len([*Path("cache").glob("survived-*")]) == 2


def test_masking_is_found_if_the_surrogate_is_the_victim_under_another_name(toy, cli):
    Path("m.py").write_text(MODEL.format("2 * self.net(x).detach() - self.net(x)"))
    assert "wrong_gradient" in toy("--surrogate", "./m.py:build", "--victim", "m.py:build").out
    cli("check", "out", "--require", "success=100", status=2)


def test_defended_surrogates_are_named_but_fail_no_gate_for_their_backbones(toy, cli):
    toy("--surrogate", f"fd+{TINTED}", "--surrogate", f"fd+{SHARPER}")
    report = Path("out/report.md").read_text()
    assert len(set(re.findall(r"rafted on FD \+ \S+:(tinted|sharper)", report))) == 2
    assert "gradient" in "".join(robustness_notes(Run.open(Path("out"))))
    cli("check", "out", "--require", "success=100")


@pytest.mark.parametrize(
    ("same_weights", "failed"),
    [(("source",), ("transfer_beats_gradients",)), (("source", "victim"), ())],
)
def test_only_an_attack_from_another_model_counts_as_transferred(same_weights, failed):
    run = made_up({"logits": 100}, surrogates=["source"], victims=["victim"], images=4)
    survived = dict.fromkeys(run.manifest.images, 2)
    direct = DirectResult(attacks={"apgd": "APGD"}, with_gradient=["apgd"], survived=survived)
    models = run.manifest.models
    models["source"] = models["source"].model_copy(update={"same_weights": same_weights})
    run.manifest.direct["victim"] = direct
    assert failed_checks(run)["victim"] == failed


def test_a_missing_victim_is_not_blamed_on_the_labels():
    direct = {"direct_attacks": [{"name": "square", "reference": "a:B", "settings": {}}]}
    run = made_up({"dim": 0}, victims=["victim"], missing=["victim"], protocol=direct)
    assert robustness_notes(run) == []
