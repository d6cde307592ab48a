"""Read a SARIF report as its findings: counts by rule, every error, and an example of each other rule."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from ctxmode.digest.model import FINDING, OVERVIEW, USEFUL, Draft, Sample, fading, note
from ctxmode.formats.json_document import load, opens_with
from ctxmode.formats.spec import Record, Records
from ctxmode.formats.structure import at, items_at
from ctxmode.text.lines import Passage
from ctxmode.text.measure import count, one_line

COLUMNS = ("rule", "level", "path", "start_line", "message")
FINDING_BYTES = 300
RULES_BYTES = 900


def matches(sample: Sample) -> bool:
    """Return True for a JSON object that has runs of a tool, or names the schema."""
    names_it = sample.name.endswith(".sarif") or (
        opens_with(sample, "$schema") and "sarif" in "".join(sample.lines[:5])
    )
    return opens_with(sample, "runs") and (names_it or opens_with(sample, "driver") or opens_with(sample, "ruleId"))


def records(source: Iterable[Passage], _: Sample) -> Records | None:
    """Read each result as a row."""
    report = load(source)
    return Records("SARIF", COLUMNS, _results(report)) if items_at(report, "runs") else None


def digest(source: Iterable[Passage], sample: Sample) -> Draft | None:
    """Count the findings, and give each error and each rule's first with its place."""
    if not (table := records(source, sample)):
        return None
    findings = [record.fields for record in table.rows]
    levels, rules = (Counter(finding[column] for finding in findings) for column in ("level", "rule"))
    by_level = ", ".join(f"{number:,} {level}" for level, number in levels.most_common())
    by_rule = ", ".join(f"{rule} {number:,}" for rule, number in rules.most_common())
    candidates = [note(f"SARIF report of {count(len(findings), 'finding')}: {by_level}".rstrip(": "))]
    candidates += [note(f"by rule: {by_rule}", OVERVIEW, RULES_BYTES)] if findings else []
    shown: Counter[str] = Counter()
    for finding in sorted(findings, key=lambda finding: finding["level"] != "error"):
        is_error, earlier = finding["level"] == "error", shown[finding["rule"]]
        if is_error or not earlier:
            shown[finding["rule"]] += 1
            place = ":".join(str(part) for part in (finding["path"], finding["start_line"]) if part)
            text = one_line(f"{finding['level']} {finding['rule']} at {place}: {finding['message']}", FINDING_BYTES)
            candidates.append(note(text, fading(FINDING if is_error else USEFUL, earlier)))
    return Draft(candidates, columns=COLUMNS)


def _results(report: Any) -> Iterator[Record]:
    for run in items_at(report, "runs"):
        rules = items_at(run, "tool", "driver", "rules")
        usual_levels = {str(at(rule, "id")): at(rule, "defaultConfiguration", "level") for rule in rules}
        for result in items_at(run, "results"):
            rule = str(at(result, "ruleId") or at(result, "rule", "id"))
            level = str(at(result, "level") or usual_levels.get(rule) or "warning")
            place = at(result, "locations", 0, "physicalLocation")
            path, line = at(place, "artifactLocation", "uri"), at(place, "region", "startLine")
            values = (rule, level, path, line, at(result, "message", "text"))
            yield Record(0, "", dict(zip(COLUMNS, values, strict=True)))
