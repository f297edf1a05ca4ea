"""What it costs to choose threads, and to examine all those of a large Postgres database."""

import shutil
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

from benchmarks.postgres_workload import start_of
from benchmarks.processes import ENVIRONMENT, Cost, cost_of, shown, typical

ROUNDS = 5
MOST_MEGABYTES = 300


def with_metadata(source, path):
    """A copy of `wide` as it would be had each run been given a tenant, a user and a release."""
    partial = shutil.copyfile(source, path.with_suffix(".partial"))
    number = "CAST(substr(thread_id, 6) AS INTEGER)"
    fields = f"'$.tenant', 'tenant-' || ({number} % 50), '$.user_id', {number}, '$.release', 'v1'"
    with closing(sqlite3.connect(partial)) as connection, connection:
        connection.execute(
            f"UPDATE checkpoints SET metadata = CAST(json_set(CAST(metadata AS TEXT), {fields}) AS BLOB)"
        )
    partial.rename(path)


def on_sqlite(bench, lgi):
    threads = [*lgi, "threads", bench.db("wide-meta"), "--no-preview"]
    # One thread, a fiftieth of them, and all.
    selections = [["--meta", each] for each in ("user_id=4711", "tenant=tenant-7", "release=v1")]
    for output in ([], ["--json"]):
        plain, *chosen = _in_turns([[*threads, *output, *each] for each in ([], *selections)])
        _row(bench, f"`threads --meta{' --json' * bool(output)}` of `wide`", max(chosen), "no selector", plain, 1.5)


def on_postgres(bench, lgi, url, threads, sizes, doctor):
    """`sizes` and `doctor` are the costs of those commands on the whole database."""
    middle = start_of(threads // 2)
    selections = [
        *(["--meta", each] for each in ("tenant=tenant-7", "user_id=4711")),
        *(["--status", each] for each in ("failed", "interrupted")),
        *([flag, middle] for flag in ("--since", "--before")),
        ["--next", "reply"],
    ]
    plain, *chosen = _in_turns([[*lgi, "threads", url, "--limit", "50", "--json", *each] for each in ([], *selections)])
    worst = Cost(*map(max, zip(*chosen, strict=True)))
    _row(bench, "Postgres, `threads --limit 50` with a selector", worst, "no selector", plain, 3, MOST_MEGABYTES)
    for parts, name in ((10, "a tenth"), (100, "a hundredth")):
        recent = tree_cost([*lgi, "doctor", url, "--json", "--since", start_of(threads - threads // parts + 1)])
        # It has to start and to choose, and a small selection gets one process where the whole gets three.
        most = round(3 / parts + plain.seconds * 2 / doctor.seconds, 2)
        _row(bench, f"Postgres, `doctor --since`, {name}", recent, "the whole `doctor`", doctor, most, MOST_MEGABYTES)
    _row(bench, "Postgres, a whole `doctor`", doctor, "`sizes`", sizes, 3, MOST_MEGABYTES)


def tree_cost(command):
    """Its memory is the sum of the peaks of the process and of those that it starts."""
    peaks, started = {}, time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=ENVIRONMENT) as process:
        while process.poll() is None:
            for path in Path("/proc").glob("[0-9]*/status"):
                with suppress(OSError, KeyError):
                    status = dict(row.split(":", 1) for row in path.read_text().splitlines())
                    if process.pid in (int(status["Pid"]), int(status["PPid"])):
                        peaks[path] = int(status["VmHWM"].split()[0])
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.3)
    if process.returncode not in (0, 1):
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - started, sum(peaks.values()) * 1024 / 1e6)


def _in_turns(commands):
    return [typical(costs) for costs in zip(*([*map(cost_of, commands)] for _ in range(ROUNDS)), strict=True)]


def _row(bench, work, ours, against, theirs, most, megabytes=None):
    ratio, limit = ours.seconds / theirs.seconds, f", under {megabytes} MB" if megabytes else ""
    is_met = ratio <= most and ours.megabytes < (megabytes or float("inf"))
    bench.row(work, shown(ours), against, shown(theirs), f"{ratio:.2f}×", f"at most {most}×{limit}", is_met)
