"""A throwaway MongoDB server on loopback, which asks for a login, for the tests and the benchmark."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from pymongo import MongoClient

READER_PASSWORD = "reader-pw-83"
_INSTALLED = Path(__file__).parents[3] / ".venv/projects/mongodb/bin/mongod"


class Database:
    """`url` is that of a user who may only read it, and who is defined in `admin`."""

    def __init__(self, server, name):
        self.server, self.name, self.own = server, name, server.client[name]
        server.client.admin.command("grantRolesToUser", "reader", roles=[{"role": "read", "db": name}])
        self.url = f"mongodb://reader:{READER_PASSWORD}@{server.host}/{name}"

    def saver(self, **options):
        return pytest.importorskip("langgraph.checkpoint.mongodb").MongoDBSaver(
            self.server.client, self.name, **options
        )

    def digest(self):
        """Of its documents and indexes."""
        indexes = {name: self.own[name].index_information() for name in self.own.list_collection_names()}
        return self.own.command("dbHash")["md5"], indexes


class Server:
    def __init__(self, host):
        self.host, self.url = host, f"mongodb://owner:owner-pw-71@{host}"
        with MongoClient(host, serverSelectionTimeoutMS=120_000) as first:
            first.admin.command("createUser", "owner", pwd="owner-pw-71", roles=["root"])
        self.client = MongoClient(self.url)
        self.client.admin.command("createUser", "reader", pwd=READER_PASSWORD, roles=[])

    def database(self, name):
        return Database(self, name)


@contextmanager
def throwaway_mongod():
    program = _INSTALLED if _INSTALLED.exists() else shutil.which("mongod")
    if program is None:
        assert not os.environ.get("LGI_TESTS_NEED_SERVERS"), "`make servers` did not install mongod"
        pytest.skip("needs mongod, which `make servers` installs")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    with tempfile.TemporaryDirectory(prefix="lgi-mongodb-") as folder:
        options = ["--auth", "--nounixsocket", "--wiredTigerCacheSizeGB", "1", "--logpath", f"{folder}/log"]
        command = [program, "--dbpath", folder, "--bind_ip", "127.0.0.1", "--port", port, *options]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            try:
                server = Server(f"127.0.0.1:{port}")
                with server.client:
                    yield server
            finally:
                process.kill()
