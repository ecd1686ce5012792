# SPDX-License-Identifier: MIT
"""Reads what test programs report: TAP from cmocka and kselftest, JUnit XML from pytest."""

import re
from typing import Literal, NamedTuple
from xml.etree import ElementTree

Outcome = Literal["passed", "failed", "skipped"]


class Case(NamedTuple):
    name: str
    outcome: Outcome
    detail: str = ""


TAP_PLAN = re.compile(r"1\.\.(\d+)")
TAP_RESULT = re.compile(r"(ok|not ok) \d+ (?:- )?(.*?) ?(?:# (SKIP|XFAIL|XPASS)\b ?(.*))?")


def tap_case(result: re.Match[str], last_line: str, output: str) -> Case:
    verdict, name, directive, comment = result.groups()
    if directive == "SKIP" and not name:
        # cmocka has no place for a reason, so tests print one just before they skip.
        return Case(comment, "skipped", last_line or "no reason given")
    if directive in ("SKIP", "XFAIL"):
        return Case(name, "skipped", comment or "no reason given")
    if verdict == "ok" and directive != "XPASS":
        return Case(name, "passed")
    return Case(name, "failed", output)


def parse_tap(output: str) -> list[Case]:
    lines = output.splitlines()
    results = [(at, match) for at, line in enumerate(lines)
               if (match := TAP_RESULT.fullmatch(line))]
    bounds = [-1, *(at for at, _ in results), len(lines)]
    cases = []
    for (at, match), before, after in zip(results, bounds, bounds[2:]):
        said = [line for line in lines[before + 1:at] if not TAP_PLAN.fullmatch(line)]
        # The kselftest harness explains a failure before its result, and cmocka after.
        cases.append(tap_case(match, "".join(said[-1:]), "\n".join(lines[before + 1:after])))

    planned = sum(int(match[1]) for line in lines if (match := TAP_PLAN.fullmatch(line)))
    if planned != len(cases):
        cases.append(Case("(plan)", "failed", f"{len(cases)} of {planned} tests ran\n{output}"))
    return cases


def parse_junit(report: str) -> list[Case]:
    cases = []
    for test in ElementTree.fromstring(report).iter("testcase"):
        name = f"{test.get('classname', '').rpartition('.')[2]}::{test.get('name')}"
        problems = [child.text or "" for child in test if child.tag in ("failure", "error")]
        output = [child.text or "" for child in test if child.tag.startswith("system-")]
        skip = test.find("skipped")
        if problems:
            cases.append(Case(name, "failed", "\n".join(problems + output)))
        elif skip is not None:
            whole_file = skip.get("message") == "collection skipped"
            reason = skip.text if whole_file else skip.get("message")
            cases.append(Case(name, "skipped", reason or "no reason given"))
        else:
            cases.append(Case(name, "passed"))
    return cases


def with_status(cases: list[Case], status: int, output: str) -> list[Case]:
    """Adds a failure where the cases alone would hide a crash or an empty run."""
    if status and not any(case.outcome == "failed" for case in cases):
        return [*cases, Case("(exit)", "failed", f"exit status {status}\n{output}")]
    return cases or [Case("(exit)", "failed", f"no results\n{output}")]
