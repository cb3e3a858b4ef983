"""Times the capture modes: a backlog beside Bucardo, the cost to a writer, lag, and a few changes in a large table."""

import os
import shlex
import signal
import statistics
import subprocess
import time
from typing import Callable, Optional, Sequence

from bench import bank, lag
from bench.bucardo import Bucardo
from bench.shapes import SHAPES
from bench.site import ENGINES, SYNCLINE, Site, run_lines
from bench.timing import Timing, timed
from harness.databases import Database, Mysql, Postgres
from harness.relay import Relay
from harness.servers import wait_until


def sync(source: Database, target: Database, *options: str) -> str:
    return shlex.join([str(SYNCLINE), "sync", source.address, target.address, *options])


def one_backlog(site: Site) -> dict[str, Timing]:
    """Both tools' triggers see the same writes. A second backlog can give Bucardo's query a quadratic plan."""
    source, ours, theirs = (Postgres(site.postgres) for _ in range(3))
    for db in (source, theirs):
        bank.create(db)
    timed(sync(source, ours, "--capture", "trigger"))
    ours.run("VACUUM ANALYZE")
    timings = {}
    with Bucardo(site.folder, source, theirs, bank.TABLES, two_way=False) as bucardo:
        bank.make_backlog(source, 100_000)
        command = sync(source, ours, "--table", "pgbench_*")
        for name, target in (("Syncline", ours), ("Bucardo", theirs)):
            target.run("CHECKPOINT")
            timings[name] = timed(command) if target is ours else bucardo.drain()
            assert bank.checksum(target) == bank.checksum(source), name
    for db in (source, ours, theirs):
        db.drop()
    return timings


def backlog(site: Site, runs: int) -> None:
    timings = [one_backlog(site) for _ in range(runs)]
    mine, peer = (Timing.median([run[name] for run in timings]) for name in timings[0])
    print(
        f"Backlog of 400,000 changes: Syncline {mine.wall_seconds:.2f} s, {mine.cpu_seconds:.2f} s of CPU,"
        f" {mine.peak_megabytes:.0f} MB; Bucardo {peer.wall_seconds:.2f} s:"
        f" {peer.wall_seconds / mine.wall_seconds:.1f}x"
    )


def writer_cost(site: Site, runs: int, capture: Optional[Callable[[Postgres], str]] = None) -> None:
    """`capture` sets the triggers up, and gives the command that empties their history."""
    plain, watched = Postgres(site.postgres), Postgres(site.postgres)
    for db in (plain, watched):
        bank.create(db)
    drain = capture(watched) if capture else sync(watched, site.make("sqlite"), "--capture", "trigger")

    def compare(name: str, seconds: Callable[[Postgres], float]) -> None:
        ratios = []
        for turn in range(runs + 3):
            timed(drain)
            costs = {}
            for db in (plain, watched) if turn % 2 else (watched, plain):
                db.run("VACUUM; CHECKPOINT")
                os.sync()  # or a commit waits behind what was written before
                costs[db] = seconds(db)
            ratios.append(costs[watched] / costs[plain])
        print(f"Cost of the triggers, {name}: {statistics.median(ratios):.2f}x")

    def large_update(db: Postgres) -> float:
        start = time.perf_counter()
        db.run("UPDATE pgbench_accounts SET abalance = abalance + 1")
        return time.perf_counter() - start

    compare("pgbench", lambda db: 1 / bank.transactions_per_second(db, 3))
    for db in (plain, watched):
        db.run(f"ALTER DATABASE {db.name} SET synchronous_commit = off")
    compare("pgbench that waits for no disk", lambda db: 1 / bank.transactions_per_second(db, 3))
    compare("one UPDATE of a million rows", large_update)


def following(site: Site, runs: int, mode: str = "trigger", engines: Sequence[str] = ENGINES) -> None:
    for engine in engines:
        source, target = site.make(engine), site.make("postgres")
        source.run("PRAGMA journal_mode = WAL;" * (engine == "sqlite") + lag.TABLE)
        command = shlex.split(sync(site.remote(source), site.remote(target), "--capture", mode, "--follow"))
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            try:
                wait_until(lambda: "beats" in target.tables(), "the table")
                time.sleep(2)
                median, worst = lag.lags_ms(source, target, 5 * runs)
            finally:
                run.send_signal(signal.SIGTERM)
        print(f"Lag from {engine} at 1,000 changes a second: median {median:.0f} ms, p99 {worst:.0f} ms")


def rows_sent(relay: Relay, source: Database) -> int:
    """Counts the messages of either protocol, which is at least the number of rows."""
    data, count = relay.received, 0
    at = 0 if isinstance(source, Mysql) else 1  # the answer to the request for TLS
    while at < len(data):
        if isinstance(source, Mysql):
            at += 4 + int.from_bytes(data[at : at + 3], "little")
        else:
            at += 1 + int.from_bytes(data[at + 1 : at + 5], "big")
        count += 1
    return count


def ten_changes(site: Site, shape_name: str, engine: str, rows: int, mode: list[str], runs: int) -> str:
    shape = SHAPES[shape_name]
    source, target = site.make(engine), site.make("postgres")
    shape.create(source, rows)
    timed(sync(source, target, *mode))
    columns = shape.columns(engine)
    number = next(column.name for column in columns[1:] if column.declared == "integer")

    def change(turn: int) -> None:
        keys = [source.query(f"SELECT id FROM t0 LIMIT 1 OFFSET {rows // 10 * i + turn}")[0][0] for i in range(10)]
        where = [f"id = {source.literal(key if shape_name == 'text-key' else int(key))}" for key in keys]
        source.run(
            "".join(f"UPDATE t0 SET {number} = {number} + 1, created = CURRENT_TIMESTAMP WHERE {w};" for w in where[:8])
            + "".join(f"DELETE FROM t0 WHERE {w};" for w in where[8:])
        )

    timings = []
    for turn in range(runs + 2):
        change(turn)
        timings.append(timed(sync(source, target)))
    text = f"{Timing.median(timings).wall_seconds:.3f} s"
    if mode[0] == "--cursor" and isinstance(source, (Postgres, Mysql)):
        change(runs + 2)
        with Relay(source.server.port) as relay:
            timed(sync(source, target).replace(source.address, relay.address(source.address)))
        text += f", {100 * rows_sent(relay, source) / rows:.2f}% of the keys"
    assert shape.checksum(source) == shape.checksum(target)
    source.drop()
    target.drop()
    return text


def few_changes(site: Site, runs: int) -> None:
    print("\n| Ten changes | trigger, 20,000 rows | trigger, 2 million | cursor, 2 million | the same, text key |")
    print("|---|--:|--:|--:|--:|")
    trigger, cursor = ["--capture", "trigger"], ["--cursor", "created"]
    cases = [
        ("orders", 20_000, trigger),
        ("orders", 2_000_000, trigger),
        ("orders", 2_000_000, cursor),
        ("text-key", 2_000_000, cursor),
    ]
    for engine in ENGINES:
        cells = [ten_changes(site, shape, engine, rows, mode, runs) for shape, rows, mode in cases]
        print(f"| {engine} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    run_lines("capture", __doc__, {"backlog": backlog, "writer": writer_cost, "lag": following, "few": few_changes})
