"""What recording costs a program."""

import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.processes import ENVIRONMENT, cost_of, shown, typical
from inspector.recording.command import environment_for

PROGRAM = [sys.executable, str(Path(__file__).with_name("recorded_programs.py"))]
SHAPES = {"chat": "a 1,000-step chat", "short": "1,000 short runs"}
ROUNDS = 3
STARTS = 60


def measure(bench, lgi):
    def cost(shape, saver, count, is_recorded):
        folder = tempfile.mkdtemp(dir=bench.data)
        where = os.path.join(folder, "app.sqlite") if saver == "SqliteSaver" else "none"
        recorder = [*lgi, "run", "--out", os.path.join(folder, "run.sqlite")] * is_recorded
        try:
            return cost_of([*recorder, *PROGRAM, shape, where, str(count)])
        finally:
            shutil.rmtree(folder)

    for shape, name in SHAPES.items():
        ways = (("SqliteSaver", False), (None, True), ("SqliteSaver", True))
        rounds = [[cost(shape, saver, 1000, is_recorded) for saver, is_recorded in ways] for _ in range(ROUNDS)]
        theirs, *recorded = map(typical, zip(*rounds, strict=True))
        for having, ours in zip(("no saver", "its own SqliteSaver"), recorded, strict=True):
            ratio = ours.seconds / theirs.seconds
            figures = shown(ours), "the run on SqliteSaver", shown(theirs), f"{ratio:.2f}×"
            # With a saver of its own, the program writes every checkpoint twice.
            target = ("at most 1.25×", ratio <= 1.25) if having == "no saver" else ("under 2×", ratio < 2)
            bench.row(f"`lgi run` of {name}, with {having}", *figures, *target)

    few, many = (cost("short", None, count, True) for count in (500, 5000))
    ratio = many.megabytes / few.megabytes
    figures = shown(many), "500 of them", shown(few), f"{ratio:.2f}× the memory"
    bench.row("`lgi run` of 5,000 short runs", *figures, "flat", ratio <= 1.1)

    hooked = {**ENVIRONMENT, **{k: v for k, v in environment_for("unused").items() if v != os.environ.get(k)}}
    pairs = [
        [cost_of([sys.executable, "-c", ""], each).seconds for each in (hooked, ENVIRONMENT)] for _ in range(STARTS)
    ]
    ours, theirs = (1000 * statistics.median(each) for each in zip(*pairs, strict=True))
    figures = f"{ours:.1f} ms", "the same with no hook", f"{theirs:.1f} ms", f"{ours - theirs:.1f} ms more"
    bench.row("a Python that never imports LangGraph", *figures, "at most 20 ms", ours - theirs <= 20)
