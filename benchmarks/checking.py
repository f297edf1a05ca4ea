"""What `lgi check` costs."""

import subprocess
import sys
from pathlib import Path

from benchmarks.processes import cpu_cost_of, shown, typical

PROGRAM = str(Path(__file__).with_name("waiting_threads.py"))
ROUNDS = 5
# Runs a command, and prints the sum of the peak sizes of its process and of the graph's.
_BOTH_PEAKS = """
import resource, sys
from inspector.cli.main import run
status = run(sys.argv[1:])
with open("/proc/self/status") as file:  # its ru_maxrss starts at the benchmark's own
    own = int(file.read().partition("VmHWM:")[2].split()[0])
print(own + resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def measure(bench, lgi):
    def db(threads):
        path = bench.data / f"waiting-{threads}.sqlite"
        if not path.exists():
            partial = path.with_suffix(".partial")
            partial.unlink(missing_ok=True)
            subprocess.run([sys.executable, PROGRAM, "write", partial, str(threads)], check=True, capture_output=True)
            partial.rename(path)
        return str(path)

    def check(threads):
        return ["check", db(threads), "--graph", f"{PROGRAM}:builder"]

    def megabytes(threads):
        ran = subprocess.run([sys.executable, "-c", _BOTH_PEAKS, *check(threads)], check=True, capture_output=True)
        return int(ran.stdout.split()[-1]) * 1024 / 1e6

    commands = [*lgi, *check(1000)], [sys.executable, PROGRAM, "get_state", db(1000), "1000"]
    ours, theirs = map(typical, zip(*([*map(cpu_cost_of, commands)] for _ in range(ROUNDS)), strict=True))
    ours, ratio = ours._replace(megabytes=megabytes(1000)), ours.seconds / theirs.seconds
    figures = shown(ours), "`get_state` on each", shown(theirs), f"{ratio:.2f}×"
    bench.row("`check` of 1,000 waiting threads", *figures, "at most 2×", ratio <= 2)

    many = cpu_cost_of([*lgi, *check(10_000)])._replace(megabytes=megabytes(10_000))
    time, memory = many.seconds / ours.seconds, many.megabytes / ours.megabytes
    figures = shown(many), "1,000 of them", shown(ours), f"{time:.1f}× the time, {memory:.2f}× the memory"
    bench.row("`check` of 10,000", *figures, "10× and flat", time <= 10 and memory <= 1.25)
