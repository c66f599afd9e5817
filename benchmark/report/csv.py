"""A report as CSV: a line for each victim's worst case, each cell, and each mean."""

from collections.abc import Iterator

import pandas as pd

from benchmark.analysis import masking
from benchmark.analysis.spreadsheet import to_csv
from benchmark.analysis.summary import paper
from benchmark.report.document import Report
from benchmark.report.table import Table
from benchmark.report.text.names import model_variant

DIGITS = {
    **dict.fromkeys(["clean_acc", "tasr", "tasr_low", "tasr_high", "uasr", "paper"], 2),
    **dict.fromkeys(["uasr_low", "uasr_high", "paper_uasr"], 2),
    **dict.fromkeys(["accuracy", "accuracy_low", "accuracy_high", "psnr"], 2),
    **dict.fromkeys(["ssim", "tflop"], 4),
    **dict.fromkeys(["asr_correct", "asr_correct_low", "asr_correct_high", "passes"], 2),
    "seconds": 4,
}
COLUMNS = [
    "surrogate",
    "attack",
    "victim",
    "white_box",
    "status",
    "reason",
    "variant",
    "n",
    *DIGITS,
]


def render(report: Report) -> str:
    tables = [section.table for section in report.sections.values()]
    frames = [pd.DataFrame(_lines(table), columns=COLUMNS) for table in tables]
    if len(tables) > 1:
        for frame, manifest in zip(frames, (table.manifest for table in tables), strict=True):
            frame["run"] = manifest.command
            frame["eps"], frame["seed"] = manifest.protocol.eps, manifest.protocol.seed
    return to_csv(pd.concat(frames).astype(dict.fromkeys(DIGITS, float)).round(DIGITS))


def _lines(table: Table) -> Iterator[dict[str, object]]:
    manifest = table.manifest
    for found in table.robustness:
        failed = [masking.describe(found.victim, check) for check in found.failed_checks]
        ends = zip(("accuracy", "accuracy_low", "accuracy_high"), found.worst, strict=True)
        variant = [
            *manifest.protocol.non_default_settings(),
            *model_variant(manifest, found.victim),
        ]
        yield {
            "surrogate": found.victim,
            "attack": "worst-case",
            "victim": found.victim,
            "white_box": True,
            "status": "unavailable" if failed else "ok",
            "reason": " ".join(failed),
            "variant": ", ".join(variant),
            "n": len(found.is_robust),
            "clean_acc": found.clean,
            **({} if failed else dict(ends)),
        }
    for row in table.summary:
        non_default_settings = [
            *manifest.protocol.non_default_settings(),
            *row.info.changed_settings,
        ]
        cells = [(name, cell, model_variant(manifest, name)) for name, cell in row.cells.items()]
        cells += [(f"mean({' '.join(mean.victims)})", mean, []) for mean in row.means.values()]
        for victim, figures, changes in cells:
            yield {
                "surrogate": row.info.surrogate,
                "attack": row.info.attack,
                "victim": victim,
                "white_box": figures.white_box,
                "status": "unavailable" if figures.reason else "ok",
                "reason": figures.reason,
                "variant": ", ".join([*non_default_settings, *changes]),
                "n": figures.n,
                "clean_acc": figures.clean_acc,
                **{
                    metric + suffix: end
                    for metric, rate in figures.rates.items()
                    for suffix, end in zip(("", "_low", "_high"), rate, strict=True)
                },
                "paper": paper(manifest, row.info, figures.victims, "tasr"),
                "paper_uasr": paper(manifest, row.info, figures.victims, "uasr"),
                "psnr": row.psnr,
                "ssim": row.ssim,
                "tflop": row.tflop,
                "passes": row.passes,
                "seconds": row.seconds,
            }
