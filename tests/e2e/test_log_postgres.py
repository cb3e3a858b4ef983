"""Logical replication."""

import signal

import pytest
from program import Route, finish, syncline, wait_for_pause
from tracked import Tracked
from workload import fill

from harness.servers import wait_until
from harness.sessions import Session

pytestmark = [pytest.mark.modes("log"), pytest.mark.routes(source="postgres")]
OURS = "database = current_database()"


def slots(db):
    return db.count("pg_replication_slots", OURS)


@pytest.mark.parametrize("identity", ["DEFAULT", "FULL"])
def test_h40_unchanged_toast(route, identity):
    route.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, n int, s text);"
        f"ALTER TABLE t ALTER s SET STORAGE EXTERNAL, REPLICA IDENTITY {identity}"
    )
    route.settle()
    assert route.track("INSERT INTO t VALUES (1, 0, repeat('q', 30000)); UPDATE t SET n = 1") == (1, 0, 0, 0)
    assert route.track("UPDATE t SET id = 2") == (1, 0, 1, 0)


def test_h41_the_slot_advances_while_our_tables_are_idle(route, database):
    fill(route.source, 5)
    route.settle()
    database("postgres").run("CREATE TABLE noise AS SELECT generate_series(1, 200000)")
    end = route.source.value("SELECT pg_current_wal_lsn()")
    assert syncline("inspect", route.source.address, "--json").json["log"]["slots"][0]["retained_bytes"] > 10**7
    route.sync()
    assert route.source.count("pg_replication_slots", f"{OURS} AND confirmed_flush_lsn >= '{end}'") == 1
    route.source.run("DELETE FROM t WHERE id = 1")
    end = route.source.value("SELECT pg_current_wal_lsn()")
    route.sync(env={"SYNCLINE_CRASH_AT": "before-commit"}, status=-signal.SIGKILL)
    assert route.source.count("pg_replication_slots", f"{OURS} AND confirmed_flush_lsn < '{end}'") == 1


def test_h23_h42_each_replica_identity_and_the_application_can_still_write(route):
    keyed = "id int NOT NULL, u int NOT NULL, n int"
    tables = {
        "plain": (f"({keyed}, PRIMARY KEY (id))", "", "log"),
        "whole": (f"({keyed}, PRIMARY KEY (id) DEFERRABLE)", "FULL", "log"),
        "by_index": (f"({keyed}, CONSTRAINT i UNIQUE (id))", "USING INDEX i", "log"),
        "other_index": (f"({keyed}, PRIMARY KEY (id), CONSTRAINT j UNIQUE (u))", "USING INDEX j", "scan"),
        "nothing": (f"({keyed}, PRIMARY KEY (id))", "NOTHING", "scan"),
        "unique_only": (f"({keyed}, UNIQUE (id))", "", "scan"),
        "deferred": (f"({keyed}, PRIMARY KEY (id) DEFERRABLE)", "", "scan"),
        "no_key": (f"({keyed})", "", "scan"),
        "no_key_whole": (f"({keyed})", "FULL", "scan"),
    }
    for name, (columns, identity, _) in tables.items():
        route.source.run(
            f"CREATE TABLE {name} {columns}; ALTER TABLE {name} REPLICA IDENTITY {identity or 'DEFAULT'};"
            f"INSERT INTO {name} VALUES (1, 1, 0), (2, 2, 0), (3, 3, 0)" + ", (3, 3, 0)" * 2 * name.startswith("no_key")
        )
    route.source.run("CREATE UNLOGGED TABLE unlogged (id int PRIMARY KEY)")
    modes = {table["name"]: table["capture"] for table in route.sync().json["tables"]}
    assert modes == {"unlogged": "scan", **{name: mode for name, (_, _, mode) in tables.items()}}
    change = "DELETE FROM {0} WHERE ctid = (SELECT max(ctid::text)::tid FROM {0}); UPDATE {0} SET id = id + 10;"
    route.track("".join(map(change.format, tables)) + "UPDATE whole SET id = id + 1")
    route.step("ALTER TABLE plain DROP CONSTRAINT plain_pkey", "--reload")
    route.step("DELETE FROM plain")


