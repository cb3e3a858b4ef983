"""The change history."""

import random
import re
import shutil
import signal
import subprocess
import time

import pytest
from program import Route, finish, syncline, wait_for_pause
from tracked import Tracked, history, installed, ripen
from workload import fill, writing

from harness.databases import Mysql, Postgres
from harness.relay import Relay
from harness.servers import Pooler, PostgresServer, program
from harness.sessions import Session

pytestmark = pytest.mark.modes("trigger")
routes = pytest.mark.routes
ROWS = 400
KILLED = -signal.SIGKILL


def compared(result):
    return result.table()["compared_in_full"]


def test_h57_history_is_purged_behind_the_slowest_target(route, database):
    fill(route.source, ROWS)
    other = Route(route.source, database("sqlite"))
    route.settle()
    other.settle()
    route.sync()
    assert route.track("INSERT INTO t VALUES (1000, 1, 'x')") == (1, 0, 0, 0)
    assert route.track("UPDATE t SET n = -1 WHERE id = 1") == (0, 1, 0, 0)
    assert history(route.source) == 2
    assert other.track(None) == (1, 1, 0, 0)
    assert history(route.source) == 0
    route.command("detach")
    assert other.track("DELETE FROM t WHERE id = 1") == (0, 0, 1, 0)
    assert history(route.source) == 0


def test_an_absent_target_stops_holding_history_and_catches_up(route, database):
    fill(route.source, ROWS)
    absent = Route(route.source, database("sqlite"))
    route.settle()
    absent.settle("--history-retention", "1s")
    time.sleep(1.1)
    assert route.step("DELETE FROM t WHERE id = 1") == (0, 0, 1, 0)
    assert history(route.source) == 0
    result = absent.sync("--history-retention", "1s")
    assert result.counts() == (0, 0, 1, 0) and "long absence" in result.table()["notes"][0]


def test_a_run_reads_only_the_rows_that_changed(database):
    route = Route(Tracked(database("postgres"), "trigger"), database("mysql"))
    fill(route.source, 5000, key="text")
    route.settle()
    route.source.run(
        "UPDATE t SET n = n + 1 WHERE n IN (10, 11); UPDATE t SET n = n + 1 WHERE n = 11; DELETE FROM t WHERE n = 20"
    )
    with Relay(route.source.server.port) as before, Relay(route.target.server.port) as behind:
        syncline("sync", before.address(route.source.address), behind.address(route.target.address))
    assert [relay.received.count(b"x" * 100) for relay in (before, behind)] == [2, 4]


@pytest.mark.parametrize(
    "point", ["source-changed", "changes-fetched", "after-commit", "before-receipt", "before-purge"]
)
def test_a_kill_costs_no_comparison(route, point):
    fill(route.source, ROWS)
    found = installed(route.source)
    first = route.sync(env={"SYNCLINE_CRASH_AT": point}, status=None).status
    route.settle()
    route.source.run("UPDATE t SET n = -1 WHERE id = 1")
    assert KILLED in (first, route.sync(env={"SYNCLINE_CRASH_AT": point}, status=None).status)
    route.track("DELETE FROM t WHERE id = 2")
    assert history(route.source) == 0
    route.command("detach")
    assert installed(route.source) == found


def test_triggers_that_were_off_for_a_while(route):
    db = route.source
    fill(db, ROWS)
    route.settle()
    if db.engine == "postgres":
        off, on = "ALTER TABLE t DISABLE TRIGGER USER;", "ALTER TABLE t ENABLE TRIGGER USER;"
    else:
        select = {
            "sqlite": "SELECT name, sql FROM sqlite_schema WHERE type = 'trigger'",
            "mysql": (
                "SELECT TRIGGER_NAME, CONCAT_WS(' ', 'CREATE TRIGGER', TRIGGER_NAME, 'AFTER', EVENT_MANIPULATION, 'ON t"
                " FOR EACH ROW', ACTION_STATEMENT) FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = DATABASE()"
            ),
        }[db.engine]
        triggers = db.query(select)
        off, on = "".join(f"DROP TRIGGER {name};" for name, _ in triggers), "".join(f"{sql};" for _, sql in triggers)
    assert route.step(off + "UPDATE t SET n = -1 WHERE id = 1;" + on) == (0, 1, 0, 0)
    assert route.step(off + "UPDATE t SET n = -1 WHERE id = 2") == (0, 1, 0, 0)
    assert route.track("UPDATE t SET n = -1 WHERE id = 3") == (0, 1, 0, 0)


