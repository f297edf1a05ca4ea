"""What lgi is measured against, each run as a process of its own:  python baselines.py NAME [DB]"""

import sqlite3
import sys


def bare_read(path):
    connection = sqlite3.connect(f"file:{path}?mode=ro&immutable=1", uri=True)
    for query in ("SELECT checkpoint FROM checkpoints", "SELECT value FROM writes"):
        for _ in connection.execute(query):
            pass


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
