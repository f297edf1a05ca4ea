#!/usr/bin/env python3
"""Compare lgi's JSON with what LangGraph's own get_state_history reported for the same file.

    python check.py [--lgi 'uv run lgi'] [DATABASE ...]      (default: every file in data/)

Each database is read from a copy, and the copy must be unchanged afterwards.
"""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

EMPTY = ([], {}, "", 0)  # a reducer's starting value, which only the graph's code knows


def differences(want, got, path):
    """Yield where `got` departs from `want`. An object in `got` may add a "$type" key."""
    if isinstance(want, dict) and "$mentions" in want:
        text = json.dumps(got, ensure_ascii=False)
        yield from (f"{path}: {word!r} not in {text[:80]}" for word in want["$mentions"] if word not in text)
    elif isinstance(want, dict) and isinstance(got, dict):
        fields = want.get("$has", want)
        for key, value in fields.items():
            if key in got:
                yield from differences(value, got[key], f"{path}.{key}")
            elif value is not None or "$has" not in want:
                yield f"{path}.{key}: missing"
        if "$has" not in want:
            yield from (f"{path}.{key}: unexpected" for key in got.keys() - fields.keys() - {"$type"})
    elif isinstance(want, list) and isinstance(got, list) and len(want) == len(got):
        for index, (a, b) in enumerate(zip(want, got, strict=True)):
            yield from differences(a, b, f"{path}[{index}]")
    elif want != got:
        yield f"{path}: want {want!r:.80}, got {got!r:.80}"


def unnamed(snapshot, history):
    """Before format 3, a plain edge's target is not in the file until that node has finished."""
    is_leaf = all(other["parent_id"] != snapshot["checkpoint_id"] for other in history)
    return is_leaf and snapshot.get("v", 4) < 3 and bool(snapshot["next"])


def snapshot_differences(want, got, names_optional):
    for key in ("parent_id", "step", "source"):
        yield from differences(want[key], got[key], key)
    if not (names_optional and set(got["next"]) <= {"?"}):
        yield from differences(want["next"], sorted(got["next"]), "next")

    values = want["values"]
    if "__end__" in got["values"] or values is None:  # the functional API reports its result alone
        yield from differences(values, got["values"].get("__end__"), "values.__end__")
    else:
        values = {k: v for k, v in values.items() if k in got["values"] or v not in EMPTY}
        yield from differences(values, got["values"], "values")

    for channel, size in want.get("sizes", {}).items():
        yield from differences(size, got["sizes"].get(channel), f"sizes.{channel}")

    unmatched = list(got["tasks"])
    for task in want.get("tasks", ()):
        if names_optional and task["error"] is None and not task["interrupts"]:
            continue
        named = [t for t in unmatched if t["name"] == task["name"] or (names_optional and t["name"] == "?")]
        match = next((t for t in named if t["id"] == task["id"]), None)
        match = match or next((t for t in named if t["id"] is None), None)  # left no row to take an id from
        if match is None:
            yield f"tasks: no {task['name']} with id {task['id']}"
            continue
        unmatched.remove(match)
        if (task["error"] is None) != (match["error"] is None) or (task["error"] or "") not in (match["error"] or ""):
            yield f"tasks.{task['name']}.error: want {task['error']!r}, got {match['error']!r}"
        yield from differences(task["interrupts"], match["interrupts"], f"tasks.{task['name']}.interrupts")


def compare(run, expected):
    """Return how many snapshots match, how many there are, and what differs. `run` gives a command's JSON."""
    faults, matched, total = [], 0, 0
    statuses = {thread["thread_id"]: thread["status"] for thread in run("threads")}
    faults += differences(sorted(expected), sorted(statuses), "threads")
    for thread, record in expected.items():
        root = record["histories"][""]
        if record["status"] != "unfinished" or not unnamed(root[0], root):
            faults += differences(record["status"], statuses.get(thread), f"{thread}: status")
        for ns, history in record["histories"].items():
            total += len(history)
            got = run("history", thread, "--ns", ns, "--values")
            if [s["checkpoint_id"] for s in got] != [s["checkpoint_id"] for s in history]:
                faults.append(f"{thread} {ns}: want {len(history)} checkpoints newest first, got {len(got)}")
                continue
            for want, have in zip(history, got, strict=True):
                found = list(snapshot_differences(want, have, unnamed(want, history)))
                matched += not found
                faults += (f"{thread} {ns} step {want['step']}: {text}" for text in found)
    return matched, total, faults


def check(lgi, source):
    """The same for a file and its expected file."""
    expected = json.loads(source.with_suffix(".expected.json").read_text(encoding="utf-8"))
    failures = []
    with tempfile.TemporaryDirectory() as folder:
        database = shutil.copyfile(source, Path(folder, source.name))

        def run(command, *args):
            done = subprocess.run([*lgi, command, database, *args, "--json"], capture_output=True, text=True)
            if done.returncode:
                failures.append(f"{command} {' '.join(args)}: exit {done.returncode}: {done.stderr.strip()[-200:]}")
                return []
            return json.loads(done.stdout)

        matched, total, faults = compare(run, expected)
        if database.read_bytes() != source.read_bytes():
            failures.append("the database was modified")
    return matched, total, [f"{source.name}: {fault}" for fault in (*failures, *faults)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--lgi", default="lgi", type=shlex.split)
    parser.add_argument("databases", nargs="*", type=Path)
    args = parser.parse_args()
    databases = args.databases or sorted(Path(__file__).with_name("data").glob("*.sqlite"))
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda path: check(args.lgi, path), databases))
    faults = [fault for _, _, found in results for fault in found]
    for fault in faults[:60]:
        print(fault)
    matched, total = (sum(result[i] for result in results) for i in (0, 1))
    print(f"{matched}/{total} snapshots match in {len(databases)} databases, {len(faults)} differences")
    sys.exit(1 if faults or not total else 0)