@pytest.mark.parametrize("receipt", ["handed in", "lost"])
def test_a_source_restored_from_a_backup(route, receipt):
    """Only rows go back, so that nothing but the history can tell."""
    db = route.source.db
    fill(db, ROWS)
    tables = ["_syncline_capture", "_syncline_readers"]
    route.settle()
    db.run("".join(f"CREATE TABLE old{table} AS SELECT * FROM {table};" for table in tables))
    route.settle("--exclude", "old*")
    db.run("".join(f"DELETE FROM old{table}; INSERT INTO old{table} SELECT * FROM {table};" for table in tables))
    db.run("INSERT INTO t VALUES (1000, 1, 'lost')")
    route.sync(env={"SYNCLINE_CRASH_AT": "before-receipt" if receipt == "lost" else "none"}, status=None)
    db.run(
        "DELETE FROM t WHERE id = 1000; DELETE FROM _syncline_changes;"
        + "DELETE FROM _syncline_queue;" * (db.engine == "mysql")
        + "".join(f"DELETE FROM {table}; INSERT INTO {table} SELECT * FROM old{table};" for table in tables)
        + "UPDATE t SET n = -1 WHERE id < 4"
    )
    result = route.sync()
    assert result.counts() == (0, 3, 1, 0) and "restore" in result.table()["notes"][0]


def test_real_restores(own_server, database, tmp_path):
    server = own_server(PostgresServer, ["fsync=off"])
    routes = [Route(Tracked(db, "trigger"), database("sqlite")) for db in (Postgres(server), database("sqlite"))]
    for route in routes:
        fill(route.source, ROWS)
        route.settle()
    server.stop()
    subprocess.run(["cp", "-a", server.folder / "data", server.folder / "backup"], check=True)
    server.start()
    shutil.copy(routes[1].source.path, tmp_path / "backup")
    for route in routes:
        route.track("DELETE FROM t WHERE id = 1")
    server.stop()
    shutil.rmtree(server.folder / "data")
    (server.folder / "backup").rename(server.folder / "data")
    server.start()
    shutil.copy(tmp_path / "backup", routes[1].source.path)
    for route in routes:
        assert route.step("UPDATE t SET n = n - 1 WHERE id = 2;" * 30) == (1, 1, 0, 0)


def test_a_dump_that_is_loaded_again(database):
    route = Route(Tracked(database("postgres"), "trigger"), database("sqlite"))
    db = route.source.db
    fill(db, ROWS)
    route.settle()
    dump = subprocess.run(
        [program("pg_dump", db.server.programs), "--clean", db.address], capture_output=True, text=True
    ).stdout
    route.track("DELETE FROM t WHERE id = 1")
    db.run(dump)
    assert route.step("SELECT 1") == (1, 0, 0, 0)
    assert route.track("DELETE FROM t WHERE id = 2") == (0, 0, 1, 0)


def test_tables_commit_together_with_no_foreign_key(route):
    for table in "ab":
        fill(route.source, ROWS, table)
    route.settle()
    rng = random.Random(3)
    total = "SELECT (SELECT sum(n) FROM a) + (SELECT sum(n) FROM b)"
    expected = route.target.value(total)
    with Session(route.source.db) as session:

        def transfer():
            for _ in range(10):
                a, b = rng.randrange(1, ROWS), rng.randrange(1, ROWS)
                session.run(
                    "BEGIN",
                    f"UPDATE a SET n = n - 7 WHERE id = {a}",
                    f"UPDATE b SET n = n + 7 WHERE id = {b}",
                    "COMMIT",
                )

        with writing(transfer):
            for turn in range(12):
                route.sync(env={"SYNCLINE_CRASH_AT": "after-commit" if turn % 3 else "none"}, status=None)
                assert route.target.value(total) == expected
    route.step("SELECT 1")


