"""Listing a `langgraph dev` folder, beside loading its pickles with stand-ins for whatever they name."""

import pickle
import sys
from collections import defaultdict
from pathlib import Path

THREADS, STEPS = 130, 30


def write(folder, threads):
    """As the server flushes its InMemorySaver. Real folders have 4,000 checkpoints in 113 MB."""
    from langgraph.checkpoint.memory import InMemorySaver

    from benchmarks import recorded_programs

    recorded_programs.TEXT *= 4
    saver = InMemorySaver()
    graph = recorded_programs.agent(STEPS, saver)
    for number in range(threads):
        config = {"configurable": {"thread_id": f"t{number}"}, "recursion_limit": 2 * STEPS}
        graph.invoke({"messages": [("user", f"Where is order {number}?")]}, config)
    folder.mkdir(parents=True)
    for number, table in enumerate((saver.storage, saver.writes, saver.blobs), 1):
        (folder / f".langgraph_checkpoint.{number}.pckl").write_bytes(pickle.dumps(dict(table), 2))


class _Inert(pickle.Unpickler):
    def find_class(self, module, name):
        harmless = {"encode": str.encode, "bytes": bytes, "dict": dict, "defaultdict": defaultdict}
        return harmless[name]


def measure(bench, lgi):
    from benchmarks.processes import cost_of, shown, typical

    folder = bench.data / "dev/.langgraph_api"
    if not folder.exists():
        write(folder, THREADS)
    commands = [sys.executable, __file__, folder], [*lgi, "threads", folder], [*lgi, "threads", folder, "--json"]
    theirs, *forms = map(typical, zip(*([cost_of(each) for each in commands] for _ in range(5)), strict=True))
    ours, megabytes = max(forms), sum(each.stat().st_size for each in folder.iterdir()) / 1e6
    ratio = ours.seconds / theirs.seconds
    figures = shown(ours), "an inert load of its files", shown(theirs), f"{ratio:.1f}×"
    bench.row(f"`threads` of a `langgraph dev` folder of {megabytes:.0f} MB", *figures, "at most 2×", ratio <= 2)


if __name__ == "__main__":
    loaded = []
    for path in Path(sys.argv[1]).iterdir():
        with path.open("rb") as file:
            loaded.append(_Inert(file).load())
