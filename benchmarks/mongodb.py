"""The first page of 100,000 threads on MongoDB, beside that of a tenth."""

from langgraph.checkpoint.base.id import uuid6

from benchmarks import recorded_programs
from benchmarks.processes import Cost, cost_of, on_a_terminal, shown, typical
from tests.store.mongodb.server import throwaway_mongod

THREADS = 100_000
ROUNDS = 5


def fill(database, threads):
    """The saver writes one thread, and that is copied under new ids."""
    graph = recorded_programs.agent(0, database.saver())
    graph.invoke({"messages": [("user", "Where is my order?")]}, {"configurable": {"thread_id": "first"}})
    collections = database.own.checkpoints, database.own.checkpoint_writes
    originals = [list(collection.find({}, {"_id": 0})) for collection in collections]
    for start in range(0, threads, 1000):
        batches = [], []
        for number in range(start, start + 1000):
            ids = {each["checkpoint_id"]: str(uuid6()) for each in originals[0]}
            for batch, documents in zip(batches, originals, strict=True):
                for each in documents:
                    links = {name: ids.get(each[name]) for name in each if name.endswith("checkpoint_id")}
                    batch.append({**each, **links, "thread_id": f"t{number}"})
        for collection, batch in zip(collections, batches, strict=True):
            collection.insert_many(batch)


def measure(bench, lgi):
    def until_threads_show(url):
        with on_a_terminal([*lgi, url]) as terminal:
            return Cost(terminal.wait_for("Where is my") - terminal.started, terminal.peak_megabytes())

    ways = {
        "`threads --limit 50`": lambda url: cost_of([*lgi, "threads", url, "--limit", "50"]),
        "TUI, until threads show": until_threads_show,
    }
    with throwaway_mongod() as server:
        databases = server.database("whole"), server.database("tenth")
        for database, threads in zip(databases, (THREADS, THREADS // 10), strict=True):
            fill(database, threads)
        for name, cost in ways.items():
            rounds = [[cost(database.url) for database in databases] for _ in range(ROUNDS)]
            whole, tenth = map(typical, zip(*rounds, strict=True))
            ratio = whole.seconds / tenth.seconds
            figures = shown(whole), "the same on a tenth", shown(tenth), f"{ratio:.1f}×"
            is_met = ratio <= 2 and whole.megabytes < 200
            bench.row(f"MongoDB, {THREADS:,} threads: {name}", *figures, "at most 2×, under 200 MB", is_met)
