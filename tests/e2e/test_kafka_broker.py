"""What needs Apache's own broker, or Debezium."""

import random
import signal
import subprocess
import threading
import time

import pytest
import values
from confluent_kafka.admin import NewTopic
from judge import differences
from program import finish, start, syncline, wait_for_pause
from relayed import Relayed, change
from test_conformance import SIMPLE
from test_types import create, replace
from workload import fill

from harness.databases import Mysql, Postgres
from harness.debezium import Connect
from harness.kafka import KafkaServer, Topics
from harness.servers import LOG_SETTINGS, MysqlServer, PostgresServer, free_port, wait_until

pytestmark = pytest.mark.usefixtures("peers")

# What Debezium itself leaves out or changes, and what it writes in another form than the database's own.
LOST = "varbit name mood[] kinds.pair span int4multirange tsquery jsonpath pg_lsn pg_snapshot xid8 tid regclass"
RESPELLED = "timetz numeric[] jsonb[] timestamptz[] tstzrange line lseg box path polygon circle hstore bit(1)"
ENDLESS = {f"{name} ": values.literals("infinity", "-infinity") for name in ("date", "timestamp", "timestamptz")}
POSTGRES_TYPES = values.POSTGRES_BINARY | values.POSTGRES_TEXT | ENDLESS | {"integer[]": values.literals("{1,NULL}")}
DEBEZIUMS_TYPES = {
    "postgres": {name: make for name, make in POSTGRES_TYPES.items() if name not in f"{LOST} {RESPELLED}".split()},
    # Its snapshot keeps six digits of a float and fails at the year 0, and its log reader spoils odd labels.
    "mysql": {name: make for name, make in values.MYSQL.items() if name[:4] != "enum"}
    | {
        "float": values.one_of("0.5", "-1e30"),
        "year": values.one_of("1901"),
        "enum('2','a,b')": values.literals("a,b"),
    },
}


@pytest.fixture
def relay(database, topics):
    return Relayed(database("postgres"), database("postgres"), topics=topics)


def change_topics(topics, call, *arguments):
    admin = topics.server.admin()
    for future in getattr(admin, call)(list(arguments), operation_timeout=30).values():
        future.result()


@pytest.mark.parametrize("point", ["rows-written", "before-commit", "after-commit"])
def test_a_committed_reader_sees_each_change_once(relay, point):
    fill(relay.source, 30_000)
    for statement in ("SELECT 1", "UPDATE t SET n = -1 WHERE id % 3 = 0"):
        relay.source.run(statement)
        relay.send(env={"SYNCLINE_CRASH_AT": point}, status=-9)
        relay.send()
    assert len(relay.topics.read("t")) == 40_000
    relay.receive()
    relay.check()


def test_a_writer_that_was_replaced_cannot_commit(relay):
    relay.step(SIMPLE)
    relay.source.run("UPDATE t SET v = 'old'")
    stalled = start("sync", relay.source.address, relay.topics.address, env={"SYNCLINE_PAUSE_AT": "before-commit"})
    wait_for_pause(stalled)
    relay.step("UPDATE t SET v = 'new'")
    stalled.send_signal(signal.SIGCONT)
    finish(stalled, None)
    assert [value["payload"]["after"]["v"] for _, value in relay.topics.read("t")].count("old") == 0
    assert len(relay.topics.read("t")) == 6


def test_a_worker_that_lost_its_partition_cannot_commit(relay):
    relay.step(SIMPLE)
    relay.source.run("UPDATE t SET v = 'old'")
    relay.send()
    stalled = relay.start_receiving("--follow", env={"SYNCLINE_PAUSE_AT": "rows-written"})
    wait_for_pause(stalled)
    relay.source.run("UPDATE t SET v = 'new'")
    other = relay.start("--follow")
    wait_until(lambda: relay.target.count("t", "v = 'new'") == 3, "the other worker", 120)
    stalled.send_signal(signal.SIGCONT)
    time.sleep(2)
    for worker in (stalled, other):
        worker.terminate()
        finish(worker)
    relay.check()


def test_three_consumers_killed_and_paused_and_a_broker_restart(database, own_server, topics):
    broker = own_server(KafkaServer)
    route = Relayed(database("postgres"), database("postgres"), topics=Topics(broker))
    fill(route.source, 5000)
    route.source.run("CREATE TABLE log (n integer); INSERT INTO log VALUES (0)")
    rng, done = random.Random(1), threading.Event()

    def write():
        while not done.wait(0.02):
            id = random.randrange(6000)
            route.source.run(
                f"UPDATE t SET n = n + 1 WHERE id % 97 = {id % 97}; DELETE FROM t WHERE id IN ({id}, {id + 1});"
                f"INSERT INTO t (id, n) VALUES ({id}, 0); INSERT INTO log VALUES ({id % 5})"
            )

    quiet = {"stderr": subprocess.DEVNULL}
    sender = start("sync", route.source.address, route.topics.address, "--capture", "log", "--follow", **quiet)
    workers = [route.start_receiving("--follow", **quiet) for _ in range(3)]
    writer = threading.Thread(target=write)
    writer.start()
    try:
        for turn in range(12):
            time.sleep(rng.uniform(1, 4))
            victim = rng.randrange(3)
            if turn == 6:
                broker.crash()
            elif turn % 2:
                workers[victim].kill()
                workers[victim].wait()
                workers[victim] = route.start_receiving("--follow", **quiet)
            else:
                workers[victim].send_signal(signal.SIGSTOP)
                threading.Timer(rng.choice([2, 13]), workers[victim].send_signal, [signal.SIGCONT]).start()
        done.set()
        writer.join()
        tables = ("t", "log")
        wait_until(lambda: all(differences(route.source, route.target, t) == ([], []) for t in tables), "equality", 180)
        assert [process.poll() for process in (sender, *workers)] == [None] * 4
    finally:
        done.set()
        for process in (sender, *workers):
            process.kill()


