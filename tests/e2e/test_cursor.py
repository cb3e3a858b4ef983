"""Last-modified columns, the user's and ours."""

import re
import time

import pytest
from program import Route, finish, syncline
from tracked import installed, ripen
from workload import fill

from harness.relay import Relay
from harness.sessions import Session

pytestmark = pytest.mark.modes("scan", spread=True)
ROWS = 600


def dated(route, kind="date", days="n", rows=ROWS):
    """Row n was changed n days after the start of 2015."""
    db = route.source
    value = {
        "postgres": f"date '2015-01-01' + ({days})::int",
        "mysql": f"DATE '2015-01-01' + INTERVAL ({days}) DAY",
        "sqlite": f"date('2015-01-01', ({days}) || ' days')",
    }[db.engine]
    kind = "datetime(6)" if kind == "timestamp" and db.engine == "mysql" else kind
    db.run(
        f"CREATE TABLE t (id integer PRIMARY KEY, v varchar(9), u {kind});"
        f"INSERT INTO t SELECT n * 10, 'a', {value if kind != 'bigint' else days} FROM {db.series(rows)}"
    )
    route.settle("--cursor", "u")


def test_h25_ties(route):
    dated(route)
    assert route.track("INSERT INTO t VALUES (55, 'b', '2025-02-03')") == (1, 0, 0, 0)
    assert route.track("INSERT INTO t VALUES (22, 'b', '2025-02-03')") == (1, 0, 0, 0)
    assert route.track("UPDATE t SET v = 'c' WHERE id = 55") == (0, 1, 0, 0)


def test_h27_null_cursors(route):
    dated(route)
    assert route.track("INSERT INTO t VALUES (2, 'b', NULL)") == (1, 0, 0, 0)
    assert route.track("UPDATE t SET v = 'c' WHERE id = 2") == (0, 1, 0, 0)
    assert route.track("UPDATE t SET v = NULL WHERE id = 2; UPDATE t SET u = NULL WHERE id = 10") == (0, 2, 0, 0)


def test_h28_the_position_keeps_the_source_s_precision(route):
    dated(route, "timestamp")
    route.sync("--drop-columns", "u")
    for key, fraction in ((1, "700100"), (2, "700200")):
        route.source.run(f"INSERT INTO t VALUES ({key}, 'b', '2025-02-03 08:00:00.{fraction}')")
        assert route.track(None) == (1, 0, 0, 0)
    route.source.run("UPDATE t SET u = '2025-02-03 08:00:00.700300'")
    assert route.track(None) == (0, 0, 0, 0)
    assert "08:00:00.7003" in syncline("status", route.target.address, "--json").table()["position"]["at"]


def test_h30_a_huge_tie(route):
    dated(route, days="0", rows=50_000)
    assert route.track("UPDATE t SET u = '2025-02-03'") == (0, 50_000, 0, 0)
    epochs = route.target.query("SELECT part, epoch FROM _syncline_streams ORDER BY 1")
    assert route.track(None) == (0, 0, 0, 0)
    assert route.target.query("SELECT part, epoch FROM _syncline_streams ORDER BY 1") == epochs
    assert int(route.target.value("SELECT sum(length(checkpoint)) FROM _syncline_streams")) < 250_000
    assert route.track("UPDATE t SET v = 'b' WHERE id = 250000") == (0, 1, 0, 0)


def test_values_in_the_future_and_a_clock_that_steps_back(route):
    dated(route)
    assert route.track("UPDATE t SET u = '2999-01-01' WHERE id <= 2000") == (0, 200, 0, 0)
    for value in "bc":  # twice within one tick
        assert route.track(f"UPDATE t SET v = '{value}', u = CURRENT_DATE WHERE id = 3000") == (0, 1, 0, 0)
    assert route.track(
        "UPDATE t SET v = 'd', u = '2001-01-01' WHERE id = 4000; INSERT INTO t VALUES (1, 'e', '1999-01-01')"
    ) == (1, 1, 0, 0)


def test_a_rising_number(route):
    dated(route, "bigint")
    assert route.track(f"UPDATE t SET u = {2**62} WHERE id = 10; UPDATE t SET v = 'b', u = 601 WHERE id = 20") == (
        0,
        2,
        0,
        0,
    )
    assert route.track("UPDATE t SET v = 'c' WHERE id = 20") == (0, 1, 0, 0)


def test_rows_that_swap_their_cursors_or_cancel_in_a_count(route):
    dated(route)
    assert route.track("DELETE FROM t WHERE id = 10; INSERT INTO t VALUES (11, 'a', '2015-01-02')") == (1, 0, 1, 0)
    assert route.track("UPDATE t SET u = '2015-01-04' WHERE id = 20; UPDATE t SET u = '2015-01-03' WHERE id = 30") == (
        0,
        2,
        0,
        0,
    )


def test_verify_finds_an_edit_that_left_an_old_cursor_alone(route):
    dated(route)
    route.source.run("UPDATE t SET v = 'b' WHERE id = 10")
    assert route.track(None) == (0, 0, 0, 0)
    route.command("verify", status=4)
    route.command("verify", "--repair")
    assert route.track("UPDATE t SET u = '2025-01-01' WHERE id = 20") == (0, 1, 0, 0)


