"""How each reading command's cost grows when a thread of each shape is made ten times as large.

    python -m benchmarks.growth [--data FOLDER] [--times K] [--only COMMAND] [SHAPE ...]

`make bench` prints the worst command for each shape. This prints them all.
"""

import argparse
import gc
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from inspector.analysis.audit import run as audit
from inspector.cli.main import run
from inspector.store.protocol import Store
from inspector.store.sqlite.store import SqliteStore
from inspector.support.tuning import GC_THRESHOLDS

MOST = 13
# The N of each shape of shapes.py. What a command costs on a thread of the size `TINY` is its start-up.
SIZES = {
    **dict.fromkeys(("long", "delta", "deltamsg", "deltadict", "subs", "forks", "forkchain"), 300),
    **dict.fromkeys(("send", "sendsub", "sendfail", "senddict", "sendmsg", "chans"), 300),
    **dict.fromkeys(("dict", "text", "oneline", "reptext"), 3000),
    **dict.fromkeys(("shuffle", "shuffleid", "rescore", "trim", "ints"), 1000),
}
TINY = 10
# The database follows the first word. --json is listed where it prints something else than the text does.
COMMANDS = (
    "threads",
    "history t",
    "history t --json",
    "show t",
    "show t --json",
    "show t --path x",
    "diff t",
    "diff t --json",
    "diff t 0 latest",
    "calls t",
    "sizes",
    "sizes t --path x --nodes",
    "audit",
    "doctor",
    "blame t x",
    "blame t x --json",
    "search needle",
    "search need.e --regex --json",
    "compare t t --left 0",
    "compare t",
    "stats t",
    "stats --by node,model",
    "export t --out OUT.json",
    "export t --out OUT.html",
    "compact --keep-last 5 --dry-run",
)
# Less is counted as this much: it cannot be told from noise, or fits in memory that start-up has freed.
LEAST_SECONDS, LEAST_MEGABYTES = 0.01, 3
# A result near its limit is measured again, and the median of all the runs counts.
MOST_TRIES = 7


class Use(NamedTuple):
    seconds: float
    megabytes: float
    output_bytes: int


class Growth(NamedTuple):
    command: str
    seconds: float
    time: float
    memory: float
    # Of the file or the output, whichever grew more.
    data: float

    @property
    def most(self):
        return max(MOST, self.data)

    @property
    def excess(self):
        return max(self.time, self.memory) / self.most


def measure(bench):
    for shape, n in SIZES.items():
        found = list(growths(bench.data, shape, n))
        slowest, fullest = max(found, key=lambda g: g.time / g.most), max(found, key=lambda g: g.memory / g.most)
        most = max(slowest.most, fullest.most)
        bench.row(
            f"`{shape}`, N = {10 * n:,}",
            f"`{slowest.command}`, {slowest.seconds:.2f} s",
            f"N = {n:,}",
            f"{slowest.seconds / slowest.time:.2f} s",
            f"{slowest.time:.1f}× the time; `{fullest.command}`, {fullest.memory:.1f}× the memory",
            f"at most {most:.0f}×" + ", as the data grew" * (most > MOST),
            all(growth.excess <= 1 for growth in found),
        )


def growths(data, shape, n, commands=COMMANDS):
    files = [database(data, shape, size) for size in (TINY, n, 10 * n)]
    for command in commands:
        if growth := in_a_fork(growth_of, command, files):
            yield Growth(*growth)


def database(data, shape, n):
    path = data / "shapes" / f"{shape}-{n}.sqlite"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run([sys.executable, Path(__file__).with_name("shapes.py"), shape, str(n), path], check=True)
    return path


def growth_of(command, files):
    """None if the shape has nothing for the command to show."""
    audit.SMALLEST_STUDIED = 0  # or it would pass over some shapes at N, and study them only at 10N
    SqliteStore.logs = Store.logs  # likewise, `stats --by` has a short cut for small threads
    if use_of(command, files[0]) is None:  # this also imports what the command needs, for the forks below
        return None
    runs = [[], [], []]
    for tries in range(1, MOST_TRIES + 1):
        for size in (0, 1, 2, 1, 0):  # in turns, so that a slow spell of the machine falls on all alike
            runs[size].append(in_a_fork(use_of, command, files[size]))
        tiny, small, large = (Use(*map(statistics.median, zip(*uses, strict=True))) for uses in runs)
        seconds = [max(use.seconds - tiny.seconds, LEAST_SECONDS) for use in (small, large)]
        megabytes = [max(use.megabytes - tiny.megabytes, LEAST_MEGABYTES) for use in (small, large)]
        data = max(files[2].stat().st_size / files[1].stat().st_size, large.output_bytes / max(small.output_bytes, 1))
        growth = Growth(command, seconds[1], seconds[1] / seconds[0], megabytes[1] / megabytes[0], data)
        if growth.excess <= 0.9 or (growth.excess <= 1 and tries >= 3) or (growth.excess > 2 and tries >= 2):
            break
    return growth


def use_of(command, path):
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/stdout", "wb") as out, open(os.devnull, "wb") as null:
        os.dup2(out.fileno(), 1)
        os.dup2(null.fileno(), 2)
        name, *arguments = (word.replace("OUT", f"{folder}/out") for word in command.split())
        gc.set_threshold(*GC_THRESHOLDS)
        started = time.process_time()
        status = run([name, str(path), *arguments])
        sys.stdout.flush()
        seconds = time.process_time() - started
        written = sum(each.stat().st_size for each in Path(folder).iterdir())
    if status not in (0, 1, 2):
        raise RuntimeError(f"lgi {command} exited {status} on {path}")
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    return None if status == 2 else Use(seconds, megabytes, written)


def in_a_fork(function, *arguments):
    """So that each run has its own peak of memory, and no cache of another's."""
    ours, theirs = os.pipe()
    sys.stdout.flush()
    gc.freeze()
    if (child := os.fork()) == 0:
        try:
            os.write(theirs, json.dumps({"result": function(*arguments)}).encode())
        except BaseException as error:
            os.write(theirs, json.dumps({"error": repr(error)}).encode())
        finally:
            os._exit(0)
    os.close(theirs)
    with open(ours) as pipe:
        answer = json.load(pipe)
    os.waitpid(child, 0)
    if "error" in answer:
        raise RuntimeError(answer["error"])
    return answer["result"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path(__file__).parent / "data")
    parser.add_argument("--times", type=int, default=1, metavar="K", help="multiply each N by K")
    parser.add_argument("--only", action="append", metavar="COMMAND", help="such as doctor")
    parser.add_argument("shapes", nargs="*", default=SIZES, help=", ".join(SIZES))
    args = parser.parse_args()
    if unknown := set(args.shapes) - set(SIZES):
        parser.error(f"unknown shapes: {', '.join(unknown)}")
    chosen = [command for command in COMMANDS if not args.only or command.split()[0] in args.only]
    is_met = True
    for shape in args.shapes:
        for each in growths(args.data, shape, args.times * SIZES[shape], chosen):
            is_met &= each.excess <= 1
            ratios = f"time {each.time:5.1f}×  memory {each.memory:5.1f}×  data {each.data:5.1f}×"
            verdict = "  missed" * (each.excess > 1)
            print(f"{shape:<10} {each.command:<40} {each.seconds:7.2f} s  {ratios}{verdict}", flush=True)
    sys.exit(0 if is_met else 1)
