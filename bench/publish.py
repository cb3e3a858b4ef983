"""Times two-way publishing: a backlog beside Bucardo, the cost to a writer, lag, and many subscribers."""

import shlex
import signal
import subprocess
import time
from typing import Callable

from bench import bank, lag
from bench.bucardo import Bucardo
from bench.capture import writer_cost
from bench.site import ENGINES, SYNCLINE, Site, run_lines
from bench.timing import Timing, timed
from harness.databases import Database, Postgres


def publish(head: Database, *options: str) -> str:
    return shlex.join([str(SYNCLINE), "publish", head.address, *options])


def subscribe(head: Database, *sites: Database) -> Timing:
    for number, site in enumerate(sites):
        timed(shlex.join([str(SYNCLINE), "subscriber", "add", head.address, f"s{number}", site.address]))
    return timed(publish(head))


def drain(first: Postgres, second: Postgres, run: Callable[[], Timing]) -> Timing:
    """Each side changes its own half of the rows, so the result is known whoever would win a conflict."""
    for half, db in enumerate((first, second)):
        db.run(f"ALTER SEQUENCE pgbench_history_id_seq INCREMENT 100 RESTART {half + 1}")
        bank.make_backlog(db, 50_000, half)
    timing = run()
    assert bank.checksum(first) == bank.checksum(second) and first.count("pgbench_history") == 100_000
    return timing


def one_backlog(site: Site) -> tuple[Timing, Timing]:
    head, branch, first, second = databases = [Postgres(site.postgres) for _ in range(4)]
    for db in (head, first, second):
        bank.create(db)
    subscribe(head, branch)
    mine = drain(head, branch, lambda: timed(publish(head)))
    with Bucardo(site.folder, first, second, bank.TABLES, two_way=True) as bucardo:
        peer = drain(first, second, bucardo.drain)
    for db in databases:
        db.drop()
    return mine, peer


def backlog(site: Site, runs: int) -> None:
    mine, peer = (Timing.median(list(each)) for each in zip(*(one_backlog(site) for _ in range(runs))))
    print(
        f"Two-way backlog of 400,000 changes: Syncline {mine.wall_seconds:.2f} s, {mine.cpu_seconds:.2f} s of CPU,"
        f" {mine.peak_megabytes:.0f} MB; Bucardo {peer.wall_seconds:.2f} s:"
        f" {peer.wall_seconds / mine.wall_seconds:.1f}x"
    )


def writer(site: Site, runs: int) -> None:
    def capture(db: Postgres) -> str:
        subscribe(db, site.make("sqlite"))
        return publish(db)

    writer_cost(site, runs, capture)


def lags(site: Site, runs: int) -> None:
    for engine in ENGINES:
        head, branch = site.make("postgres"), site.make(engine)
        head.run(lag.TABLE)
        if engine == "sqlite":
            branch.run("PRAGMA journal_mode = WAL")
        subscribe(head, branch)
        command = shlex.split(publish(head, "--every", "50ms"))
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            try:
                time.sleep(1.5)
                down, up = lag.lags_ms(head, branch, 3 * runs), lag.lags_ms(branch, head, 3 * runs, 3000 * runs)
            finally:
                run.send_signal(signal.SIGTERM)
        print(f"Lag at 1,000 changes a second, p99: to {engine} {down[1]:.0f} ms, from it {up[1]:.0f} ms", flush=True)


def many(site: Site, runs: int) -> None:
    """Each subscriber sends 10 rows, and gets the same 1,000 however many there are."""
    print("\n| SQLite subscribers | First cycle | Later cycle | Its CPU | Peak MB |\n|--:|--:|--:|--:|--:|")
    for count in (10, 100):
        head, shops = site.make("postgres"), [site.make("sqlite") for _ in range(count)]
        head.run(
            "CREATE TABLE prices (id integer PRIMARY KEY, cents integer); CREATE TABLE sales (id integer PRIMARY KEY);"
            "INSERT INTO prices SELECT n, 0 FROM generate_series(1, 10000) n"
        )
        for number, shop in enumerate(shops):
            add = [str(SYNCLINE), "subscriber", "add", head.address, f"s{number}", shop.address]
            timed(shlex.join([*add, "--direction", "sales=up"]))
        first, cycles = timed(publish(head)), []
        for turn in range(runs):
            head.run("UPDATE prices SET cents = cents + 1 WHERE id % 10 = 0")
            for number, shop in enumerate(shops):
                shop.insert("sales", [[(turn * count + number) * 10 + i] for i in range(10)])
            cycles.append(timed(publish(head)))
        assert head.count("sales") == 10 * count * runs
        assert all(shop.count("prices", f"cents = {runs}") == 1000 for shop in shops)
        cycle = Timing.median(cycles)
        print(
            f"| {count} | {first.wall_seconds:.2f} s | {cycle.wall_seconds:.2f} s | {cycle.cpu_seconds:.2f} s |"
            f" {cycle.peak_megabytes:.0f} |"
        )


if __name__ == "__main__":
    run_lines("publish", __doc__, {"backlog": backlog, "writer": writer, "lag": lags, "many": many})
