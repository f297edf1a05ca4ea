"""Work that is counted, not timed: a thread four times the size takes about four times the function calls.

benchmarks/growth.py measures time and memory, at larger sizes, for every shape and command.
"""

import cProfile

import pytest

from tests.releases import needs_current

SMALL, TIMES, SLACK = 60, 4, 1.2
SHAPES = (
    "delta", "deltamsg", "deltadict", "sendmsg", "senddict", "sendfail", "chans", "subs", "sendsub",
    "forks", "forkchain",
)  # fmt: skip
COMMANDS = (
    "doctor",
    "search needle",
    "blame t x",
    "history t",
    "show t",
    "diff t",
    "stats t",
    "export t --out OUT.html",
)


@needs_current
@pytest.mark.parametrize("shape", SHAPES)
def test_work_grows_as_the_thread_does(shape, tmp_path, lgi):
    from benchmarks.shapes import write_shape

    def calls(command, db):
        name, *arguments = command.replace("OUT", f"{db}.out").split()
        with cProfile.Profile() as profile:
            status = lgi(name, db, *arguments, *["--force"] * (name == "export")).status
        assert status in (0, 1) or (shape, name) == ("sendfail", "blame")  # which has no value to follow
        return sum(entry.callcount for entry in profile.getstats())

    files = [write_shape(shape, n, tmp_path / f"{n}.sqlite") for n in (2, SMALL, TIMES * SMALL)]
    too_much = {}
    for command in COMMANDS:
        _imports, fixed, small, large = (calls(command, db) for db in (files[0], *files))
        if large - fixed > TIMES * SLACK * max(small - fixed, fixed):
            too_much[command] = round((large - fixed) / (small - fixed), 1)
    assert not too_much
