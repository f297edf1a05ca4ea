"""Measures lgi beside its baselines, as whole processes in one run, and prints the table in docs/speed.md.

    python -m benchmarks.run [--data FOLDER] [GROUP ...]

The first run writes the databases (5 GB) and installs the peer. The group `postgres` fills a throwaway server (4 GB)
each time. Exits 1 if a target is missed. Linux only.
"""

import argparse
import shutil
import sqlite3
import statistics
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from benchmarks import checking, dev_folder, growth, mongodb, offline, pruning, recording, selecting
from benchmarks.processes import Cost, cost_of, on_a_terminal, shown, typical

HERE = Path(__file__).parent
LGI = [str(Path(sys.executable).with_name("lgi"))]
BASELINE = [sys.executable, str(HERE / "baselines.py")]
FIRST_THREAD_STEPS = {"long": 1003, "wide": 6, "fat": 13}
ROUNDS = 5
KEY_PRESSES = 200
SECONDS_BETWEEN_KEYS = 0.05


class Bench:
    def __init__(self, data):
        self.data = data
        self.missed = []

    def db(self, name):
        path = self.data / f"{name}.sqlite"
        if not path.exists():
            if name == "demo":
                subprocess.run([*LGI, "demo", "--out", path], check=True)
            elif name == "wide-meta":
                selecting.with_metadata(self.db("wide"), path)
            elif name.endswith("-x10"):
                tenfold(self.db(name.removesuffix("-x10")), path)
            else:
                subprocess.run(
                    [sys.executable, HERE / "make_workloads.py", self.data, name], check=True, stdout=sys.stderr
                )
        return str(path)

    def peer(self):
        venv = self.data / "peer"
        if not (venv / "bin/langgraph-checkpoint").exists():
            subprocess.run([sys.executable, "-m", "venv", venv], check=True)
            subprocess.run([venv / "bin/pip", "install", "-q", "langgraph-checkpoint-cli[sqlite]"], check=True)
        return [str(venv / "bin/langgraph-checkpoint")]

    def row(self, work, ours, against, theirs, result, target, is_met):
        print(
            f"| {work} | {ours} | {against} | {theirs} | {result} | {target}{'' if is_met else ' (missed)'} |",
            flush=True,
        )
        self.missed += [] if is_met else [work]

    def faster(self, work, commands, against, baseline, times, aim):
        theirs, *costs = in_turns([baseline, *commands])
        self.speed_up(work, worst(costs), against, theirs, times, aim=aim)

    def speed_up(self, work, ours, against, theirs, times, megabytes=None, aim=None):
        ratio, limit = theirs.seconds / ours.seconds, f", under {megabytes} MB" if megabytes else ""
        is_met = ratio >= times and ours.megabytes < (megabytes or float("inf"))
        self.row(
            work, shown(ours), against, shown(theirs), f"{ratio:.1f}× faster", f"{times}×{limit}{aimed(aim)}", is_met
        )

    def within(self, work, commands, name, times, megabytes=None, aim=None):
        theirs, *costs = in_turns([[*BASELINE, "bare_read", self.db(name)], *commands])
        ours = worst(costs)
        ratio, limit = ours.seconds / theirs.seconds, f", under {megabytes} MB" if megabytes else ""
        is_met = ratio <= times and ours.megabytes < (megabytes or float("inf"))
        self.row(
            work,
            shown(ours),
            "a bare read of every blob",
            shown(theirs),
            f"{ratio:.1f}×",
            f"at most {times}×{limit}{aimed(aim)}",
            is_met,
        )

    def floor(self):
        """What no tuning of lgi's own code can take off the rows that follow."""
        long, wide = self.db("long"), self.db("wide")
        for work, command, baseline in (
            ("`diff` of `long`", ["diff", long, "long"], ["libraries"]),
            ("`history --json` of `long`", ["history", long, "long", "--json"], ["bare_history", long]),
            ("`threads --json` of `wide`", ["threads", wide, "--json"], ["bare_threads", wide]),
            ("`sizes --json` of `wide`", ["sizes", wide, "--json"], ["bare_channels", wide]),
        ):
            ours, theirs = in_turns([[*LGI, *command], [*BASELINE, *baseline]])
            self.row(
                work, shown(ours), f"`{baseline[0]}`", shown(theirs), f"{ours.seconds / theirs.seconds:.1f}×", "", True
            )

    def history(self):
        baseline = [*BASELINE, "get_state_history", self.db("long")]
        theirs, text, as_json = in_turns([baseline, *both("history", self.db("long"), "long")], rounds=3)
        self.speed_up("`history` of `long`, with the story", text, "`get_state_history`", theirs, 40, 150)
        self.speed_up("`history --json` of `long`", as_json, "`get_state_history`", theirs, 30, 150, aim=80)

    def threads(self):
        baseline = [*self.peer(), "threads", "--db", self.db("wide")]
        self.faster(
            "`threads` of `wide`", both("threads", self.db("wide")), "the peer's `threads`", baseline, 20, aim=45
        )

    def selecting(self):
        selecting.on_sqlite(self, LGI)

    def diff(self):
        baseline = [*self.peer(), "diff", "long", "--db", self.db("long")]
        commands = both("diff", self.db("long"), "long")
        self.faster("`diff` of `long`", commands, "the peer's `diff`", baseline, 5, aim=9)

    def sizes(self):
        for name, times in (("long", 3), ("fat", 3), ("wide", 6)):
            self.within(f"`sizes` of `{name}`", both("sizes", self.db(name)), name, times, aim=3 if times > 3 else None)

    def postmortem(self):
        long = self.db("long")
        self.within("`doctor` of `long`", both("doctor", long), "long", 5, 200)
        searches = [*both("search", long, "tokyo"), *both("search", long, r"price \w+ price", "--regex")]
        self.within("`search` of `long`", searches, "long", 5, 200)
        blames = [*both("blame", long, "long", "messages"), *both("blame", long, "long", "messages[500].content")]
        self.within("`blame` of `long`", blames, "long", 5, 200)
        self.within("`doctor` of `wide`", both("doctor", self.db("wide")), "wide", 15, aim=8)

    def totals(self):
        wide = self.db("wide-meta")
        commands = [*both("stats", wide, "--by", "tenant"), *both("stats", wide, "--by", "day,node,model")]
        self.within("`stats --by` of `wide` with metadata", commands, "wide-meta", 10)
        query = [*LGI, "sql", wide, "SELECT name, sum(input_tokens) FROM calls GROUP BY ALL"]
        whole, part = median_cost(query, 1), median_cost([*query, "--meta", "tenant=tenant-7"], 1)
        figures = shown(whole), "the same on a fiftieth", shown(part), f"{whole.seconds / part.seconds:.1f}×"
        self.row("`sql` over the calls of `wide`", *figures, "under 300 MB", whole.megabytes < 300)

    def launch(self):
        for name, checkpoints in FIRST_THREAD_STEPS.items():
            pairs = [
                (
                    launch_time([*LGI, self.db(name)], f"{checkpoints:,} steps"),
                    launch_time([*BASELINE, "empty_app"], "first-frame"),
                )
                for _ in range(2 * ROUNDS)
            ]
            ours, theirs = map(statistics.median, zip(*pairs, strict=True))
            work = f"TUI, until threads show, `{name}`"
            self.row(
                work,
                f"{ours:.2f} s",
                "an empty Textual app",
                f"{theirs:.2f} s",
                f"{ours / theirs:.1f}×",
                f"at most 2×{aimed(1.6)}",
                ours <= 2 * theirs,
            )

    def steps(self):
        theirs = step_time(self.db("demo"), "refine-loop", last=7)
        for name, last in (("long", 1001), ("fat", 11)):
            ours = step_time(self.db(name), name, last)
            work = f"TUI, step key to diff, 95th percentile, `{name}`"
            figures = f"{ours * 1000:.0f} ms", "the same on a ten-step sample", f"{theirs * 1000:.0f} ms"
            self.row(work, *figures, f"{ours / theirs:.2f}×", "at most 1.2×", ours <= 1.2 * theirs)

    def scale(self):
        out = str(self.data / "compacted.sqlite")
        for name, *arguments in (
            ["sizes"],
            ["audit"],
            ["threads"],
            ["history", "long"],
            ["compact", "--keep-last", "5", "--force", "--out", out],
        ):
            small, large = in_turns([[*LGI, name, self.db(db), *arguments, "--json"] for db in ("long", "long-x10")])
            time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
            result = f"{time:.1f}× the time, {memory:.1f}× the memory"
            self.row(
                f"`{name}` of 4.2 GB",
                shown(large),
                "the same on `long`",
                shown(small),
                result,
                "10× and flat",
                time <= 10 and memory <= 1.25,
            )

    def growth(self):
        growth.measure(self)

    def dev(self):
        dev_folder.measure(self, LGI)

    def mongodb(self):
        mongodb.measure(self, LGI)

    def offline(self):
        offline.measure(self, LGI)

    def check(self):
        checking.measure(self, LGI)

    def prune(self):
        pruning.measure(self, LGI)

    def recording(self):
        recording.measure(self, LGI)

    def postgres(self):
        from benchmarks.postgres_workload import STEPS, fill, thread_id
        from tests.store.postgres.server import throwaway_server

        opened = thread_id(5000)
        measures = {
            "TUI, until threads show": lambda url: tui_cost([*LGI, url], f"{STEPS} steps"),
            "TUI, until one thread's diff shows": lambda url: tui_cost([*LGI, url, opened], f"→ step {STEPS - 2} "),
            "`threads --limit 50`": lambda url: slowest(both("threads", url, "--limit", "50")),
            "`history` of one thread": lambda url: slowest(both("history", url, opened)),
        }
        # These read every thread, so only their memory has a target.
        passes = {
            "TUI, until all are listed": lambda url, threads: tui_cost([*LGI, url], f" {threads:,} ─", 1),
            "`threads`": lambda url, _: median_cost([*LGI, "threads", url, "--json"], 1),
            "`sizes`": lambda url, _: median_cost([*LGI, "sizes", url, "--json"], 1),
        }
        with throwaway_server() as server:
            urls = {threads: server.url(f"threads_{threads}", "reader") for threads in (10_000, 100_000)}
            for threads in urls:
                fill(server, f"threads_{threads}", threads)
            on_all = {}
            for work, measure in {**measures, **passes}.items():
                small, large = (measure(url) if work in measures else measure(url, n) for n, url in urls.items())
                on_all[work] = large
                ratio, most = large.seconds / small.seconds, 2 if work in measures else None
                self.row(
                    f"Postgres, {work}",
                    shown(large),
                    "the same on a tenth",
                    shown(small),
                    f"{ratio:.1f}×",
                    f"at most {most}×, under 200 MB" if most else "under 200 MB",
                    ratio <= (most or ratio) and large.megabytes < 200,
                )
            doctor = selecting.tree_cost([*LGI, "doctor", urls[100_000], "--json"])
            selecting.on_postgres(self, LGI, urls[100_000], 100_000, on_all["`sizes`"], doctor)