def test_a_table_that_fails_stops_only_its_relatives(route):
    route.source.run(
        "CREATE TABLE p (id integer PRIMARY KEY); CREATE TABLE alone (id integer PRIMARY KEY);"
        "CREATE TABLE c (id integer PRIMARY KEY, p integer, FOREIGN KEY (p) REFERENCES p (id));"
        f"INSERT INTO p VALUES (1); INSERT INTO c SELECT n, 1 FROM {route.source.series(9)}"
    )
    route.settle()
    route.source.run("INSERT INTO p VALUES (2); DELETE FROM c WHERE id < 3; INSERT INTO alone VALUES (1)")
    result = route.sync("--max-delete", "1", status=5)
    assert [(table["status"], table["inserted"]) for table in result.json["tables"]] == [
        ("done", 1),
        ("held", 0),
        ("held", 0),
    ]
    assert route.track("SELECT 1") == (1, 0, 2, 0)


def test_a_large_backlog_drains_in_bounded_memory(route, sanitized):
    rows = 150_000
    fill(route.source, rows)
    route.settle()
    route.source.run("UPDATE t SET n = n + 1; DELETE FROM t WHERE id % 10 = 0")
    run = route.start("--memory", "4MB", env={"SYNCLINE_PAUSE_AT": "before-commit"})
    wait_for_pause(run)
    with open(f"/proc/{run.pid}/status") as status:
        peak_kilobytes = int(re.search(r"VmHWM:\s*(\d+)", status.read())[1])
    run.send_signal(signal.SIGCONT)
    result = finish(run)
    assert result.counts() == (0, rows * 9 // 10, rows // 10, 0) and not compared(result)
    assert sanitized or peak_kilobytes < 45_000
    route.command("verify")


def test_captured_deletes_need_no_word_from_a_person(route):
    fill(route.source, 3000)
    route.settle()
    assert route.track("DELETE FROM t WHERE id > 10") == (0, 0, 2990, 0)
    if route.source.engine == "postgres":
        route.step(f"INSERT INTO t SELECT n + 10, 1, 'x' FROM {route.source.series(3000)}")
        assert route.step("TRUNCATE t") == (0, 0, 3010, 0)


@routes(source="postgres")
def test_h39_partitions_and_inheritance(route):
    route.source.run(
        "CREATE TABLE t (id integer PRIMARY KEY, v integer) PARTITION BY RANGE (id);"
        "CREATE TABLE base (id integer PRIMARY KEY, v integer); CREATE TABLE heir (PRIMARY KEY (id)) INHERITS (base);"
        "INSERT INTO heir VALUES (1, 1)"
    )
    route.settle()

    def step(statements):
        route.source.run(statements)
        counts = route.sync().counts()
        route.check("t")
        return counts

    assert step("CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (9); INSERT INTO t1 VALUES (4, 0)") == (
        1,
        0,
        0,
        0,
    )
    assert step(
        "CREATE TABLE t2 (v integer, id integer PRIMARY KEY); INSERT INTO t2 VALUES (0, 14);"
        "ALTER TABLE t ATTACH PARTITION t2 FOR VALUES FROM (9) TO (99)"
    ) == (1, 0, 0, 0)
    route.source.run("UPDATE t SET id = 15 WHERE id = 4; UPDATE t2 SET v = 1 WHERE id = 14; UPDATE base SET v = 2")
    assert route.track(None) == (1, 2, 1, 0)
    assert step("ALTER TABLE t2 DISABLE TRIGGER USER; UPDATE t2 SET v = 3; ALTER TABLE t2 ENABLE TRIGGER USER") == (
        0,
        2,
        0,
        0,
    )
    assert step("INSERT INTO t VALUES (1, 1); TRUNCATE t2") == (1, 0, 2, 0)
    route.source.run("ALTER TABLE t DETACH PARTITION t1")
    assert route.sync().counts("t") == (0, 0, 1, 0)


@routes(source="mysql")
def test_a_truncated_mysql_partition(route):
    route.source.run(
        "CREATE TABLE t (id integer PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 4;"
        f"INSERT INTO t SELECT n FROM {route.source.series(ROWS)}"
    )
    route.settle()
    assert route.track("DELETE FROM t WHERE id = 1") == (0, 0, 1, 0)
    assert route.step("ALTER TABLE t TRUNCATE PARTITION p0") == (0, 0, ROWS // 4, 0)


@routes(source="postgres sqlite")
def test_the_application_s_migrations_keep_working(route):
    fill(route.source, ROWS)
    route.settle()
    retype = "ALTER TABLE t ALTER code TYPE bigint;" * (route.source.engine == "postgres")
    route.step(
        "ALTER TABLE t DROP COLUMN s; ALTER TABLE t RENAME COLUMN id TO code; UPDATE t SET n = -1 WHERE code = 1;"
        + retype
    )
    assert route.track("DELETE FROM t WHERE code = 2") == (0, 0, 1, 0)
    triggers = len(installed(route.source)[0])
    route.step("ALTER TABLE t RENAME TO renamed; DELETE FROM renamed WHERE code = 3")
    assert len(installed(route.source)[0]) == triggers


@routes(source="postgres")
def test_a_replica_session_and_a_hostile_search_path(route):
    fill(route.source, ROWS)
    route.settle()
    route.source.run(
        "CREATE SCHEMA trap; CREATE TABLE trap._syncline_changes (LIKE _syncline_changes);"
        "CREATE FUNCTION trap.concat(integer) RETURNS text LANGUAGE sql AS 'SELECT ''0''';"
        "SET search_path = trap, public, pg_catalog; CREATE TEMP TABLE pg_attribute (attrelid oid, attname name);"
        "SET session_replication_role = replica; UPDATE t SET n = -1 WHERE id = 1"
    )
    assert route.track(None) == (0, 1, 0, 0)


@routes(source="postgres mysql")
def test_a_dba_runs_the_set_up_and_the_application_needs_no_rights(route):
    db = route.source.db
    fill(db, ROWS)
    reader, app = f"reader_{db.name}", f"app_{db.name}"
    if isinstance(db, Mysql):
        grants = "CREATE USER {0} IDENTIFIED BY 'pw'; GRANT {1} ON t TO {0};"
        db.run(grants.format(reader, "SELECT") + grants.format(app, "SELECT, UPDATE"))
        client = [part.replace("-uroot", f"-u{app}") for part in db.client()] + ["-ppw"]
    else:
        grants = "CREATE USER {0} PASSWORD 'pw'; GRANT {1} ON t TO {0};"
        db.run(grants.format(reader, "SELECT") + grants.format(app, "SELECT, UPDATE"))
        client = [part.replace("//postgres@", f"//{app}:pw@") for part in db.client()]
    db.address = re.sub(r"//\w+@", f"//{reader}:pw@", db.address)
    assert "--dry-run" in route.sync(status=1).err
    printed = route.command("sync", "--capture", "trigger", "--dry-run", as_json=False).out
    db.run(printed[: printed.index("-- In the target:")])
    ripen(db)
    assert route.sync().json["source_statements"] == []
    subprocess.run(client, input=b"UPDATE t SET n = -1 WHERE id = 1", check=True, capture_output=True)
    assert route.track(None) == (0, 1, 0, 0)
    assert history(db) == 0


@pytest.mark.modes("stamp trigger")
def test_detach_cleans_the_source_when_the_target_is_gone(route):
    fill(route.source, 5)
    found = installed(route.source)
    route.sync()
    assert route.command("detach", "--dry-run").json["source_statements"]
    assert installed(route.source) != found
    gone, route.target = route.target, type(route.target).__new__(type(route.target))
    route.target.address = gone.address
    gone.drop()
    gone.drop = lambda: None
    route.command("detach")
    assert installed(route.source) == found


def test_through_a_pooler(database, own_server, postgres_server):
    pooler = own_server(Pooler, postgres_server)
    route = Route(Tracked(database("postgres"), "trigger"), database("sqlite"))
    route.source.address = route.source.address.replace(str(postgres_server.port), str(pooler.port))
    fill(route.source, ROWS)
    route.settle()
    assert route.track("DELETE FROM t WHERE id = 1") == (0, 0, 1, 0)
    assert history(route.source) == 0


def test_a_newer_history_is_refused(route):
    fill(route.source, 5)
    route.sync()
    route.source.run("UPDATE _syncline_capture SET version = 99")
    assert "Upgrade Syncline" in route.sync(status=1).err
