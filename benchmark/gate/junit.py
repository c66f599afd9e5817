"""A result as JUnit XML: a test for each measure, and one for whether the runs are comparable."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from benchmark.gate.changes import Change
from benchmark.gate.result import CheckResult
from benchmark.gate.wording import describe_requirement, headline, printable

TAGS = {"regressed": "failure", "unmeasured": "skipped"}
COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def render(result: CheckResult) -> str:
    root, gate = Element("testsuites"), printable(result.gate)
    suite = SubElement(root, "testsuite", name=f"{gate} gate")
    comparable = SubElement(suite, "testcase", classname=gate, name="comparable")
    if problems := list(map(printable, result.problems)):
        SubElement(comparable, "error", message=problems[0]).text = "\n".join(problems)
    for change in result.changes:
        names = {"classname": f"{gate}.{change.measure}", "name": printable(change.location)}
        case = SubElement(suite, "testcase", names)
        if tag := TAGS.get(change.status):
            # GitLab shows only an element's text, and other readers only its message.
            SubElement(case, tag, message=_describe(change)).text = _describe(change)
        else:
            SubElement(case, "system-out").text = _describe(change)
    for found in result.requirements:
        names = {"classname": f"{gate}.require.{found.measure}", "name": printable(found.location)}
        case, text = SubElement(suite, "testcase", names), printable(describe_requirement(found))
        if found.is_missed:
            SubElement(case, "failure", message=text).text = text
        else:
            SubElement(case, "system-out").text = text
    lines = map(printable, [headline(result), *result.notes])
    SubElement(suite, "system-out").text = "\n".join(lines)
    suite.attrib |= {name: str(len(list(suite.iter(tag)))) for name, tag in COUNTS.items()}
    indent(root)
    return tostring(root, "unicode", xml_declaration=True) + "\n"


def _describe(change: Change) -> str:
    if change.status == "unmeasured":
        return "Not measured"
    return (
        f"{change.measure} went from {change.baseline:.2f} to {change.run:.2f} {change.unit}: "
        f"a change of {change.change:+.2f}, with a limit of {change.limit:.2f}"
    )
