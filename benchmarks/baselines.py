"""What lgi is measured against, each run as a process of its own:  python baselines.py NAME [DB]"""

import sqlite3
import sys


def bare_read(path):
    connection = sqlite3.connect(f"file:{path}?mode=ro&immutable=1", uri=True)
    for query in ("SELECT checkpoint FROM checkpoints", "SELECT value FROM writes"):
        for _ in connection.execute(query):
            pass


def libraries(names=("click", "msgspec", "xxhash", "rich.text")):
    """Floors: the imports that lgi cannot do without, and then only the reading and splitting that a command needs."""
    for name in names:
        __import__(name)


def _channels(path, query):
    libraries(("click", "msgspec", "xxhash"))
    import msgspec

    checkpoint = msgspec.defstruct("Checkpoint", [("channel_values", dict[str, msgspec.Raw])])
    decode = msgspec.msgpack.Decoder(checkpoint).decode
    connection = sqlite3.connect(f"file:{path}?mode=ro&immutable=1", uri=True)
    return connection, (decode(blob).channel_values for blob, *_ in connection.execute(query))


def bare_history(path):
    from xxhash import xxh3_128_digest

    for channels in _channels(path, "SELECT checkpoint FROM checkpoints ORDER BY rowid DESC")[1]:
        for value in channels.values():
            xxh3_128_digest(value)


def bare_threads(path):
    ends = "SELECT thread_id, checkpoint_ns, min(checkpoint_id) a, max(checkpoint_id) z FROM checkpoints GROUP BY 1, 2"
    key = "({0}.thread_id, {0}.checkpoint_ns, {0}.checkpoint_id)"
    row = "JOIN checkpoints {0} ON " + key + " = (t.thread_id, t.checkpoint_ns, {1})"
    joined = f"({ends}) t {row.format('f', 'a')} {row.format('l', 'z')}"
    for _ in _channels(path, f"SELECT l.checkpoint, l.metadata, f.metadata FROM {joined}")[1]:
        pass


def bare_channels(path):
    connection, rows = _channels(
        path, "SELECT checkpoint FROM checkpoints ORDER BY thread_id, checkpoint_ns, checkpoint_id"
    )
    for _ in rows:
        pass
    connection.execute("SELECT sum(length(value)) FROM writes GROUP BY thread_id, checkpoint_ns, channel").fetchall()


def get_state_history(path):
    from langgraph.checkpoint.sqlite import SqliteSaver
    from make_workloads import agent_graph

    connection = sqlite3.connect(path, check_same_thread=False)
    print(len(list(agent_graph(SqliteSaver(connection), 1).get_state_history({"configurable": {"thread_id": "long"}}))))
    connection.close()


def empty_app():
    from textual.app import App
    from textual.widgets import Label

    class Empty(App):
        def compose(self):
            yield Label("first-frame")

    Empty().run()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
