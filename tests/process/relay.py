"""Stands between granary and a test's server, to fail as a network does."""

import select
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class Relay(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, server_port: int, host: str = "127.0.0.1") -> None:
        super().__init__((host, 0), Handler)
        self.port: int = self.server_address[1]
        self.server_port = server_port
        self.allowance: int | None = None  # bytes from the server, over all connections, before each is cut
        self.on_send: Callable[[bytes], object] = lambda _: None  # sees what granary sends, before the server does
        self.received = 0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()

    def allowed(self, data: bytes) -> bytes:
        if self.allowance is not None:
            data = data[: self.allowance]
            self.allowance -= len(data)
        self.received += len(data)
        return data


class Handler(BaseRequestHandler):
    server: Relay
    request: socket.socket

    def handle(self) -> None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.server_port)) as upstream:
            for end in (self.request, upstream):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self.server.allowance != 0:
                sender = select.select([self.request, upstream], [], [])[0][0]
                if not (data := sender.recv(1 << 16)):
                    return
                if sender is upstream:
                    self.request.sendall(self.server.allowed(data))
                else:
                    self.server.on_send(data)
                    upstream.sendall(data)
