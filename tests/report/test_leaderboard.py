from pathlib import Path

from made_up_runs import SIX, made_up
from toys import LAYERED

from benchmark.analysis.run import Run
from benchmark.report.table import tabulate

USERS = """
import torch
from baselines.iterative import IterativeAttack

def eight_passes(model, images, targets, eps):
    for _ in range(8):
        torch.autograd.grad(model(images.requires_grad_()).sum(), images)
    return images

class Undeclared(IterativeAttack):
    def gradient(self, state):
        return sum(state.gradient_at(state.images) for _ in range(5))

class Declared(Undeclared):
    def passes_per_step(self):
        return 5
"""


def rankings(folder):
    table = tabulate(Run.open(Path(folder)))
    return [{line[1]: (line[0], line[4]) for line in t.rows} for t in table.rankings], table.notes


def test_attacks_are_ranked_by_the_passes_that_they_really_take(toy):
    Path("my.py").write_text(USERS)
    attacks = "mi-fgsm", "tim", "my.py:eight_passes", "my.py:Undeclared", "my.py:Declared"
    toy("--set", "passes=[5,20]", *(part for name in attacks for part in ("--attack", name)))
    (short, long), notes = rankings("out")
    assert short == {
        "MI-FGSM": ("1", "5"),
        "TIM": ("1", "5"),
        "my.py:Declared": ("1", "5"),
    }
    assert long == {
        "MI-FGSM": ("1", "20"),
        "TIM": ("1", "20"),
        "my.py:Declared": ("1", "20"),
        "my.py:eight_passes": ("4", "8"),
    }
    assert "my.py:Declared (steps=4,step=0.25)" in Path("out/report.md").read_text()
    assert "Not ranked at 20 passes, for taking more: my.py:Undeclared." in notes


def test_one_run_of_an_attack_serves_every_number_of_passes(toy):
    result = toy("--set", "passes=[10,20,30]")
    assert result.err.count("✓ Craft") == 1
    assert sorted(set(result.summary.passes)) == [10, 20, 30]


def test_steps_that_the_user_gave_are_kept(toy):
    result = toy("--set", "passes=[10,20]", "--set", "mi-fgsm.steps=15")
    assert set(result.summary.passes) == {15}
    assert rankings("out")[0] == [{"MI-FGSM": ("1", "15")}]


def test_a_step_that_the_user_gave_is_kept_and_is_an_entry_of_its_own(toy):
    attacks = "--attack", "mi-fgsm@step=0.01", "--attack", "mi-fgsm@step=0.5", "--attack", "tim"
    records = toy("--set", "passes=[5]", "--set", "tim.step=0.05", *attacks).records
    assert records.groupby("attack", sort=False).linf.max().tolist() == [1, 16, 4]
    assert len(rankings("out")[0][0]) == 3


def test_two_entries_that_give_the_same_row_are_refused(toy):
    attacks = "--attack", "dim", "--attack", "dim@steps=20"
    refused = toy("--set", "passes=[20,40]", *attacks, status=2)
    assert "dim and dim@steps=20 both give dim@steps=20" in refused.err


def test_cfm_gets_as_many_gradients_as_the_others_and_all_of_eps(toy):
    result = toy("--set", "passes=[2,5]", "--attack", "cfm", "--surrogate", LAYERED)
    assert sorted(set(result.summary.passes)) == [2, 5]
    assert set(result.records.linf) == {16}


def test_gradients_of_a_copy_are_not_ranked_as_free(toy):
    Path("my.py").write_text("import copy\n" + USERS.replace("(model(", "(copy.deepcopy(model)("))
    toy("--set", "passes=[5]", "--attack", "my.py:eight_passes")
    tables, notes = rankings("out")
    assert not tables
    assert "Not ranked, since no pass was counted: my.py:eight_passes." in notes


def test_an_attack_that_lacks_its_layer_leaves_the_other_rows_to_run(toy):
    summary = toy("--set", "passes=[4]", "--attack", "su", "--attack", "tim").summary
    assert set(summary[summary.status == "ok"].attack) == {"tim@steps=4,step=0.25"}
    assert "su@layer=" in summary.reason[0]


def test_the_recorded_leaderboard_names_attacks_by_title_and_orders_equal_means_by_rank():
    table = tabulate(Run.open(Path(__file__).parents[2] / "results/leaderboard"))
    assert "Not ranked at 20 passes, for taking more: VMI-FGSM and DeCowA." in table.notes
    order = [(-float(mean), int(rank)) for rank, _, mean, *_ in table.rankings[-1].rows]
    assert order == sorted(order)


def test_a_step_that_is_not_a_share_of_eps_is_left_alone(toy):
    Path("my.py").write_text(
        "from benchmark.attack.interface import SteppedAttack\n"
        "class Own(SteppedAttack):\n"
        "    step: float = 2 / 255\n"
        "    def snapshots(self, model, batch, steps): return (batch.images for _ in steps)"
    )
    result = toy("--set", "passes=[5]", "--attack", "my.py:Own", "--attack", "mi-fgsm")
    assert set(result.records.attack) == {"my.py:Own@steps=5", "mi-fgsm@steps=5,step=0.2"}


def test_a_leaderboard_without_its_victims_says_so():
    run = made_up({"dim": 5}, victims=SIX[1:2], missing=SIX[1:2], protocol={"passes": [10]})
    assert "Nothing is ranked, since no black-box victim was scored." in tabulate(run).notes
