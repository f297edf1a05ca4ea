"""A loopback relay to the throwaway server, which counts what passes and can go silent like a broken network."""

import select
import socket
import threading
from contextlib import contextmanager, suppress


class Relay:
    def __init__(self, database):
        self._port = database.server.port
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = database.url.replace(f":{self._port}/", f":{self.listener.getsockname()[1]}/")
        self.received = 0
        self.transactions = 0
        self.is_silent = False

    def serve(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=(self.listener.accept()[0],), daemon=True).start()

    def _carry(self, client):
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self._port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (source := select.select([client, server], [], [])[0][0]).recv(1 << 16):
                if self.is_silent:
                    continue
                if source is server:
                    self.received += len(data)
                else:
                    self.transactions += data.count(b"READ ONLY")
                (client if source is server else server).sendall(data)


@contextmanager
def relayed(database):
    relay = Relay(database)
    threading.Thread(target=relay.serve, daemon=True).start()
    with relay.listener:
        yield relay
        relay.listener.shutdown(socket.SHUT_RDWR)