GROUPS = (
    "floor",
    "history",
    "threads",
    "selecting",
    "diff",
    "prune",
    "sizes",
    "postmortem",
    "totals",
    "launch",
    "steps",
    "scale",
    "growth",
    "recording",
    "check",
    "offline",
    "dev",
    "mongodb",
    "postgres",
)


def aimed(aim):
    """A target fails the run. An aim is where the target should go next."""
    return f"; aim {aim}×" if aim else ""


def both(*arguments):
    return [[*LGI, *arguments], [*LGI, *arguments, "--json"]]


def median_cost(command, rounds=ROUNDS):
    return in_turns([command], rounds)[0]


def in_turns(commands, rounds=ROUNDS):
    """Each command's typical cost. They take turns, so that a slow spell of the machine falls on all alike."""
    return [typical(costs) for costs in zip(*([*map(cost_of, commands)] for _ in range(rounds)), strict=True)]


def slowest(commands):
    return worst(in_turns(commands))


def worst(costs):
    return Cost(*map(max, zip(*costs, strict=True)))


def launch_time(command, text):
    with on_a_terminal(command) as terminal:
        return terminal.wait_for(text) - terminal.started


def tui_cost(command, text, rounds=2 * ROUNDS):
    costs = []
    for _ in range(rounds):
        with on_a_terminal(command) as terminal:
            costs.append(Cost(terminal.wait_for(text) - terminal.started, terminal.peak_megabytes()))
    return typical(costs)


