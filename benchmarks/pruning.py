"""What pruning costs, and how long it holds up an application that writes to the same SQLite file."""

import os
import shutil
import sqlite3
import tempfile
import threading
import time
from contextlib import closing, contextmanager

from benchmarks.processes import cpu_cost_of, shown

# A fifth of what Python's sqlite3, and so SqliteSaver, waits for a lock before it raises.
LONGEST_WAIT_SECONDS = 1


def measure(bench, lgi):
    for name in ("long", "wide"):
        with tempfile.TemporaryDirectory(dir=bench.data) as folder:
            db, backup = shutil.copyfile(bench.db(name), os.path.join(folder, "db")), os.path.join(folder, "backup")
            theirs = cpu_cost_of([*lgi, "compact", db, "--keep-last", "1", "--out", os.path.join(folder, "copy")])
            for option, *rest in (("--apply", "--keep-last", "1", "--backup", backup), ("--undo", backup)):
                with _writer(db) as waits:
                    ours = cpu_cost_of([*lgi, "prune", db, option, *rest])
                result = f"{ours.seconds / theirs.seconds:.1f}×; a writer waited at most {max(waits):.2f} s"
                is_met = max(waits) < LONGEST_WAIT_SECONDS and ours.megabytes < 200
                target = f"a wait under {LONGEST_WAIT_SECONDS} s, under 200 MB"
                bench.row(
                    f"`prune {option}` of `{name}`", shown(ours), "`compact`", shown(theirs), result, target, is_met
                )


@contextmanager
def _writer(db):
    """Gives how long it waited for the lock, each time."""
    waits, stop = [], threading.Event()

    def write():
        with closing(sqlite3.connect(db, timeout=60, isolation_level=None)) as connection:
            connection.execute("CREATE TABLE IF NOT EXISTS beats (at)")
            while not stop.wait(0.02):
                started = time.perf_counter()
                connection.execute("BEGIN IMMEDIATE")
                waits.append(time.perf_counter() - started)
                connection.execute("INSERT INTO beats VALUES (?)", (started,))
                connection.execute("COMMIT")

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield waits
    finally:
        stop.set()
        thread.join()
