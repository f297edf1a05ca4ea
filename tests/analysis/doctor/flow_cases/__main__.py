"""python -m tests.analysis.doctor.flow_cases OUT.sqlite    writes every case, and what is expected of this release"""

import contextlib
import sqlite3
import sys

from langgraph.checkpoint.sqlite import SqliteSaver

from . import CASES, write_all

with contextlib.closing(sqlite3.connect(sys.argv[1], check_same_thread=False)) as connection:
    connection.execute("PRAGMA synchronous = OFF")
    write_all(SqliteSaver(connection))
    connection.execute("CREATE TABLE expected (thread_id, findings)")
    connection.executemany("INSERT INTO expected VALUES (?, ?)", [(c.name, " ".join(c.from_rows)) for c in CASES])
    connection.commit()
