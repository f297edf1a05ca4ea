"""For each line `[N, ARGUMENTS...]`: runs lgi, kills it just before its Nth change to a database, prints its status."""

import json
import os
import signal
import sqlite3
import sys

import inspector.cli.commands.prune  # noqa: F401 (so that no child imports it again)
from inspector.cli.main import run
from inspector.export.pruning import plan
from inspector.store.postgres.session import Session

remaining = 0
last = None


def before(statement):
    """A statement that is repeated for many rows counts twice, so that a kill also lands among them."""
    global remaining, last
    words = statement.split()[:3]
    repeats = last[1] + 1 if last and last[0] == words else 0
    last = (words, repeats)
    if words[0] in ("BEGIN", "CREATE", "INSERT", "DELETE", "COMMIT") and repeats < 2:
        remaining -= 1
        if remaining < 0:
            os.kill(os.getpid(), signal.SIGKILL)


def traced_connect(*args, connect=sqlite3.connect, **options):
    connection = connect(*args, **options)
    connection.set_trace_callback(before)
    return connection


def traced(method):
    def call(session, statement, *args):
        before(statement)
        return method(session, statement, *args)

    return call


sqlite3.connect = traced_connect
Session.change, Session.run = traced(Session.change), traced(Session.run)
plan.MOST_KEYS, plan.RUNNING_SECONDS = 5, 0
for line in sys.stdin:
    remaining, *arguments = json.loads(line)
    if not (child := os.fork()):
        os.dup2(2, 1)
        os._exit(run(arguments))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
