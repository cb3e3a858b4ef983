"""Stands between Syncline and a test server on loopback, counts what passes, and can cut the link."""

import contextlib
import queue
import random
import socket
import threading
import time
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
        self.flows = threading.Event()  # while it is clear, each link stalls in the middle of a packet
        self.flows.set()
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
                if not self.flows.is_set():
                    target.sendall(data[: len(data) // 2])
                    data = data[len(data) // 2 :]
                    self.flows.wait()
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


class DelayingRelay(Relay):
    """Adds a time to each round trip, with up to 8 MB on the way in each direction."""

    def __init__(self, port: int, round_trip_seconds: float) -> None:
        self.delay = round_trip_seconds / 2
        super().__init__(port)

    def carry(self, source: socket.socket, target: socket.socket, counted: bool) -> None:
        on_the_way: queue.Queue[tuple[float, bytes]] = queue.Queue()
        room = threading.Condition()
        sizes = [0]

        def deliver() -> None:
            with contextlib.suppress(OSError):
                target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                while (packet := on_the_way.get())[1]:
                    time.sleep(max(packet[0] - time.monotonic(), 0))
                    target.sendall(packet[1])
                    with room:
                        sizes[0] -= len(packet[1])
                        room.notify()
                target.shutdown(socket.SHUT_RDWR)

        threading.Thread(target=deliver, daemon=True).start()
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 18):
                with room:
                    room.wait_for(lambda: sizes[0] < 8 << 20)
                    sizes[0] += len(data)
                on_the_way.put((time.monotonic() + self.delay, data))
        on_the_way.put((0, b""))
