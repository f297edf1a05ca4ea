"""Running the doctor on a file, and making one."""

import os

from more_scenarios import run

from inspector import Inspector
from tests.helpers import on, saver_at


def findings(path):
    with Inspector(path) as inspector:
        return inspector.doctor()


def rules(path):
    return sorted(finding.rule for finding in findings(path))


def only(path, rule):
    (finding,) = findings(path)
    assert finding.rule == rule
    assert finding.fix
    return finding


def ran(path, builder, *inputs, **options):
    with saver_at(path) as saver:
        run(builder, saver, on("t"), *inputs, **options)
    return path


def alarms(source, among=None):
    """The warnings and errors, of all threads or of some."""
    return [
        (finding.thread_id, finding.rule, finding.message)
        for finding in findings(source)
        if finding.severity != "info" and (among is None or among & {finding.thread_id, *finding.other_threads})
    ]


def seeds(usual):
    return range(*map(int, os.environ.get("DOCTOR_SEEDS", usual).split("-")))


def surprises(source, expected, unseen=None):
    """The threads whose findings are not as `flow_cases` expects. A store may show nothing of the rule `unseen`."""
    found = {thread: [] for thread in expected}
    for finding in findings(source):
        for thread in (finding.thread_id, *finding.other_threads):
            found[thread].append(finding.rule + "?" * (finding.severity == "info"))

    def is_expected(thread):
        optional = {rule.replace("~", "?") for rule in expected[thread] if "~" in rule}
        needed = [rule for rule in expected[thread] if "~" not in rule and rule != unseen]
        return sorted(rule for rule in found[thread] if rule not in optional) == needed

    return {thread: (expected[thread], found[thread]) for thread in expected if not is_expected(thread)}