def test_a_table_without_the_column_is_scanned(route):
    route.source.run(
        "CREATE TABLE t (id integer PRIMARY KEY, updated_at date, updated_by integer, created_at date);"
        "CREATE TABLE other (id integer PRIMARY KEY, updated date, v varchar(9)); INSERT INTO other (id) VALUES (1)"
    )
    tables = syncline("inspect", route.source.address, "--json")
    assert tables.table()["cursor_candidates"] == ["updated_at"]
    assert tables.table()["capture_modes"] == ["scan", "cursor", "stamp", "trigger"] + ["log"] * (
        route.source.engine != "sqlite"
    )
    summary = route.command("sync", "--cursor", "updated_at", as_json=False).out
    assert "other: it uses scan, since it has no column updated_at" in summary
    assert [table["capture"] for table in route.sync("--cursor", "updated_at,updated").json["tables"]] == ["cursor"] * 2
    assert "--cursor" in route.sync("--capture", "cursor", "--cursor", "", status=2).err
    if route.source.engine != "sqlite":
        assert "a timestamp, a date or a number" in route.sync("--cursor", "v", status=2).err


KEYS = {
    "dense": ("a bigint", "n - 9000"),
    "sparse": ("a bigint", "n * n * 7919 * (n % 2 * 2 - 1)"),
    "crowded": ("a bigint", "CASE WHEN n % 3 = 0 THEN n * 99999999977 ELSE n END"),
    "text": ("a varchar(30)", "'é k' || n"),
    "few-first": ("a integer, b varchar(30)", "n % 2, 'k' || n"),
}


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("engines", [("postgres", "mysql"), ("mysql", "postgres")], ids="-to-".join)
def test_a_few_changes_move_a_few_small_ranges(database, engines, key):
    rows, (columns, values) = 30_000, KEYS[key]
    source, target = map(database, engines)
    source.run(
        f"CREATE TABLE t ({columns}, n integer, s varchar(20), u integer, PRIMARY KEY"
        f" ({'a, b' if ',' in columns else 'a'}));INSERT INTO t SELECT {values}, n, 'one-row', n FROM"
        f" {source.series(rows)}"
    )
    route = Route(source, target)
    route.settle("--cursor", "u")
    source.run("DELETE FROM t WHERE n IN (1, 7000, 15000); UPDATE t SET u = 40000 WHERE n IN (4, 20001)")
    with Relay(source.server.port) as before, Relay(target.server.port) as behind:
        result = syncline("sync", before.address(source.address), behind.address(target.address), "--json")
    assert result.counts() == (0, 2, 3, 0)
    route.check()
    for relay in (before, behind):
        assert 2 <= relay.received.count(b"one-row") < rows / (50 if key == "sparse" else 100)
    assert len(before.received) < 150_000


def test_ranges_follow_a_table_that_grows_from_nothing(route):
    route.source.run(
        "CREATE TABLE t (id varchar(20) PRIMARY KEY, u integer); CREATE TABLE k (id integer PRIMARY KEY, u integer)"
    )
    route.settle("--cursor", "u")
    grow = (
        f"INSERT INTO t SELECT 'k' || n, n FROM {route.source.series(30_000)}; INSERT INTO k SELECT u * 1000, u FROM t"
    )
    assert route.track(grow) == (60_000, 0, 0, 0)
    assert route.track("DELETE FROM t WHERE u = 5; DELETE FROM k WHERE u = 6") == (0, 0, 2, 0)


def test_stamp_says_what_it_will_change(route):
    db = route.source
    fill(db, ROWS)
    found = installed(db)
    plan = route.command("sync", "--capture", "stamp", "--dry-run", as_json=False).out
    assert re.search(r"ALTER TABLE \S+ ADD COLUMN.* _syncline_stamp", plan) and "INSERT without a column list" in plan
    assert installed(db) == found
    file = "SELECT pg_relation_filenode('t')" if db.engine == "postgres" else "SELECT 1"
    before = db.value(file)
    assert "INSERT without a column list" in route.command("sync", "--capture", "stamp", as_json=False).out
    assert db.value(file) == before and db.count("t", "_syncline_stamp IS NULL") == ROWS
    if db.engine != "sqlite":
        db.run("INSERT INTO t VALUES (0, 0, 'no list')")
        assert route.sync().counts() == (1, 0, 0, 0)
    assert len(db.query("SELECT * FROM t WHERE id = 1")[0]) == (3 if db.engine == "mysql" else 4)


@pytest.mark.parametrize("mode", ["stamp", "trigger"])
@pytest.mark.routes(source="postgres mysql")
def test_set_up_does_not_queue_the_application_behind_its_lock(route, mode):
    fill(route.source, 10)
    with Session(route.source) as slow, Session(route.source) as quick:
        slow.run("BEGIN", "UPDATE t SET n = -1 WHERE id = 1")
        run = route.start("--capture", mode)
        assert "holds a lock" in run.stderr.readline()
        for _ in range(5):  # each would hang until the slow one commits
            quick.run("UPDATE t SET n = n + 1 WHERE id = 2")
            time.sleep(0.1)
        slow.run("COMMIT")
    assert finish(run).counts() == (10, 0, 0, 0)
    assert route.live("n")[0] == ("-1",)


@pytest.mark.routes(source="sqlite")
def test_a_stamp_must_not_fire_the_application_s_triggers(route):
    fill(route.source, 3)
    route.source.run("CREATE TRIGGER audit AFTER UPDATE ON t BEGIN SELECT 1; END")
    ripen(route.source)
    assert route.sync("--capture", "stamp").table()["notes"] == [
        "it uses scan, since each stamp would fire its trigger audit"
    ]
