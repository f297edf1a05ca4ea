"""A throwaway Postgres server on loopback, for the tests and the benchmark."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

OWNER_PASSWORD = "owner-pw-71"
READER_PASSWORD = "reader-pw-83"


def programs():
    """The folder of the server's programs, which Debian keeps off the PATH. None if there are none."""
    on_path = [Path(found).resolve() for found in [shutil.which("pg_ctl")] if found]
    packaged = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), reverse=True)
    return next((path.parent for path in (*on_path, *packaged) if path.with_name("postgres").exists()), None)


class Server:
    def __init__(self, folder):
        self.folder = folder
        self.data = folder / "data"
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]

    def url(self, database, user="owner", password=None):
        password = {"owner": OWNER_PASSWORD, "reader": READER_PASSWORD}[user] if password is None else password
        return f"postgresql://{user}{':' if password else ''}{password}@127.0.0.1:{self.port}/{database}"

    def sql(self, database, statement, *parameters):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else []

    def create(self, database, options=""):
        """`reader` may only SELECT from whatever `owner` makes in it."""
        self.sql("postgres", f"CREATE DATABASE {database} {options}")
        self.sql(database, "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader")
        self.sql(database, "ALTER DEFAULT PRIVILEGES GRANT USAGE ON SCHEMAS TO reader")

    def start(self):
        settings = f"-c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off -p {self.port}"
        self._run("pg_ctl", "start", "-w", "-l", self.folder / "log", "-o", settings)

    def stop(self):
        self._run("pg_ctl", "stop", "-w", "-m", "fast")

    def initialise(self):
        (self.folder / "password").write_text(OWNER_PASSWORD)
        login = ["-U", "owner", "-A", "scram-sha-256", "--pwfile", self.folder / "password"]
        self._run("initdb", *login, "-E", "UTF8", "--locale", "C", "--no-sync")

    def _run(self, program, *arguments):
        user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
        if user:
            shutil.chown(self.folder, user)
        command = [programs() / program, "-D", self.data, *arguments]
        done = subprocess.run(command, user=user, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


@contextmanager
def throwaway_server():
    with tempfile.TemporaryDirectory(prefix="lgi-postgres-") as folder:
        server = Server(Path(folder))
        server.initialise()
        server.start()
        try:
            server.sql("postgres", f"CREATE ROLE reader LOGIN PASSWORD '{READER_PASSWORD}'")
            yield server
        finally:
            server.stop()
