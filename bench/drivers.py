"""Times Kafka beside Debezium, Singer beside a Python target, and ODBC beside the native drivers."""

import contextlib
import json
import os
import shlex
import signal
import sys
import time
from functools import partial
from typing import Callable, Iterator

from bench import bank
from bench.comparison import HEADER, ORDERS, compare, load, sync
from bench.debezium_peer import FAST
from bench.site import ENGINES, Site, run_lines
from bench.timing import Timing, timed
from harness.databases import Database, Postgres
from harness.debezium import JARS, SINK_JARS, Connect, sink_settings
from harness.kafka import KafkaServer, Topics
from harness.servers import PEERS, wait_until
from harness.sessions import Session
from harness.usage import cpu_seconds, memory_megabytes

KAFKA_ROWS = 500_000
SINGER_ROWS = 200_000
TRANSACTIONS = 100_000
PRODUCER: dict[str, object] = {
    "producer.override.batch.size": 900_000,
    "producer.override.linger.ms": 20,
    "producer.override.compression.type": "lz4",
}
CONSUMER: dict[str, object] = {"batch.size": 8192, "consumer.override.max.poll.records": 8192}


@contextlib.contextmanager
def broker(site: Site) -> Iterator[KafkaServer]:
    os.environ["XDG_CACHE_HOME"] = str(site.folder)
    server = KafkaServer()
    try:
        yield server
    finally:
        server.remove()


@contextlib.contextmanager
def connect(source: Postgres | None, topics: Topics, settings: dict[str, object]) -> Iterator[int]:
    """Gives the id of its process."""
    if not (JARS if source else SINK_JARS).exists():
        raise RuntimeError("it is not installed")
    worker = Connect(source, topics, settings)
    assert worker.process
    try:
        yield worker.process.pid
    finally:
        worker.process.kill()
        worker.remove()


def from_first_to_last(process: int, count: Callable[[], int], rows: int, first: int = 0) -> Timing:
    """Leaves out the start of Kafka Connect, and its first batch."""
    wait_until(lambda: count() > first, "its first rows", 120)
    began, before = time.perf_counter(), cpu_seconds(process)
    while count() < rows:
        if time.perf_counter() - began > 600:
            raise RuntimeError("it took more than 600 s")
        time.sleep(0.1)
    return Timing(time.perf_counter() - began, cpu_seconds(process) - before, memory_megabytes(process, "VmHWM"))


