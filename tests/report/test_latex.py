"""Tables and references for a paper."""

import re
import subprocess
from pathlib import Path

import made_up_runs as runs
import pytest
from made_up_runs import SIX, made_up
from programs import program

from benchmark.analysis.run import Run
from benchmark.defenses.lookup import DEFENSES
from benchmark.experiments.files import attack_references
from benchmark.experiments.layout import Layout
from benchmark.models.catalogue import CATALOGUE
from benchmark.report import bibtex, latex
from benchmark.report.document import FRONT_PAGE, Report
from benchmark.report.text.references import _references

RESULTS = Path(__file__).parents[2] / "results"


def tex(*shown):
    return latex.render(Report(shown))


def compiled(folder, tables, options=None, end=""):
    """With `options`, as part of an article that has them."""
    (folder / "tables.tex").write_text(tables, "ascii")
    (folder / "paper.tex").write_text(
        rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,graphicx}}"
        rf"\begin{{document}}\input{{tables}}\typeout{{The paper goes on}}{end}\end{{document}}"
    )
    command = [program("pdflatex"), "-halt-on-error", "tables" if options is None else "paper"]
    subprocess.run(command, cwd=folder, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    log = next(folder.glob("*.log")).read_text("latin-1")
    assert ("The paper goes on" in log) == (options is not None)
    assert "Output written" in log
    return re.findall("Missing character.*|Float too large.*|Overfull.*|.*multiply defined", log)


@pytest.mark.parametrize("options", [None, "", "twocolumn"])
def test_every_kind_of_table_compiles_alone_and_inside_a_paper(tmp_path, options):
    tables = tex(*runs.every_kind(), runs.odd_names())
    assert r"=\ensuremath{<}script\ensuremath{>}\textbar{}\_\%\$x\$ \{\'e\}" in tables
    assert compiled(tmp_path, tables, options) == []


@pytest.mark.parametrize("name", FRONT_PAGE)
def test_the_main_tables_fit_a_two_column_article(tmp_path, name):
    tables = tex(Run.open(RESULTS / name))
    assert rf"\label{{tab:{name}}}" in tables
    assert compiled(tmp_path, tables, "twocolumn") == []


def test_a_leaderboard_of_three_lengths_fits_a_two_column_article(tmp_path):
    assert compiled(tmp_path, tex(runs.leaderboard()), "twocolumn") == []


def row_of(tables, title):
    return next(line for line in tables.splitlines() if line.startswith(title))


def test_the_best_of_each_column_is_bold_and_the_second_underlined():
    rates = {"dim": (10, 30), "tim": (20, 30), "logits": (5, 2)}
    tables = tex(made_up(rates, victims=SIX[1:3]))
    assert re.findall(r"\\(textbf|underline){([\d.]+)}", tables) == [
        *[("underline", "10.0"), ("textbf", "30.0"), ("underline", "20.0")],
        *[("textbf", "20.0"), ("textbf", "30.0"), ("textbf", "25.0")],
        ("underline", "2.0"),
    ]


def test_the_lowest_accuracy_under_attack_is_the_best():
    tables = tex(made_up({"dim": 70, "tim": 80}, layout=Layout(metrics=("accuracy",))))
    assert r"\textbf{20.0}" in row_of(tables, "TIM")


def test_seeds_give_a_mean_and_a_deviation():
    seeds = [made_up({"dim": 10 + 2 * s, "tim": 1}, protocol={"seed": s}) for s in range(3)]
    assert r"\textbf{12.0 \ensuremath{\pm} 2.0}" in row_of(tex(*seeds), "DIM")


def test_a_narrow_table_takes_one_column_and_a_wide_one_both():
    assert r"\begin{table}" in tex(made_up({"dim": 1}, victims=SIX[1:3]))
    assert r"\begin{table*}" in tex(runs.table2())


def test_no_folder_is_printed():
    attack, victim = "/home/a/my.py:attack", "models/b/net.onnx"
    tables = tex(made_up({attack: 1}, victims=(victim,), protocol={"data": "/home/a/photos"}))
    assert all(name in tables for name in ("my.py:attack", "net.onnx", "images of photos"))
    assert not re.search("home|models/", tables)


def test_the_references_are_those_of_the_attacks_and_models_that_were_scored():
    run = made_up({"dim": 1, "my.py:f": 2}, victims=("fd+vit_b16", "vgg19_bn"), missing=SIX[2:3])
    assert re.findall(r"@\w+{(\w+),", bibtex.render(Report([run]))) == [
        *("wang2023lfaa", "xie2019diversity", "he2016resnet"),
        *("liu2019distillation", "dosovitskiy2021vit"),
    ]


def test_everything_with_a_short_name_has_a_reference():
    references = _references()
    assert references["attacks"].keys() == attack_references().keys() - {"given"}
    assert references["models"].keys() == CATALOGUE.keys()
    assert references["defenses"].keys() == DEFENSES.keys() - {"jpeg", "blur"}


def test_bibtex_accepts_every_entry(tmp_path):
    papers = _references()["papers"]
    (tmp_path / "all.bib").write_text("".join(bibtex._entry(*p) for p in papers.items()), "ascii")
    end = r"\nocite{*}\bibliographystyle{plain}\bibliography{all}"
    compiled(tmp_path, "Text", "", end)
    printed = subprocess.check_output([program("bibtex"), "paper"], cwd=tmp_path, text=True)
    assert "Warning" not in printed
    assert (tmp_path / "paper.bbl").read_text().count(r"\bibitem") == len(papers)
    assert "[U+" not in (tmp_path / "paper.bbl").read_text()
    compiled(tmp_path, "Text", "", end)


def test_folders_are_kept_only_where_two_names_need_them():
    def named(*victims):
        return tex(made_up({"dim": 5}, victims=victims))

    assert "& v1/m.py:a & v2/m.py:a &" in named("v1/m.py:a", "v2/m.py:a")
    assert "covers m.py:a and m.py:b" in named("v1/m.py:a", "v2/m.py:b")
