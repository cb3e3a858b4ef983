"""Times log capture: a backlog beside each engine's own replica and Debezium, and lag."""

import contextlib
import statistics
import time
from pathlib import Path
from typing import Callable, Sequence

from bench import bank
from bench.capture import following, sync
from bench.debezium_peer import Debezium
from bench.site import MYSQL_SETTINGS, POSTGRES_SETTINGS, Site, run_lines
from bench.timing import Timing, timed
from harness.databases import Database, Mysql, Postgres
from harness.debezium import JARS
from harness.servers import MysqlServer, PostgresServer, wait_until
from harness.sessions import Session

TRANSACTIONS = 100_000


def seconds_to_catch_up(replica: Database, start: str, rows: int) -> float:
    with Session(replica) as session:
        began = time.perf_counter()
        session.run(start)
        while int(session.ask("SELECT coalesce(max(id), 0) FROM pgbench_history")) < rows:
            assert time.perf_counter() - began < 600, "the replica did not catch up"
            time.sleep(0.02)
        return time.perf_counter() - began


Served = Postgres | Mysql


def race(
    folder: Path, source: Served, targets: Sequence[Served], runs: int, write: Callable[[], None], start: str
) -> None:
    """The targets are Syncline's, the engine's own replica and Debezium's. `write` stops that replica and makes a
    backlog, and `start` starts it."""
    ours, theirs, third = targets
    command = sync(source, ours, "--capture", "log")
    for _ in range(2):  # MariaDB dates a table to the second, so a new one is compared once more
        timed(command)
        time.sleep(1.1)
    timings = []
    peers: dict[str, list[float]] = {"the engine's own replica": [], "Debezium": []}
    with contextlib.closing(Debezium(source, third, folder)) if JARS.exists() else contextlib.nullcontext() as debezium:
        for _ in range(runs):
            write()
            timings.append(timed(command))
            if debezium:
                peers["Debezium"].append(debezium.seconds_for(4 * TRANSACTIONS))
                assert bank.checksum(third) == bank.checksum(source)
            rows = int(source.value("SELECT max(id) FROM pgbench_history") or 0)
            peers["the engine's own replica"].append(seconds_to_catch_up(theirs, start, rows))
            assert bank.checksum(ours) == bank.checksum(source) == bank.checksum(theirs)
    mine = Timing.median(timings)
    print(
        f"Backlog of 400,000 changes from {source.engine}: Syncline {mine.wall_seconds:.2f} s,"
        f" {mine.cpu_seconds:.2f} s of CPU, {mine.peak_megabytes:.0f} MB"
    )
    for name, times in peers.items():
        median = statistics.median(times or [0])
        print(
            f"  {name}:", f"{median:.2f} s, {median / mine.wall_seconds:.1f}x" if times else "not measured", flush=True
        )


def postgres_backlog(site: Site, runs: int) -> None:
    with contextlib.ExitStack() as stack:
        server = PostgresServer([*POSTGRES_SETTINGS, "wal_retrieve_retry_interval=10ms"])
        stack.callback(server.remove)
        source, (ours, theirs, third) = Postgres(site.postgres), (Postgres(server) for _ in range(3))
        for db in (source, theirs, third):
            bank.create(db)
        source.run(f"ALTER DATABASE {source.name} SET wal_sender_timeout = 0")  # while Debezium is stopped
        source.run("CREATE PUBLICATION native FOR ALL TABLES")
        theirs.run(
            f"CREATE SUBSCRIPTION native CONNECTION '{source.address}' PUBLICATION native WITH (copy_data = off)"
        )

        def write() -> None:
            theirs.run("ALTER SUBSCRIPTION native DISABLE")
            wait_until(
                lambda: source.count("pg_replication_slots", "active AND slot_name = 'native'") == 0,
                "the subscriber to stop",
            )
            bank.make_backlog(source, TRANSACTIONS)
            ours.run("VACUUM ANALYZE; CHECKPOINT")

        race(site.folder, source, (ours, theirs, third), runs, write, "ALTER SUBSCRIPTION native ENABLE")


def mariadb_backlog(site: Site, runs: int) -> None:
    with contextlib.ExitStack() as stack:
        source = Mysql(site.mysql)
        rewrite = [f"replicate-rewrite-db={source.name}->native", "replicate-do-db=native", "server-id=2"]
        server = MysqlServer(MYSQL_SETTINGS + rewrite)
        stack.callback(server.remove)
        ours, theirs, third = (Mysql(server) for _ in range(3))
        theirs.run("CREATE DATABASE native CHARACTER SET utf8mb4")
        theirs.name = "native"
        for db in (source, theirs, third):
            bank.create_in_mariadb(db)
        source.run("SET GLOBAL net_write_timeout = 600")  # while Debezium is stopped
        file, position = source.query("SHOW MASTER STATUS")[0][:2]
        theirs.run(
            f"CHANGE MASTER TO master_host = '127.0.0.1', master_port = {site.mysql.port}, master_user = 'root',"
            f" master_log_file = '{file}', master_log_pos = {position}"
        )

        def write() -> None:
            theirs.run("STOP SLAVE; SET GLOBAL innodb_flush_log_at_trx_commit = 1")
            bank.make_backlog_in_mariadb(source, TRANSACTIONS)

        # As PostgreSQL's subscriber does by default, the replica waits for no disk.
        race(
            site.folder,
            source,
            (ours, theirs, third),
            runs,
            write,
            "SET GLOBAL innodb_flush_log_at_trx_commit = 0; START SLAVE",
        )


def lag(site: Site, runs: int) -> None:
    following(site, runs, "log", ("postgres", "mysql"))


if __name__ == "__main__":
    run_lines("log", __doc__, {"lag": lag, "postgres": postgres_backlog, "mariadb": mariadb_backlog}, with_logs=True)
