"""Behaviour of single engines that could bend or lose a row."""

import signal
import time

import pytest
from program import Route, finish, wait_for_pause
from workload import fill

from harness.databases import Mysql
from harness.servers import MysqlServer

routes = pytest.mark.routes


@routes(source="postgres", target="sqlite")
def test_a_database_made_again_from_a_template(route):
    db = route.source
    db.run("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'old')")
    db.psql(f"CREATE DATABASE snap_{db.name} TEMPLATE {db.name}", "postgres")
    route.step("UPDATE t SET v = 'new'")
    db.psql(f"DROP DATABASE {db.name} WITH (FORCE); ALTER DATABASE snap_{db.name} RENAME TO {db.name}", "postgres")
    assert route.step("SELECT 1") == (0, 1, 0, 0)


@routes(source="postgres mysql", target="sqlite")
def test_a_table_swapped_in_during_the_run_is_not_read_as_empty(route):
    fill(route.source, 3)
    route.step("SELECT 1", "--table", "t")
    time.sleep(1.1)  # MySQL tells tables apart by the second of their creation
    route.source.run("CREATE TABLE ghost (id integer PRIMARY KEY, n integer, s varchar(200))")
    run = route.start("--table", "t", env={"SYNCLINE_PAUSE_AT": "snapshot-taken"})
    wait_for_pause(run)
    route.source.run("INSERT INTO ghost SELECT * FROM t; ALTER TABLE t RENAME TO old; ALTER TABLE ghost RENAME TO t")
    run.send_signal(signal.SIGCONT)
    assert finish(run).counts() == (0, 0, 0, 0)


@routes(source="mysql")
def test_bytes_that_a_character_set_does_not_define(route):
    route.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, a varchar(9) CHARACTER SET cp1251, b varchar(9) CHARACTER SET sjis);"
        "INSERT INTO t VALUES (1, x'4198', NULL), (2, x'3FE0', x'5C')"
    )
    if route.target.engine == "mysql":
        route.sync()
        assert route.live("id, HEX(a), HEX(b)") == [("1", "4198", None), ("2", "3FE0", "5C")]
    else:
        route.sync(status=3)
        assert route.live("a, b") == [("?а", "\\")] and route.rejects()[0]["values"]["a"] == "\\x4198"


@routes(source="mysql", target="mysql")
def test_a_year_as_the_key(route):
    route.step("CREATE TABLE t (y year PRIMARY KEY, v int); INSERT INTO t VALUES (0, 1), (1999, 1), (2100, 1)")
    assert route.step("UPDATE t SET v = 9 WHERE y = 0") == (0, 1, 0, 0)


@routes(source="mysql", target="mysql")
def test_json_numbers_arrive_or_are_rejected(route):
    route.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, j json); INSERT INTO t VALUES (1, JSON_ARRAY(0.9999999999999999e0)),"
        " (2, JSON_ARRAY(12345678901234567890.123456789)), (3, JSON_ARRAY(0.30000000000000004e0, 1e100))"
    )
    route.sync(status=None)
    route.check(
        "t", where=f"id NOT IN ({', '.join(str(id) for id in [0, *(r['key']['id'] for r in route.rejects())])})"
    )


@routes(source="sqlite", target="postgres")
def test_a_refused_row_beside_an_identity_key(route):
    route.target.run("CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, v int CHECK (v > 0))")
    assert route.step(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1), (2, -1)", status=3
    ) == (1, 0, 0, 1)


@pytest.mark.parametrize(
    "declared, rows", [("TEXT", "('a'), (hex(randomblob(2000)))"), ("BLOB", "('b'), ('a'), (x'61')")]
)
@routes(source="sqlite", target="postgres mysql")
def test_a_key_that_the_target_cannot_index_is_a_reject(route, declared, rows):
    assert route.step(f"CREATE TABLE t (k {declared} PRIMARY KEY); INSERT INTO t VALUES {rows}", status=3)[0] == 1


@pytest.mark.parametrize("deletes", ["soft", "ignore"])
@pytest.mark.parametrize(
    "engine, declared", [("mysql", "varchar(9)"), ("sqlite", "text COLLATE NOCASE"), ("postgres", "citext")]
)
def test_a_named_key_that_repeats_only_for_the_target_overwrites_nothing(database, engine, declared, deletes):
    route = Route(database(engine), database(engine))
    table = (
        "CREATE EXTENSION citext;" * (engine == "postgres")
        + f"CREATE TABLE t (k {declared}, v int); INSERT INTO t VALUES ('a', 1), ('A', 2)"
    )
    assert route.step(table, "--key", "k", "--deletes", deletes, status=3) == (1, 0, 0, 1)


@routes(source="sqlite")
def test_a_table_that_took_the_name_of_ours_is_not_touched(route):
    route.step("CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1)")
    route.target.run("DROP TABLE t; CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (7)")
    assert "--adopt" in route.sync(status=2).err


def test_a_mysql_server_that_wants_a_key_on_every_table(own_server, database):
    server = own_server(MysqlServer, ["loose-innodb-force-primary-key=1", "loose-sql-require-primary-key=1"])
    route = Route(database("sqlite"), Mysql(server))
    fill(route.source, 100)
    route.sync()
    assert route.step("UPDATE t SET n = -1") == (0, 100, 0, 0)


def test_a_bad_byte_in_a_sql_ascii_database_rejects_its_row(database):
    route = Route(
        database("postgres", "ENCODING 'SQL_ASCII' LC_COLLATE 'C' LC_CTYPE 'C' TEMPLATE template0"),
        database("postgres"),
    )
    assert route.step("CREATE TABLE t (s text); INSERT INTO t VALUES ('é'), (E'\\xe9')", status=3) == (1, 0, 0, 1)


@routes(source="sqlite", target="sqlite")
def test_a_virtual_table_is_named_in_the_summary(route):
    route.source.run("CREATE VIRTUAL TABLE words USING fts5(w); INSERT INTO words VALUES ('a'); CREATE TABLE t (n INT)")
    assert "words is a virtual" in route.sync().json["notes"][0]
    assert route.sync("--table", "words").counts() == (1, 0, 0, 0)


@routes(source="sqlite", target="mysql")
def test_rows_without_a_key_that_differ_in_the_last_digit_of_a_double(route):
    route.step("CREATE TABLE t (f REAL); INSERT INTO t VALUES (-1.5172848345622295e-25), (-1.5172848345622297e-25)")
    assert route.step("DELETE FROM t WHERE rowid = 2") == (0, 0, 1, 0)
