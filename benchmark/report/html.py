"""A report as one HTML file that needs neither a network nor JavaScript."""

from benchmark.report import series
from benchmark.report.document import Report
from benchmark.report.templating import fill
from benchmark.report.text import names
from benchmark.report.text.captions import ROBUSTNESS_CAVEAT
from benchmark.report.text.claims import VERDICT_RULE, VERDICTS


def render(report: Report) -> str:
    words = {
        "series_title": series.TITLE,
        "verdicts": VERDICTS,
        "verdict_rule": VERDICT_RULE,
        "robustness_caveat": ROBUSTNESS_CAVEAT,
    }
    return fill("report.html", report=report, names=names, **words)