def test_lost_offsets_stop_the_run(database, own_server):
    topics = Topics(own_server(KafkaServer, ["log.retention.check.interval.ms=200", "log.initial.task.delay.ms=0"]))
    route = Relayed(None, database("sqlite"), topics=topics)
    change_topics(topics, "create_topics", NewTopic(f"{topics.prefix}.t", 1, 1, config={"retention.ms": "3000"}))
    topics.send("t", [change("c", {"id": 1})])
    route.receive()
    topics.send("t", [change("c", {"id": 2})])
    wait_until(lambda: topics.read("t") == [], "retention")
    topics.send("t", [change("c", {"id": 3})])
    assert "retention has removed offsets 1 to 1 of partition 0" in route.receive(status=1).err
    route.receive("--reload")
    assert route.live("id") == [("1",), ("3",)]


def test_a_topic_that_was_deleted(relay):
    relay.step(SIMPLE)
    change_topics(relay.topics, "delete_topics", f"{relay.topics.prefix}.t")
    relay.source.run("UPDATE t SET v = 'z'")
    assert relay.send().counts() == (3, 0, 0, 0)
    assert "no longer has the messages" in relay.receive(status=1).err
    relay.receive("--reload")
    relay.check()


def test_tls_and_sasl(database, own_server, tmp_path):
    port, key, certificate = free_port(), tmp_path / "key.pem", tmp_path / "ca.pem"
    subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate]
    subprocess.run([*request, *subject], check=True, capture_output=True)
    settings = [
        f"listeners=OPEN://127.0.0.1:{{port}},CONTROLLER://127.0.0.1:{{controller}},SAFE://127.0.0.1:{port}",
        "sasl.enabled.mechanisms=PLAIN",
        "listener.name.safe.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule"
        ' required user_ann="s3cret";',
        "ssl.keystore.type=PEM",
        "ssl.keystore.key=" + key.read_text().replace("\n", " "),
        "ssl.keystore.certificate.chain=" + certificate.read_text().replace("\n", " "),
    ]
    route = Relayed(database("sqlite"), database("sqlite"), topics=Topics(own_server(KafkaServer, settings)))
    route.source.run(SIMPLE)
    for login, trust, cause in [("s3cret", "", "certificate verify"), ("s3cret2", certificate, "Invalid username")]:
        route.topics.address = f"kafka://ann:{login}@127.0.0.1:{port}/p" + (trust and f"?ssl.ca.location={trust}")
        refused = route.send(status=1)
        assert cause in refused.err and "s3cret" not in refused.err + refused.out
    route.topics.address = route.topics.address.replace("s3cret2", "s3cret")
    route.step("SELECT 1")


@pytest.mark.parametrize("engine", ["postgres", "mysql"])
def test_what_debezium_wrote_arrives_exactly(database, topics, own_server, engine):
    # Debezium needs a server with the usual defaults.
    server, kind = {"postgres": (PostgresServer, Postgres), "mysql": (MysqlServer, Mysql)}[engine]
    route = Relayed(kind(own_server(server, LOG_SETTINGS[engine])), database("postgres"), topics=topics)
    if engine == "postgres":
        route.source.run(values.POSTGRES_SETUP)
    tables, rng = {"t": DEBEZIUMS_TYPES[engine]}, random.Random(1)
    if engine == "mysql" and not route.source.server.is_mariadb:
        # MySQL's JDBC driver fails at the first, and gives the second rounded to its scale.
        tables["t"] = {
            name: make for name, make in tables["t"].items() if "zerofill" not in name and name != "double(12,4)"
        }
        # Debezium's log reader leaves out the spaces that MySQL prints after a colon or comma.
        tables["t"]["json"] = values.literals('"é"', "[[9007199254740993]]", "{}", "null", "[0.1]")
    if engine == "postgres":
        tables["respelled"] = {name: POSTGRES_TYPES[name] for name in RESPELLED.split()}
    create(route.source, tables)
    replace(route.source, tables, rng, range(60))
    exact = {"interval.handling.mode": "string", "bigint.unsigned.handling.mode": "precise"}
    debezium = own_server(Connect, route.source, topics, exact | {"enable.time.adjuster": "false"})
    middle = "public" if engine == "postgres" else route.source.name
    debezium.wait_for(f"{middle}.t", 60)
    replace(route.source, tables, rng, range(40, 100))
    for name in tables:
        debezium.wait_for(f"{middle}.{name}", 160)
    topics.address += f".{middle}" * (engine == "mysql")
    route.receive()
    route.check("t")
    assert [route.target.count(name, "_syncline_deleted_at IS NULL") for name in tables] == [100] * len(tables)
    syncline("verify", topics.address, route.target.address)


def test_debeziums_marker_for_large_values(relay, own_server):
    large = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 400) n)"
    relay.source.run(
        "CREATE TABLE t (id integer PRIMARY KEY, n integer, s text, b bytea, j jsonb, a text[], i integer[]);"
        f"INSERT INTO t SELECT 1, 0, x, x::bytea, to_jsonb(x), ARRAY[x], ARRAY(SELECT hashtext(n::text) FROM"
        f" generate_series(1, 2000) n) FROM {large} large(x)"
    )
    debezium = own_server(Connect, relay.source, relay.topics, {})
    for count in (1, 2):
        debezium.wait_for("public.t", count)
        relay.receive()
        relay.check()
        relay.source.run("UPDATE t SET n = n + 1")
    assert relay.topics.read("public.t")[1][1]["payload"]["after"]["s"] == "__debezium_unavailable_value"
