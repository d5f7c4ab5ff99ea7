"""A comparison as JUnit XML, with a test case for each row."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from opari_py.analysis.comparison import Compared, Comparison, Scope
from opari_py.analysis.verdicts import Verdict
from opari_py.output.comparison_words import MEANINGS, cells, difference_text, label, summary
from opari_py.wording import printable

_SUITE = "opari-py compare"
_NOT_JUDGED = (Verdict.NOISE, Verdict.DISTURBED, Verdict.THROTTLED, Verdict.REGROUPED, Verdict.ADDED, Verdict.REMOVED)


def as_junit(compared: Compared) -> str:
    verdicts = [row.change.verdict for row in compared.rows]
    totals = {
        "name": _SUITE,
        "tests": str(len(verdicts)),
        "failures": str(verdicts.count(Verdict.SLOWER)),
        "errors": "0",
        "time": f"{compared.wall.change.new_s:.6f}",
    }
    suites = Element("testsuites", totals)
    suite = SubElement(suites, "testsuite", totals, skipped=str(sum(each in _NOT_JUDGED for each in verdicts)))
    suite.extend(map(_case, compared.rows))
    SubElement(suite, "system-out").text = "\n".join((summary(compared), *map(difference_text, compared.differences)))
    indent(suites)
    # Character references keep the file right, whatever the encoding of the standard output.
    body: bytes = tostring(suites, encoding="us-ascii")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body.decode()}'


def _case(row: Comparison) -> Element:
    """CI services follow a case by its class and name, so neither holds a line."""
    case = Element("testcase", classname="program", name=label(row.scope, row.match))
    if row.match:
        region = row.match.first
        case.set("classname", printable(":".join(filter(None, (region.file, region.function)))) or region.group)
        if row.scope is Scope.REGION:
            case.set("name", f"{printable(region.label)} [{region.id}]")
        if region.file:
            case.attrib |= {"file": printable(region.file), "line": str(region.line)}
    case.set("time", f"{row.change.new_s or 0:.6f}")
    name, place, base, new, percent, interval, verdict = cells(row)
    message = f"{verdict}: " + " to ".join(time for time in (base, new) if time != "-")
    if row.change.percent is not None:
        message += f", {percent}" + (f" (interval {interval})" if row.change.interval else "")
    if row.change.verdict is Verdict.SLOWER:
        SubElement(case, "failure", type="slower", message=message).text = f"{place} {name}: {message}".lstrip()
    elif row.change.verdict in _NOT_JUDGED:
        SubElement(case, "skipped", message=f"{message}. {MEANINGS.get(row.change.verdict, '')}".rstrip())
    SubElement(case, "system-out").text = message
    return case
