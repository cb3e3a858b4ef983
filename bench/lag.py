"""Measures how long a change takes from its commit to the other side."""

import statistics
import threading
import time

from harness.databases import Database
from harness.sessions import Session

TABLE = "CREATE TABLE beats (id integer PRIMARY KEY, note varchar(60))"
EACH = 10  # rows in a transaction


def lags_ms(source: Database, target: Database, seconds: int, first_id: int = 0) -> tuple[float, float]:
    """The median and the 99th percentile, at 1,000 changes a second."""
    count = seconds * 1000 // EACH
    committed: list[float] = []

    def write() -> None:
        with Session(source) as session:
            start = time.monotonic()
            for turn in range(count):
                time.sleep(max(0, start + turn * EACH / 1000 - time.monotonic()))
                rows = ",".join(f"({first_id + turn * EACH + i + 1}, 'a beat')" for i in range(EACH))
                session.run(f"INSERT INTO beats (id, note) VALUES {rows}")
                committed.append(time.monotonic())

    writer = threading.Thread(target=write)
    writer.start()
    arrived: list[float] = []
    deadline = time.monotonic() + seconds + 60
    with Session(target) as session:
        while len(arrived) < count:
            assert time.monotonic() < deadline, "the changes did not arrive"
            reached = (int(session.ask("SELECT coalesce(max(id), 0) FROM beats")) - first_id) // EACH
            arrived += [time.monotonic()] * (reached - len(arrived))
            time.sleep(0.004)
    writer.join()
    lags = [1000 * (end - start) for start, end in zip(committed, arrived)]
    return statistics.median(lags), statistics.quantiles(lags, n=100)[98]
