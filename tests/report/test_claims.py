from dataclasses import replace

import pytest
from made_up_runs import (
    FRONT_ENDS,
    RATES,
    SEVEN,
    SIX,
    ablation,
    made_up,
    table1,
    table2,
    table3,
    table4,
)

from benchmark.analysis.claims import read_claims
from benchmark.analysis.verdicts import Verdict
from benchmark.experiments.files import experiment_files, read_experiment
from benchmark.report import html, markdown
from benchmark.report.document import Report

HOLDS, FAILS = Verdict.HOLDS, Verdict.FAILS
TOO_CLOSE, NOT_MEASURED = Verdict.TOO_CLOSE, Verdict.NOT_MEASURED
NOT_SETTLED = Verdict.NOT_SETTLED
OVER_CGSP = "LFAA transfers better than C-GSP."
OVER_ITERATIVE = "LFAA transfers better than every"


def judge(start, *runs):
    (found,) = (j for j in Report(runs).scorecard.judgements if j.claim.statement.startswith(start))
    return found


@pytest.mark.parametrize(("lfaa", "verdict"), [(75, HOLDS), (56, TOO_CLOSE), (45, FAILS)])
def test_the_verdict_follows_the_records(lfaa, verdict):
    run = table2(RATES | {"lfaa": lfaa})
    found = judge(OVER_CGSP, run)
    assert (found.verdict, found.stand_in) == (verdict, None)
    assert found.evidence[0].lead.value == pytest.approx(lfaa - 55)
    row = next(line for line in markdown.render(Report([run])).splitlines() if OVER_CGSP in line)
    assert {HOLDS: "Holds", TOO_CLOSE: "Too close", FAILS: "Doesn't hold"}[verdict] in row


def test_the_papers_figure_covers_the_victims_that_ours_does():
    (evidence,) = judge(OVER_CGSP, table2()).evidence
    assert evidence.quoted_lead == pytest.approx(42.0 - 30.225)
    assert "VGG" not in evidence.basis
    assert "over 200 pairs" in evidence.basis
    assert "width 16" in evidence.basis


def test_one_rival_that_is_ahead_breaks_a_claim_about_all():
    run = table2(RATES | {"tim": 50})
    assert judge(OVER_ITERATIVE, run).verdict == HOLDS
    found = judge("Every generative", run)
    assert found.verdict == FAILS
    assert "CDA 40.0%, TIM 50.0%" in found.evidence[0].rates


def test_one_surrogate_that_disagrees_breaks_a_claim():
    worse = table2(RATES | {"lfaa": 30}, surrogates=["densenet121"])
    found = judge(OVER_CGSP, table2(), worse)
    assert [evidence.verdict for evidence in found.evidence] == [HOLDS, FAILS]
    assert found.verdict == FAILS


def test_the_white_box_claim_looks_only_at_the_surrogate():
    rates = {name: [60 if rate > 30 else 100, *[rate] * 5] for name, rate in RATES.items()}
    found = judge("On the surrogate", table2(rates, white_box=None))
    assert (found.verdict, found.evidence[0].lead.value) == (HOLDS, pytest.approx(40))


def test_our_method_and_a_users_victim_count_for_nothing():
    rates = {"c-gsp": [50] * 6 + [0], "lfaa": [40] * 6 + [100], "lfaa-plus": 100}
    found = judge(OVER_CGSP, table2(rates, victims=(*SIX, "my.py:model")))
    assert found.evidence[0].lead.value == pytest.approx(-10)
    assert judge(OVER_CGSP, table2({"c-gsp": 5, "lfaa-plus": 90})).verdict == NOT_MEASURED


@pytest.mark.parametrize(
    ("start", "run", "reason"),
    [
        (OVER_CGSP, lambda: table2(protocol={"eps": 32}), "eps=32"),
        (OVER_CGSP, lambda: table2(surrogates=["inception_v3"]), "another surrogate"),
        (OVER_ITERATIVE, lambda: table2({"dim": 1, "lfaa": 50}), "without mi-fgsm, tim"),
        ("With 100 targets", table3, "textures"),
        ("LFAA transfers best", lambda: ablation(texture=True), "textures"),
        ("On average over seven", table4, "other victims"),
        ("On average over seven", lambda: table4(["nrp"], SEVEN), "other victims"),
    ],
)
def test_a_stand_in_gets_its_own_verdict_and_settles_nothing(start, run, reason):
    found = judge(start, run())
    assert (found.verdict, found.stand_in) == (NOT_MEASURED, HOLDS)
    assert reason in found.evidence[0].stand_in