def kafka_load(site: Site, runs: int) -> None:
    source = Postgres(site.postgres)
    ORDERS.create(source, KAFKA_ROWS)
    expected = ORDERS.checksum(source)
    with broker(site) as server:
        filled: list[Topics] = []

        def write() -> Timing:
            filled.append(Topics(server))
            return timed(sync(source.address, filled[-1].address))

        def write_by_debezium() -> Timing:
            topics = Topics(server)
            with connect(source, topics, FAST | PRODUCER | {"snapshot.mode": "initial_only"}) as process:
                return from_first_to_last(process, topics.written, KAFKA_ROWS)

        def read_by_debezium() -> Timing:
            target, topics = Postgres(site.postgres), filled[-1]
            settings = sink_settings(target, f"{topics.prefix}.t0", "t0") | CONSUMER
            with connect(None, topics, settings) as process, Session(target) as session:
                count = "SELECT coalesce(sum(n_tup_ins), 0) FROM pg_stat_user_tables"
                timing = from_first_to_last(process, lambda: int(session.ask(count)), KAFKA_ROWS * 99 // 100)
                wait_until(lambda: target.count("t0") == KAFKA_ROWS, "the last rows")
            assert ORDERS.checksum(target) == expected
            return timing

        compare("PostgreSQL to Kafka", runs, {"Syncline": write, "Debezium": write_by_debezium})
        read = partial(load, site, expected, lambda db: sync(filled[-1].address, db.address))
        compare("Kafka to PostgreSQL", runs, {"Syncline": read, "Debezium's JDBC sink": read_by_debezium})


def kafka_backlog(site: Site, runs: int) -> None:
    source, target = Postgres(site.postgres), Postgres(site.postgres)
    bank.create(source)
    source.run(f"ALTER DATABASE {source.name} SET wal_sender_timeout = 0")  # while Debezium is stopped
    with broker(site) as server:
        ours, theirs = Topics(server), Topics(server)
        send = sync(source.address, ours.address, "--capture", "log")
        receive = sync(ours.address, target.address)
        timed(f"{send} && {receive}")
        received = []

        def by_syncline() -> Timing:
            bank.make_backlog(source, TRANSACTIONS)
            timing = timed(send)
            received.append(timed(receive))
            assert bank.checksum(target) == bank.checksum(source)
            return timing

        def by_debezium() -> Timing:
            before = theirs.written()
            os.kill(process, signal.SIGCONT)
            timing = from_first_to_last(process, theirs.written, before + 4 * TRANSACTIONS, before)
            os.kill(process, signal.SIGSTOP)
            return timing

        with connect(source, theirs, FAST | PRODUCER) as process:
            wait_until(lambda: source.count("pg_replication_slots", "active") == 1, "Debezium", 120)
            time.sleep(5)  # its first transaction must end, or the server keeps every version of each row
            os.kill(process, signal.SIGSTOP)
            compare("400,000 changes to Kafka", runs, {"Syncline": by_syncline, "Debezium": by_debezium})
        compare("the same from Kafka", runs, {"Syncline": received.pop})


def singer(site: Site, runs: int) -> None:
    """The tap replays a file, since a published one would take most of the time itself."""
    source = site.make("postgres")
    ORDERS.create(source, SINGER_ROWS)
    kinds = {"id": "integer", "customer_id": "integer", "total": "number", "weight": "number", "gift": "boolean"}
    properties = {name: {"type": [kinds.get(name, "string"), "null"]} for name in source.columns("t0")}
    dates = {"due": "date", "created": "date-time"}
    described = {name: each | ({"format": dates[name]} if name in dates else {}) for name, each in properties.items()}
    head = {"type": "SCHEMA", "stream": "t0", "key_properties": ["id"], "schema": {"properties": described}}
    rows = source.query("SELECT row_to_json(t0) FROM t0")
    messages, config = site.folder / "tap.jsonl", site.folder / "target.json"
    messages.write_text(
        json.dumps(head) + "\n" + "".join(f'{{"type":"RECORD","stream":"t0","record":{row}}}\n' for row, in rows)
    )
    tap = site.folder / "tap"
    tap.write_text(f'case "$*" in *--discover) exit 2 ;; esac; cat {shlex.quote(str(messages))}')

    def target_postgres(db: Database) -> str:
        fast = {"use_copy": True, "batch_size_rows": 100_000, "validate_records": False, "add_record_metadata": False}
        fast["activate_version"] = False
        address = db.address.replace("postgres:", "postgresql+psycopg:", 1)
        config.write_text(json.dumps({"sqlalchemy_url": address, "default_target_schema": "public", **fast}))
        folder = PEERS / "target-postgres"
        return f"sh {tap} | PYTHONPATH={folder} {sys.executable} {folder}/bin/target-postgres --config {config}"

    commands = {"Syncline": lambda db: sync(f"singer:sh {tap}", db.address), "target-postgres": target_postgres}
    expected = ORDERS.checksum(source)
    compare("a tap to PostgreSQL", runs, {name: partial(load, site, expected, each) for name, each in commands.items()})


def odbc(site: Site, runs: int) -> None:
    for engine in ENGINES:
        source = site.make(engine)
        ORDERS.create(source, ORDERS.rows)
        expected = ORDERS.checksum(source)

        def load_from(address: str) -> Timing:
            return load(site, expected, lambda db: sync(address, db.address))

        ways = {"Syncline": partial(load_from, source.odbc), "its own driver": partial(load_from, source.address)}
        compare(f"{engine} by ODBC to PostgreSQL", runs, ways)
        source.drop()


if __name__ == "__main__":
    print(HEADER)
    lines = {"odbc": odbc, "singer": singer, "kafka-load": kafka_load, "kafka-backlog": kafka_backlog}
    run_lines("drivers", __doc__, lines, with_logs=True)
