"""Stands between Syncline and a test server on loopback, counts what passes, and can cut the link."""

import contextlib
import random
import socket
import threading
from typing import Optional


class Relay:
    def __init__(self, port: int, chance: Optional[random.Random] = None) -> None:
        """With `chance`, a link breaks in the middle of one packet in 25."""
        self.chance, self.cuts = chance, 0
        self.behind = port
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self.listener.getsockname()[1]
        self.received = bytearray()  # from the server, since it was last cleared
        self.is_up = True
        self.links: list[socket.socket] = []
        threading.Thread(target=self.serve, daemon=True).start()

    def address(self, direct: str) -> str:
        return direct.replace(f":{self.behind}/", f":{self.port}/")

    def serve(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                near, _ = self.listener.accept()
                if not self.is_up:
                    near.close()
                    continue
                try:
                    far = socket.create_connection(("127.0.0.1", self.behind))
                except ConnectionRefusedError:
                    near.close()
                    continue
                self.links += [near, far]
                threading.Thread(target=self.carry, args=(near, far, False), daemon=True).start()
                threading.Thread(target=self.carry, args=(far, near, True), daemon=True).start()

    def carry(self, source: socket.socket, target: socket.socket, counted: bool) -> None:
        with contextlib.suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if counted:
                    self.received += data
                if self.chance and self.chance.random() < 0.04:
                    self.cuts += 1
                    target.sendall(data[: self.chance.randrange(len(data))])
                    source.shutdown(socket.SHUT_RDWR)
                    break
                target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def cut(self) -> None:
        """Until `is_up` is set again."""
        self.is_up = False
        links, self.links = self.links, []
        for link in links:
            with contextlib.suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)
            link.close()

    def __enter__(self) -> "Relay":
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def close(self) -> None:
        self.cut()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
