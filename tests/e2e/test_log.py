"""`--capture log` on both engines. test_capture.py and test_conformance.py have what it shares with other modes."""

import random
import signal
import threading
import time

import pytest
from program import Route, finish, syncline, wait_for_pause
from test_follow import catch_up, following
from tracked import Tracked
from workload import fill

from harness.databases import Mysql, Postgres
from harness.relay import Relay
from harness.servers import LOG_SETTINGS, MysqlServer, PostgresServer, wait_until
from harness.sessions import Session

pytestmark = pytest.mark.modes("log")
routes = pytest.mark.routes
KINDS = {"postgres": (PostgresServer, Postgres), "mysql": (MysqlServer, Mysql)}


def own_database(own_server, engine, settings=None):
    server, database = KINDS[engine]
    return database(own_server(server, LOG_SETTINGS[engine] if settings is None else settings))


def test_each_missing_setting_and_privilege_is_named_with_its_remedy(route, own_server):
    db = own_database(
        own_server, route.source.engine, ["skip-log-bin", "binlog-format=MIXED"] * (route.source.engine == "mysql")
    )
    db.run("CREATE TABLE t (id integer PRIMARY KEY);")
    if db.engine == "postgres":
        db.run("CREATE USER reader PASSWORD 'x'; GRANT SELECT ON t TO reader")
        remedies = ["wal_level = logical", 'ALTER ROLE "reader" REPLICATION']
    else:
        db.run("CREATE USER reader@'127.0.0.1' IDENTIFIED BY 'x'; GRANT SELECT ON * TO reader@'127.0.0.1'")
        remedies = ["log-bin", "binlog_format = ROW", "GRANT REPLICATION SLAVE, REPLICATION CLIENT"]
    address = db.address.replace(db.address.split("//")[1].split("@")[0] + "@", "reader:x@")
    for said in (
        syncline("inspect", address).out,
        syncline("sync", address, route.target.address, "--capture", "log", status=1).err,
    ):
        assert [remedy for remedy in remedies if remedy not in said] == []
    assert "t" not in route.target.tables()


def test_h22_a_unique_swap(route):
    route.source.run("CREATE TABLE t (id integer PRIMARY KEY, u integer UNIQUE); INSERT INTO t VALUES (1, 10), (2, 20)")
    route.settle("--ddl", "full")
    swap = "UPDATE t SET u = 0 WHERE id = 1; UPDATE t SET u = 10 WHERE id = 2; UPDATE t SET u = 20 WHERE id = 1"
    assert route.track(swap) == (0, 2, 0, 0)


def test_h37_h38_rows_from_before_a_change_of_layout(route):
    route.source.run("CREATE TABLE t (id integer PRIMARY KEY, a integer, b integer, d decimal(6,1))")
    route.settle()
    change = {
        "postgres": "ALTER TABLE t ALTER d TYPE decimal(12,5), ALTER a TYPE bigint USING a * 2",
        "mysql": "ALTER TABLE t MODIFY b integer AFTER id, MODIFY d decimal(12,5)",
    }[route.source.engine]
    route.source.run(f"INSERT INTO t VALUES (1, 10, 20, 1); {change}; INSERT INTO t (id, d) VALUES (2, 3.14159)")
    assert route.sync().table()["compared_in_full"]
    assert route.step("SELECT 1") == (0, 0, 0, 0) and route.target.value("SELECT b FROM t WHERE id = 1") == "20"


def test_h43_history_gone(route):
    fill(route.source, 50)
    route.settle()
    route.source.run("DELETE FROM t WHERE id = 1")
    if route.source.engine == "postgres":
        (slot,) = route.source.query("SELECT slot_name FROM pg_replication_slots WHERE database = current_database()")[
            0
        ]
        wait_until(lambda: route.source.count("pg_replication_slots", "active") == 0, "the slot")
        route.source.run(
            f"SELECT pg_drop_replication_slot('{slot}'); SELECT pg_create_logical_replication_slot('{slot}',"
            " 'pgoutput')"
        )
    else:
        route.source.run("FLUSH BINARY LOGS")
        newest = route.source.query("SHOW BINARY LOGS")[-1][0]
        wait_until(
            lambda: route.source.run(f"PURGE BINARY LOGS TO '{newest}'")
            or len(route.source.query("SHOW BINARY LOGS")) == 1,
            "the purge",
        )
    result = route.sync()
    assert result.counts() == (0, 0, 1, 0) and "does not go on" in result.table()["notes"][0]
    assert route.track("DELETE FROM t WHERE id = 2") == (0, 0, 1, 0)


def test_h44_another_server_at_the_same_address(route, own_server):
    first, second = (own_database(own_server, route.source.engine) for _ in range(2))
    second.run(f"CREATE DATABASE {first.name}")
    second.name = first.name
    for db, rows in ((first, 5), (second, 7)):
        fill(db, rows)
    route = Route(Tracked(first, "log"), route.target)
    route.settle()
    for db in (first, second):
        db.server.stop()
    second.server.port = first.server.port
    second.server.start()
    second.run("UPDATE t SET n = n + 1;" * 50)
    result = route.sync()
    assert result.counts() == (2, 5, 0, 0) and result.table()["compared_in_full"]


def test_a_server_that_is_put_back_from_a_copy_of_its_files(route, own_server, tmp_path):
    db = own_database(own_server, route.source.engine)
    route = Route(Tracked(db, "log"), route.target)
    fill(db, 50)
    route.settle()
    route.track("UPDATE t SET n = -1 WHERE id = 1")
    db.server.stop()
    db.server.prepare(["cp", "-a", "data", "copy"])
    db.server.start()
    assert route.track("UPDATE t SET n = -2 WHERE id = 2") == (0, 1, 0, 0)
    db.server.stop()
    db.server.prepare(["sh", "-c", "rm -r data && mv copy data"])
    time.sleep(1)
    db.server.start()
    assert route.step("UPDATE t SET n = -3 WHERE id = 3;" + "UPDATE t SET n = n + 1 WHERE id = 4;" * 200) == (
        0,
        3,
        0,
        0,
    )


