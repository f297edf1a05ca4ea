"""The TUI follows a file that a busy graph is writing, and then meets a killed writer, a deletion and a new file.

    python -m benchmarks.soak [--recording] [MINUTES]

Exits 1 if the writer sees an error, the WAL grows, or lgi's memory outgrows the open thread. With --recording, the
writer is the recorder, and the file is neither deleted from nor replaced. Linux only.
"""

import argparse
import itertools
import multiprocessing
import os
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing, nullcontext
from pathlib import Path

from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

import inspector
from benchmarks.processes import on_a_terminal
from benchmarks.run import LGI

# SQLite trims its log at about 4 MB, unless a reader is in the way.
LARGEST_WAL_MB = 12
# The open thread grows, and opened afresh it takes about 8 kB a step.
MOST_KB_A_STEP = 10
MESSAGES_KEPT = 20
# Back through the steps, through every tab, and to the head again.
KEYS = "KKK]K]K]K]K]K]K]K]F"


def graph_on(connection, pause=0.01):
    def reply(state):
        time.sleep(pause)
        dropped = [RemoveMessage(id=old.id) for old in state["messages"][:-MESSAGES_KEPT]]
        return {"messages": [*dropped, AIMessage(os.urandom(150).hex())]}

    builder = StateGraph(MessagesState)
    builder.add_sequence([(name, reply) for name in ("plan", "act", "check")])
    builder.add_edge(START, "plan")
    return builder.compile(checkpointer=SqliteSaver(connection))


def turn(graph, thread, text="Go on."):
    graph.invoke({"messages": [HumanMessage(text)]}, {"configurable": {"thread_id": thread}}, durability="sync")


def write_forever(path, is_recording, begun, watched, stuck):
    """Every tenth turn is the followed thread's, and the rest go to new ones. With no patience, a lock is an error."""
    connection = sqlite3.connect(f"{path}.own" if is_recording else path, check_same_thread=False, timeout=0)
    with inspector.record(path) if is_recording else nullcontext():
        graph = graph_on(connection)
        turn(graph, "busy", "Begin.")
        begun.set()
        watched.wait()
        for number in itertools.count():
            turn(graph, f"other-{number // 10}" if number % 10 else "busy")
            if stuck.is_set():
                turn(graph_on(connection, pause=3600), "busy")


def one_turn(path, thread, text):
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        turn(graph_on(connection), thread, text)


def delete_and_replace(path, terminal):
    with closing(sqlite3.connect(path)) as connection:
        SqliteSaver(connection).delete_thread("busy")
    terminal.wait_for("has been deleted")
    one_turn(f"{path}.next", "replacement", "A new file.")
    for suffix in ("-wal", "-shm"):  # SQLite would apply the old file's log to the new one
        Path(path + suffix).unlink(missing_ok=True)
    os.replace(f"{path}.next", path)
    terminal.wait_for("Timeline · replacement")


def soak(path, minutes, is_recording):
    begun, watched, stuck = events = [multiprocessing.Event() for _ in range(3)]
    writer = multiprocessing.Process(target=write_forever, args=(path, is_recording, *events), daemon=True)
    writer.start()
    begun.wait()
    wal, memory = Path(f"{path}-wal"), []
    largest_wal = 0
    with on_a_terminal([*LGI, path, "busy"]) as terminal:
        terminal.wait_for("following")
        watched.set()
        for second in range(round(60 * minutes)):
            if second % 30 < len(KEYS):
                terminal.press(KEYS[second % 30])
            terminal.idle(1)
            memory.append(terminal.peak_megabytes("VmRSS"))
            largest_wal = max(largest_wal, wal.stat().st_size / 1e6 if wal.exists() else 0)
        had_no_error = writer.is_alive() and not Path(f"{path}-incomplete").exists()
        terminal.press("F")
        stuck.set()
        terminal.idle(2)
        writer.kill()
        writer.join()
        terminal.idle(1)
        terminal.press("t")  # a new theme draws the whole screen again
        terminal.wait_for("unfinished ·")

        with closing(sqlite3.connect(path)) as connection:
            steps, threads = connection.execute(
                "SELECT count(*), count(DISTINCT thread_id) FROM checkpoints"
            ).fetchone()
            (followed,) = connection.execute("SELECT count(*) FROM checkpoints WHERE thread_id = 'busy'").fetchone()
        size = os.path.getsize(path) / 1e6
        if not is_recording:
            delete_and_replace(path, terminal)
    quarters = [statistics.median(memory[n * len(memory) // 4 : (n + 1) * len(memory) // 4]) for n in range(4)]
    print(f"{steps:,} checkpoints in {threads:,} threads, {size:,.0f} MB, in {minutes:g} minutes")
    print(f"the writer saw {'no error' if had_no_error else 'an error'}; the WAL reached {largest_wal:.1f} MB")
    print(f"lgi's memory, by quarter: {', '.join(f'{size:.0f}' for size in quarters)} MB")
    kb_a_step = (quarters[3] - quarters[1]) * 1000 / (followed / 2)
    print(f"from the second to the last, {kb_a_step:.1f} kB for each step of the open thread")
    print("shown: a killed writer" + ", a deleted thread and a replaced file" * (not is_recording))
    return had_no_error and largest_wal < LARGEST_WAL_MB and kb_a_step < MOST_KB_A_STEP


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--recording", action="store_true")
    parser.add_argument("minutes", nargs="?", type=float, default=10)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if soak(os.path.join(folder, "soak.sqlite"), args.minutes, args.recording) else 1)