def test_h39_partitions(route):
    route.source.run("CREATE TABLE t (id int PRIMARY KEY, n int) PARTITION BY RANGE (id)")
    route.settle()
    route.step(
        "CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (9); INSERT INTO t VALUES (4, 0);"
        "CREATE TABLE t2 (n int, id int PRIMARY KEY); ALTER TABLE t ATTACH PARTITION t2 FOR VALUES FROM (9) TO (99)"
    )
    step = route.track if route.source.server.version >= 13 else route.step
    assert step("INSERT INTO t1 VALUES (5, 1); UPDATE t SET id = 50 WHERE id = 5") == (1, 0, 0, 0)
    assert route.step("ALTER TABLE t DETACH PARTITION t1; DROP TABLE t1") == (0, 0, 1, 0)
    assert route.step("TRUNCATE t2") == (0, 0, 1, 0)


def test_a_partition_is_written_to_while_it_is_detached(route):
    bounds = "FOR VALUES FROM (0) TO (9)"
    route.source.run(
        f"CREATE TABLE t (id int PRIMARY KEY, n int) PARTITION BY RANGE (id); CREATE TABLE t1 PARTITION OF t {bounds}"
    )
    route.step("INSERT INTO t VALUES (1, 1)")
    writes = "UPDATE t1 SET n = 5; INSERT INTO t1 VALUES (2, 2)"
    counts = route.step(f"ALTER TABLE t DETACH PARTITION t1; {writes}; ALTER TABLE t ATTACH PARTITION t1 {bounds}")
    assert counts == (1, 1, 0, 0)


def test_h42_a_new_partition_can_be_updated(route):
    route.step(
        "CREATE TABLE t (id int NOT NULL UNIQUE, n int) PARTITION BY RANGE (id); ALTER TABLE t REPLICA IDENTITY FULL;"
        "CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (9); ALTER TABLE t1 REPLICA IDENTITY FULL"
    )
    added = (
        "CREATE TABLE t2 PARTITION OF t FOR VALUES FROM (9) TO (99); INSERT INTO t VALUES (10, 1); UPDATE t SET n = 2"
    )
    assert route.step(added) == (1, 0, 0, 0)


@pytest.mark.routes(source="postgres", target="sqlite")
def test_a_target_that_is_made_anew_leaves_no_slot(route):
    fill(route.source, 5)
    route.settle()
    route.target.drop()
    assert route.sync().counts() == (5, 0, 0, 0)
    assert route.source.count("pg_replication_slots", "database = current_database() AND NOT temporary") == 1
    assert route.source.count("pg_publication") == 1


def test_generated_columns_and_renamed_labels(route):
    route.source.run(
        "CREATE TYPE mood AS ENUM ('a', 'b'); CREATE TABLE t (id int PRIMARY KEY, m mood, g int GENERATED ALWAYS AS (id"
        " * 2) STORED)"
    )
    route.settle()
    assert route.track("INSERT INTO t VALUES (1, 'a')") == (1, 0, 0, 0)
    route.step("INSERT INTO t VALUES (2, 'a'); ALTER TYPE mood RENAME VALUE 'a' TO 'c'")
    assert route.step("SELECT 1") == (0, 0, 0, 0)


def test_commits_that_wait_for_no_disk_and_prepared_ones(route):
    fill(route.source, 5)
    route.settle()
    assert route.track("SET synchronous_commit = off; DELETE FROM t WHERE id = 1") == (0, 0, 1, 0)
    assert route.track("BEGIN; DELETE FROM t WHERE id = 2; PREPARE TRANSACTION 'p'") == (0, 0, 0, 0)
    assert route.track("COMMIT PREPARED 'p'") == (0, 0, 1, 0)


