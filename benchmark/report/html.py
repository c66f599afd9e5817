"""A report as one HTML file that needs neither a network nor JavaScript."""

from benchmark.report.document import Report
from benchmark.report.templating import fill
from benchmark.report.text import names
from benchmark.report.text.captions import NO_PROOF
from benchmark.report.text.claims import METHOD, VERDICTS


def render(report: Report) -> str:
    words = {"verdicts": VERDICTS, "method": METHOD, "no_proof": NO_PROOF}
    return fill("report.html", report=report, names=names, **words)
