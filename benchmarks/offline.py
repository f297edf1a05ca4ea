"""What an offline replay costs, beside the run itself."""

import os
import shutil
import sys
import tempfile

from benchmarks.processes import cpu_cost_of, shown, typical
from benchmarks.recording import PROGRAM

ROUNDS = 5


def measure(bench, lgi):
    for steps in (100, 1000):
        folder = tempfile.mkdtemp(dir=bench.data)
        try:
            _measure(bench, lgi, folder, steps)
        finally:
            shutil.rmtree(folder)


def _measure(bench, lgi, folder, steps):
    def run(name):
        return [*PROGRAM, "chat", os.path.join(folder, name), str(steps)]

    def replay(name):
        code = "--graph", f"{PROGRAM[1]}:replayed", "--python", sys.executable
        settings = "--config", f'{{"recursion_limit": {steps + 10}}}', "--out", os.path.join(folder, "out"), "--force"
        return [*lgi, "replay", os.path.join(folder, name), "t0", "0", "--offline", *code, *settings]

    cpu_cost_of([*lgi, "run", "--out", os.path.join(folder, "recording"), *run("plain")])
    sources = {"recording": "a recording", "plain": "a plain file"}
    rounds = [
        [cpu_cost_of(run(f"run-{number}")), *(cpu_cost_of(replay(name)) for name in sources)]
        for number in range(ROUNDS if steps == 100 else 1)
    ]
    theirs, *replays = map(typical, zip(*rounds, strict=True))
    for source, ours in zip(sources.values(), replays, strict=True):
        ratio = ours.seconds / theirs.seconds
        figures = shown(ours), "the run on SqliteSaver, with an instant model", shown(theirs), f"{ratio:.2f}×"
        target = ("at most 1.5×", ratio <= 1.5) if steps == 100 else ("under 2×", ratio < 2)
        bench.row(f"`replay --offline` of {steps:,} steps, from {source}", *figures, *target)