def test_h46_a_large_transaction_is_killed_on_its_way_and_takes_bounded_memory(route, sanitized):
    fill(route.source, 1)
    route.settle()
    rows = 400_000
    route.source.run(f"INSERT INTO t SELECT n + 1, n, '{'x' * 200}' FROM {route.source.series(rows)}")
    for point in ("log-read", "rows-written:3", "before-commit"):
        route.sync("--memory", "8MB", env={"SYNCLINE_CRASH_AT": point}, status=-signal.SIGKILL)
        assert route.target.count("t") == 1
    run = route.start("--memory", "8MB", env={"SYNCLINE_PAUSE_AT": "before-acknowledging"})
    wait_for_pause(run)
    peak = int(next(line for line in open(f"/proc/{run.pid}/status") if "VmHWM" in line).split()[1]) / 1024
    run.kill()
    finish(run, None)
    assert route.target.count("t") == rows + 1 and (sanitized or peak < 60)
    assert route.track(None) == (0, 0, 0, 0)


def test_a_table_that_a_run_leaves_out_keeps_its_place(route):
    for name in "tu":
        fill(route.source, 5, name)
    route.settle()
    for key in (1, 2):
        route.source.run(f"DELETE FROM t WHERE id = {key}; DELETE FROM u WHERE id = {key}")
        assert route.sync("--table", "t").counts() == (0, 0, 1, 0)
    result = route.sync("--table", "*")
    assert result.counts() == (0, 0, 2, 0) and not result.table("u")["compared_in_full"]


@routes(target="postgres")
def test_a_table_that_comes_later_holds_up_no_other(route):
    fill(route.source, 5)
    route.settle()
    with following(route, "--max-rate", "3000") as results:
        route.source.run(
            "CREATE TABLE _syncline_big (id integer PRIMARY KEY); INSERT INTO _syncline_big SELECT n FROM"
            f" {route.source.series(24_000)};ALTER TABLE _syncline_big RENAME TO big"
        )
        wait_until(lambda: "big" in route.target.tables(), "the load")
        route.source.run("DELETE FROM t WHERE id = 1; DELETE FROM big WHERE id = 1")
        catch_up(route)
        assert route.target.count("big") < 24_000
        catch_up(route, "big")
    assert results[0].counts("big") == (24_000, 0, 1, 0)


def test_status_and_metrics_show_bytes(route, serve):
    fill(route.source, 5)
    route.settle()
    table = syncline("status", route.target.address, "--json").table()
    assert table["lag_bytes"] >= 0 and (table["retained_bytes"] > 0) == (route.source.engine == "postgres")
    server = serve(jobs={"a": {"source": route.source.address, "target": route.target.address, "capture": "log"}})
    server.run("a")
    assert all(
        f'syncline_{name}_bytes{{name="a"}}'.encode() in server.request("GET /metrics")[2]
        for name in ("lag", "retained")
    )


TOTALS = "SELECT (SELECT sum(n) FROM t) + (SELECT sum(n) FROM u), (SELECT sum(n) FROM u)"


def transfer(db, seed, stop):
    rng = random.Random(seed)
    while not stop.is_set():
        try:
            with Session(db) as session:
                while not stop.wait(0.002):
                    amount, a, b = rng.randrange(100), rng.randrange(1, 21), rng.randrange(1, 21)
                    moves = [
                        f"UPDATE t SET n = n - {amount} WHERE id = {a}",
                        f"UPDATE u SET n = n + {amount} WHERE id = {b}",
                    ]
                    session.run("BEGIN", *moves, "ROLLBACK" if rng.random() < 0.1 else "COMMIT")
        except (RuntimeError, OSError):  # the server is down
            time.sleep(0.05)


@pytest.mark.parametrize("engines", [("postgres", "mysql"), ("mysql", "postgres")], ids="-to-".join)
def test_whole_transactions_while_the_process_the_link_and_each_server_are_killed(own_server, engines):
    source, target = (own_database(own_server, engine) for engine in engines)
    for name in "tu":
        source.run(
            f"CREATE TABLE {name} (id integer PRIMARY KEY, n integer); INSERT INTO {name} SELECT n, 0 FROM"
            f" {source.series(20)}"
        )
    route = Route(Tracked(source, "log"), target)
    route.settle()
    rng, stop, totals = random.Random(8), threading.Event(), set()
    writers = [threading.Thread(target=transfer, args=(source, seed, stop)) for seed in range(3)]
    for writer in writers:
        writer.start()
    with Relay(source.server.port) as relay:
        linked = Route(
            Tracked(type("Linked", (), {"address": relay.address(source.address), "engine": source.engine}), "log"),
            target,
        )
        run = linked.start("--follow")
        try:
            for fault in rng.sample(["process", "link", "source", "target"] * 2, 8):
                goal = len(totals) + rng.randrange(3, 8)
                wait_until(lambda: totals.add(target.query(TOTALS)[0]) or len(totals) >= goal, "more transfers")
                if fault == "process":
                    run.kill()
                    finish(run, -signal.SIGKILL)
                    run = linked.start("--follow")
                elif fault == "link":
                    relay.cut()
                    relay.is_up = True
                else:
                    (source if fault == "source" else target).server.crash()
        finally:
            stop.set()
            for writer in writers:
                writer.join()
            run.terminate()
            finish(run, None)
    route.step("SELECT 1")
    assert {balance for balance, _ in totals} == {"0"}