def test_the_real_things_settle_their_claims():
    assert judge("With 100 targets", table3(texture=False)).verdict == HOLDS
    found = judge("On average over seven", table4(missing=()))
    assert (found.verdict, found.evidence[0].quoted_lead) == (HOLDS, pytest.approx(7.4, abs=0.05))
    assert not any(name in found.evidence[0].basis for name in FRONT_ENDS)


def test_k_is_best_only_if_it_beats_every_other():
    assert judge("LFAA transfers best", ablation()).verdict == HOLDS
    assert judge("LFAA transfers best", ablation((60, 20, 30, 45, 25))).verdict == FAILS


def test_the_swap_is_compared_with_the_clean_images():
    assert judge("Swapping", table1()).evidence[0].lead.value == pytest.approx(60 - 10)
    assert judge("The swap sometimes", table1()).verdict == TOO_CLOSE


def test_the_run_that_counts_is_the_most_like_the_papers_and_then_the_largest():
    small, large = table2(images=20), table2(RATES | {"lfaa": 30})
    unlike = table2(images=400, protocol={"eps": 32})
    assert judge(OVER_CGSP, small, large, unlike).verdict == FAILS
    assert judge(OVER_CGSP, unlike, large, small).verdict == FAILS


def test_a_users_experiment_makes_no_claims():
    assert "paper's claims" not in html.render(Report([made_up()]))
    assert judge(OVER_CGSP, table2({"dim": 1}), made_up()).verdict == NOT_MEASURED


def test_the_differences_from_the_paper_come_from_the_runs():
    report = Report([table2(), table3(images=100), made_up(images=7)])
    ours = {difference.topic: difference.ours for difference in report.differences}
    assert ours["Images"] == [("Table 2", "200 from nips2017."), ("Table 3", "100 from nips2017.")]
    assert ours["Budget"] == [("", "ε = 16 at 224 px.")]
    assert ("Table 2", "No weights for VGG-19-BN.") in ours["Models"]
    assert "Textures, not networks" in ours["Generators"][1][1]
    assert "Zhao et al." in html.render(report)


@pytest.mark.parametrize("claim", read_claims(), ids=lambda claim: claim.statement)
def test_a_claim_names_what_its_experiment_measures(claim):
    if claim.experiment not in experiment_files():
        pytest.skip(f"there is no experiment {claim.experiment}")
    layer = read_experiment(claim.experiment).layer
    assert {name for name in claim.ahead + claim.behind if "*" not in name} <= {*layer["attacks"]}
    assert {*claim.victims, *claim.stand_ins} <= {*layer["victims"], *claim.surrogates}
    assert {*claim.surrogates} == {*layer.get("surrogates", ["none"])}


@pytest.mark.parametrize(("gain", "verdict"), [(2.9, HOLDS), (3, NOT_SETTLED), (20, NOT_SETTLED)])
def test_generators_are_compared_only_once_both_have_converged(gain, verdict):
    run = table2()
    (card,) = next(row for row in run.manifest.rows if row.attack == "c-gsp").generators
    for point in card["curve"]:
        point["success"] = {"62": 50 + gain if point["seen"] > 25_000 else 50}
    found = judge(OVER_CGSP, run)
    assert found.verdict == verdict
    assert (f"{gain:.0f} points for C-GSP" in found.evidence[0].basis) == (verdict != HOLDS)
    assert judge("Every generative", run).verdict == HOLDS


def test_a_claim_about_100_targets_needs_them():
    run = made_up(surrogates=["densenet121"], targets={62: "rock python"}, experiment="table3")
    (judgement,) = Report([run]).scorecard.judgements
    assert judgement.verdict == NOT_MEASURED
    assert judgement.evidence[0].stand_in == "under 100 targets"


def test_a_weakened_rival_is_named_though_it_is_not_the_closest():
    run = table2(RATES | {"logits": 0})
    weakened = {"changed_settings": ("steps=1",)}
    rows = [r.model_copy(update=weakened) if r.attack == "logits" else r for r in run.manifest.rows]
    run = replace(run, manifest=run.manifest.model_copy(update={"rows": rows}))
    judgement = Report([run]).scorecard.judgements[1]
    assert "with changed settings" in judgement.words
    assert "Logits (steps=1)" in judgement.evidence[0].basis