def test_a_commit_that_is_in_the_log_and_does_not_show_yet(route):
    fill(route.source, 5)
    route.settle("--where", "n >= 0")
    route.source.run(
        "ALTER SYSTEM SET synchronous_standby_names = 'away'; ALTER SYSTEM SET synchronous_commit = local; SELECT"
        " pg_reload_conf()"
    )
    try:
        wait_until(lambda: route.source.value("SELECT current_setting('synchronous_standby_names')"), "the setting")
        with Session(route.source.db) as waiting:
            waiting.send("SET synchronous_commit = on; UPDATE t SET n = 7 WHERE id = 1")
            wait_until(lambda: route.source.count("pg_stat_activity", "wait_event = 'SyncRep'"), "the commit")
            assert route.track("UPDATE t SET n = 8 WHERE id = 2") == (0, 1, 0, 0)
            route.source.run("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
    finally:
        route.source.run("ALTER SYSTEM RESET ALL; SELECT pg_reload_conf()")
    assert route.track("SELECT 1") == (0, 1, 0, 0)


def test_a_table_joins_while_a_transaction_has_written_to_it(route):
    for name in "tu":
        fill(route.source, 5, name)
    route.settle("--table", "t")
    with Session(route.source.db) as slow:
        slow.run("BEGIN", "DELETE FROM u WHERE id = 1")
        run = route.start("--table", "*")
        assert "lock" in run.stderr.readline()
        slow.run("COMMIT")
    finish(run)
    route.step("SELECT 1")


@pytest.mark.routes(source="postgres", target="sqlite")
def test_a_set_up_that_fails_or_is_killed_leaves_no_slot(route):
    fill(route.source, 5)
    run = route.start(env={"SYNCLINE_PAUSE_AT": "log-read"})
    wait_for_pause(run)
    assert slots(route.source) == 1
    run.kill()
    finish(run, None)
    wait_until(lambda: slots(route.source) == 0, "the slot to go")
    fill(route.target, 1)
    route.sync(status=2)
    wait_until(lambda: slots(route.source) == 0, "the slot to go")


def test_two_targets_and_detach(route, database):
    fill(route.source, 5)
    other = Route(route.source, database("sqlite"))
    for each in (route, other):
        each.settle()
    route.track("DELETE FROM t WHERE id = 1")
    route.command("detach")
    assert slots(route.source) == 1 and other.track("SELECT 1") == (0, 0, 1, 0)
    other.target.drop()
    other.command("detach")
    assert slots(route.source) == route.source.count("pg_publication") == 0


def test_a_dropped_publication_needs_no_person(route):
    fill(route.source, 5)
    route.settle()
    route.source.run(f"DROP PUBLICATION {route.source.value('SELECT pubname FROM pg_publication')}")
    assert route.step("DELETE FROM t WHERE id = 1") == (0, 0, 1, 0)
    assert route.track("DELETE FROM t WHERE id = 2") == (0, 0, 1, 0) and slots(route.source) == 1


def test_the_owner_runs_the_statements_for_a_user_who_only_reads(route):
    fill(route.source, 5)
    user = f"r{route.source.name}"
    route.source.run(f"CREATE USER {user} REPLICATION PASSWORD 'x'; GRANT SELECT ON t TO {user}")
    reader = Route(
        Tracked(
            type(
                "Reader", (), {"address": route.source.address.replace("postgres@", f"{user}:x@"), "engine": "postgres"}
            ),
            "log",
        ),
        route.target,
    )
    assert "--dry-run" in reader.sync(status=1).err and slots(route.source) == 0
    route.source.run(";".join(reader.sync("--dry-run").json["source_statements"]))
    reader.sync()
    route.source.run("DELETE FROM t WHERE id = 1")
    assert reader.track(None) == (0, 0, 1, 0)