def step_time(path, thread, last):
    """Walks back from the last step, in a new process whenever the start is reached, so that no step is seen twice."""
    times = []
    while len(times) < KEY_PRESSES:
        with on_a_terminal([*LGI, path, thread]) as terminal:
            terminal.wait_for(f"→ step {last} ")
            terminal.idle(0.5)
            for step in range(last - 1, max(last - 1 - KEY_PRESSES, -1), -1):
                pressed = terminal.press("K")
                times.append(terminal.wait_for(f"→ step {step} ") - pressed)
                terminal.idle(SECONDS_BETWEEN_KEYS)
    return statistics.quantiles(times, n=20)[-1]


def tenfold(source, path):
    partial = shutil.copyfile(source, path.with_suffix(".partial"))
    with closing(sqlite3.connect(partial, isolation_level=None)) as connection:
        connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        connection.execute("ATTACH ? AS source", (source,))
        for table in ("checkpoints", "writes"):
            columns = ", ".join(row[1] for row in connection.execute(f"PRAGMA table_info({table})").fetchall()[1:])
            for copy in range(1, 10):
                connection.execute(
                    f"INSERT INTO main.{table} SELECT thread_id || '-{copy}', {columns} FROM source.{table}"
                )
    partial.rename(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=HERE / "data")
    parser.add_argument("groups", nargs="*", default=GROUPS, help=", ".join(GROUPS))
    args = parser.parse_args()
    if unknown := set(args.groups) - set(GROUPS):
        parser.error(f"unknown groups: {', '.join(unknown)}")
    args.data.mkdir(parents=True, exist_ok=True)
    bench = Bench(args.data.resolve())
    print("| work | lgi | against | its cost | result | target |\n| --- | --- | --- | --- | --- | --- |")
    for group in args.groups:
        getattr(bench, group)()
    sys.exit(1 if bench.missed else 0)
