"""What one engine does to a captured table."""

import signal
import time

import pytest
from program import Route
from tracked import Tracked, installed

from harness.databases import Postgres
from harness.servers import PostgresServer

pytestmark = pytest.mark.modes("trigger")
routes = pytest.mark.routes
TABLE = "CREATE TABLE t (id integer PRIMARY KEY, n integer); INSERT INTO t VALUES (1, 1), (2, 2);"


@routes(source="mysql")
@pytest.mark.parametrize(
    "kind, first, second",
    [
        ("uuid", "123e4567-e89b-12d3-a456-426655440000", "00000000-0000-4000-8000-000000000001"),
        ("inet6", "2001:db8::1", "::1"),
        ("inet4", "192.0.2.1", "192.0.2.2"),
    ],
)
def test_mariadb_s_own_key_types(route, kind, first, second):
    if not route.source.server.is_mariadb:
        pytest.skip("MySQL has no UUID and INET types")
    route.source.run(f"CREATE TABLE t (id {kind} PRIMARY KEY, n integer); INSERT INTO t VALUES ('{first}', 1)")
    route.settle()
    assert route.track(f"UPDATE t SET n = 2; INSERT INTO t VALUES ('{second}', 3)") == (1, 1, 0, 0)
    assert route.track(f"DELETE FROM t WHERE id = '{first}'") == (0, 0, 1, 0)


@routes(source="mysql")
def test_an_exchanged_partition(route):
    route.source.run(
        "SET GLOBAL innodb_file_per_table = 1;"
        "CREATE TABLE t (id integer PRIMARY KEY, n integer) PARTITION BY RANGE (id) (PARTITION p VALUES LESS THAN (9));"
        "CREATE TABLE u (id integer PRIMARY KEY, n integer);"
        "INSERT INTO t VALUES (1, 1); INSERT INTO u VALUES (1, 2); SET GLOBAL innodb_file_per_table = 0"
    )
    route.settle()
    assert route.step("ALTER TABLE t EXCHANGE PARTITION p WITH TABLE u") == (0, 2, 0, 0)


@routes(source="mysql", target="sqlite")
def test_a_key_that_changes_its_type_does_not_stop_the_application(route):
    route.source.run(TABLE)
    route.settle()
    route.step("ALTER TABLE t MODIFY id varchar(9); INSERT INTO t VALUES ('a,b', 3); UPDATE t SET n = 4")
    assert route.live("n") == [("4",)] * 3


def test_a_crash_that_empties_an_unlogged_table(own_server, database):
    server = own_server(PostgresServer, ["fsync=off"])
    route = Route(Tracked(Postgres(server), "trigger"), database("sqlite"))
    route.source.run(TABLE.replace("TABLE", "UNLOGGED TABLE"))
    route.settle()
    server.stop_signal = signal.SIGQUIT
    server.stop()
    server.start()
    assert route.sync().counts() == (0, 0, 2, 0)


@routes(source="postgres")
def test_writes_go_on_under_a_publication_of_all_tables_and_a_renamed_schema(route):
    route.source.run(TABLE + "SET client_min_messages = error; CREATE PUBLICATION p FOR ALL TABLES")
    route.settle()
    assert route.track("DELETE FROM t WHERE id = 1") == (0, 0, 1, 0)
    route.source.run(
        "ALTER SCHEMA public RENAME TO other; UPDATE other.t SET n = 5; ALTER SCHEMA other RENAME TO public"
    )
    assert route.step("INSERT INTO t VALUES (3, 3)") == (1, 1, 0, 0)


@routes(source="postgres")
@pytest.mark.modes("stamp")
def test_detach_takes_the_stamp_from_a_table_s_heirs(route):
    route.source.run(TABLE + "CREATE TABLE heir (PRIMARY KEY (id)) INHERITS (t); INSERT INTO heir VALUES (3, 3)")
    found = installed(route.source)
    route.sync()
    route.command("detach")
    assert installed(route.source) == found


@routes(source="sqlite")
@pytest.mark.modes("stamp")
def test_an_application_that_writes_an_old_stamp_back(route):
    route.source.run(TABLE)
    route.settle()
    route.source.db.run("UPDATE t SET n = 7")
    route.sync()
    old = route.source.value("SELECT _syncline_stamp FROM t WHERE id = 1")
    time.sleep(0.01)
    route.source.db.run(f"UPDATE t SET n = 8, _syncline_stamp = '{old}' WHERE id = 1")
    assert route.source.value("SELECT _syncline_stamp FROM t WHERE id = 1") > old
    assert route.sync().counts() == (0, 1, 0, 0)


@pytest.mark.modes("scan", spread=True)
@pytest.mark.parametrize("kind, unit", [("bigint", 1), ("bigint", 1000), ("double precision", 1)])
def test_a_cursor_in_unix_time_with_values_in_the_future(route, kind, unit):
    now = int(time.time()) * unit
    route.source.run(
        f"CREATE TABLE t (id integer PRIMARY KEY, n integer, at {kind}); INSERT INTO t VALUES (0, 0, {now});"
        f"INSERT INTO t SELECT n, 0, {now * 2} + n FROM {route.source.series(500)}"
    )
    route.settle("--cursor", "at")
    assert route.step("UPDATE t SET n = 1 WHERE id = 0") == (0, 1, 0, 0)


def test_a_sqlite_target_that_was_moved(database, tmp_path):
    route = Route(Tracked(database("postgres"), "trigger"), database("sqlite"))
    route.source.run(TABLE)
    found = installed(route.source)
    route.sync()
    route.target.path = route.target.path.rename(tmp_path / "moved.db")
    route.target.address = str(route.target.path)
    assert route.step("DELETE FROM t WHERE id = 1") == (0, 0, 1, 0)
    route.command("detach")
    assert installed(route.source) == found
