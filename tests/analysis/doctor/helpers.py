"""Running the doctor on a file, and making one."""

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
