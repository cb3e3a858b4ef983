"""The binary log, in each of its forms."""

import contextlib
import json

import pytest
from program import Route
from tracked import Tracked
from workload import fill

from harness.databases import Mysql
from harness.servers import LOG_SETTINGS, MysqlServer
from harness.sessions import Session

pytestmark = [pytest.mark.modes("log"), pytest.mark.routes(source="mysql")]
CHANGES = (
    f"INSERT INTO t (id, s) VALUES (100, '{'y' * 200}'), (101, NULL); UPDATE t SET n = n + 1 WHERE id < 4;"
    "UPDATE t SET id = 200 WHERE id = 5; DELETE FROM t WHERE id = 6;"
)


@contextlib.contextmanager
def set_globally(db, name, value):
    former = db.value(f"SELECT @@global.{name}")
    db.run(f"SET GLOBAL {name} = {value}")
    try:
        yield
    finally:
        db.run(f"SET GLOBAL {name} = {former if former.isdigit() else repr(former)}")


@pytest.mark.parametrize("form", ["minimal", "noblob", "metadata", "unchecked", "compressed", "rotated", "annotated"])
def test_each_form_of_the_log(route, form):
    db = route.source
    mariadb = db.server.is_mariadb
    db.run("CREATE TABLE t (id integer PRIMARY KEY, n integer DEFAULT 3, s text)")
    db.run(f"INSERT INTO t SELECT n, n, REPEAT('x', 400) FROM {db.series(9)}")
    route.settle()
    name, value = {
        "minimal": ("binlog_row_image", "MINIMAL"),
        "noblob": ("binlog_row_image", "NOBLOB"),
        "metadata": ("binlog_row_metadata", "FULL"),
        "unchecked": ("binlog_checksum", "NONE"),
        "compressed": ("log_bin_compress" if mariadb else "binlog_transaction_compression", "ON"),
        "rotated": ("max_binlog_size", 4096),
        "annotated": ("binlog_annotate_row_events" if mariadb else "binlog_rows_query_log_events", "ON"),
    }[form]
    with set_globally(db, name, value):
        assert route.track(CHANGES + "UPDATE t SET n = n + 1 WHERE id = 1;" * 20) == (3, 3, 2, 0)
    assert route.track("DELETE FROM t WHERE id = 1") == (0, 0, 1, 0)


def test_gtids_and_the_old_formats_of_time(own_server, route):
    mariadb = route.source.server.is_mariadb
    settings = (
        ["gtid-domain-id=7", "mysql56-temporal-format=0"]
        if mariadb
        else ["gtid-mode=ON", "enforce-gtid-consistency=ON"]
    )
    route = Route(Tracked(Mysql(own_server(MysqlServer, LOG_SETTINGS["mysql"] + settings)), "log"), route.target)
    route.source.run("CREATE TABLE t (id integer PRIMARY KEY, a datetime, b timestamp NULL, c time)")
    route.source.run("CREATE TABLE fine (id integer PRIMARY KEY, a datetime(3))")
    route.settle()
    tagged = "" if mariadb else "SET gtid_next = 'AUTOMATIC:tag';"
    assert route.track(tagged + "INSERT INTO t VALUES (1, '2024-02-29 23:59:58', '2001-01-01 01:02:03', NULL)")[0] == 1
    route.source.run("UPDATE t SET c = '-700:01:02'")
    assert not route.sync().table()["compared_in_full"] and route.live("extract(epoch FROM c)::int") == [("-2520062",)]
    route.source.run("UPDATE t SET c = NULL")
    assert route.step("INSERT INTO fine VALUES (1, '2024-02-29 23:59:58.125')")[0] == 1


def test_xa(route):
    fill(route.source, 9)
    with Session(route.source.db) as early, Session(route.source.db) as late, Session(route.source.db) as undone:
        early.run("XA START 'e'", "DELETE FROM t WHERE id = 1", "XA END 'e'", "XA PREPARE 'e'")
        route.settle()
        for session, name, key in ((late, "'l', 'é', 7", 2), (undone, "'u'", 3)):
            session.run(f"XA START {name}", f"DELETE FROM t WHERE id = {key}", f"XA END {name}", f"XA PREPARE {name}")
        assert route.track("XA START 'o'; DELETE FROM t WHERE id = 4; XA END 'o'; XA COMMIT 'o' ONE PHASE") == (
            0,
            0,
            1,
            0,
        )
        late.run("XA COMMIT 'l', 'é', 7")
        undone.run("XA ROLLBACK 'u'")
        assert route.track("SELECT 1") == (0, 0, 1, 0)
        early.run("XA COMMIT 'e'")
    assert route.step("SELECT 1") == (0, 0, 1, 0)


def test_h45_what_a_session_logs_in_its_own_way(route):
    route.source.run("CREATE TABLE t (id integer PRIMARY KEY, j json); CREATE TABLE m (id integer) ENGINE MyISAM")
    route.source.run(f"""INSERT INTO t VALUES (1, '{{"n": 1, "pad": "{'x' * 200}"}}')""")
    route.settle()
    partial = (
        ""
        if route.source.server.is_mariadb
        else "SET binlog_transaction_compression = ON, binlog_row_value_options = PARTIAL_JSON;"
    )
    assert route.track(partial + "UPDATE t SET j = JSON_SET(j, '$.n', 2)") == (0, 1, 0, 0)
    route.source.run("SET binlog_format = STATEMENT; INSERT INTO t VALUES (2, '1')")
    assert "a statement in the place" in route.sync().table()["notes"][0]
    undone = (
        "BEGIN; INSERT INTO t VALUES (3, '1'); SAVEPOINT s; DELETE FROM t; INSERT INTO m VALUES (1); ROLLBACK TO s;"
        " COMMIT"
    )
    if route.source.server.is_mariadb:  # with GTIDs, MySQL refuses to mix the engines
        assert route.step(undone) == (2, 0, 0, 0)


AS_TYPED = "SET binlog_format = STATEMENT;"
UNLOGGED = {
    "parent-renamed": "DELETE FROM a WHERE id = 1; RENAME TABLE a TO z",
    "key-dropped": "DELETE FROM a WHERE id = 1; ALTER TABLE b DROP FOREIGN KEY f",
    "parent-reordered": "UPDATE a SET id = 9 WHERE id = 1; ALTER TABLE a MODIFY x int FIRST",
    "analyze": AS_TYPED + "ANALYZE DELETE FROM t WHERE id = 1",
    "function": AS_TYPED + "CREATE TABLE z AS SELECT f() AS a",
    "version": "/*!40000 TRUNCATE*//*!40000t*/",
}


@pytest.mark.parametrize("case", UNLOGGED)
def test_changes_that_have_no_row_events(route, case):
    if case in ("analyze", "version") and not route.source.server.is_mariadb:
        pytest.skip("only MariaDB has this syntax")
    if case == "function" and not route.source.server.is_mariadb:
        pytest.skip("MySQL lets no function write during CREATE TABLE")
    cascades = "ON DELETE CASCADE ON UPDATE CASCADE"
    route.source.run(
        "CREATE TABLE a (id int PRIMARY KEY, x int);"
        f"CREATE TABLE b (id int PRIMARY KEY, CONSTRAINT f FOREIGN KEY (id) REFERENCES a (id) {cascades});"
        f"CREATE TABLE t (id int PRIMARY KEY, FOREIGN KEY (id) REFERENCES b (id) {cascades});"
        + "".join(f"INSERT INTO {name} (id) VALUES (1), (2);" for name in "abt")
        + "\nDELIMITER //\nCREATE FUNCTION f() RETURNS int DETERMINISTIC BEGIN DELETE FROM t LIMIT 1; RETURN 1; END//"
        "\nDELIMITER ;\nSELECT 1"
    )
    route.settle("--table", "t")
    route.source.run(UNLOGGED[case])
    assert route.sync("--table", "t").table()["deleted"] > 0
    route.check("t")


def test_ddl_elsewhere_costs_no_comparison(route, database):
    fill(route.source, 9)
    route.settle()
    database("mysql").run("CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (1); TRUNCATE t; DROP TABLE t")
    others = "CREATE TABLE tt (a integer); ALTER TABLE tt ADD b integer; DROP TABLE tt; ANALYZE TABLE t;"
    assert route.track(others + "DELETE FROM t WHERE id = 1") == (0, 0, 1, 0)


def test_binary_json_is_spelled_as_the_server_does(route):
    documents = [
        {"b": [1, -2, 70000, -70000, 2**40, 2**63 + 1, True, False, None], "aa": {"": {}, "é🦊": []}},
        ['"\\/\b\f\n\r\t\x01\x1f\x7f', 0.5, -1.25, 100.0, 0.0, 0.001, 12345678.875, 0.1 + 0.2],
        [1e-7, 1e20],
        {"long": "x" * 70000, "n": [1, 70000]},
        "text",
        None,
    ]
    route.source.run("CREATE TABLE t (id integer PRIMARY KEY, j json)")
    route.settle()
    route.source.insert("t", [(i, json.dumps(each)) for i, each in enumerate(documents)])
    assert route.track("INSERT INTO t VALUES (99, JSON_ARRAY(1.50, DATE '2024-02-29'))") == (7, 0, 0, 0)
    route.command("verify")


def test_every_character_set(route):
    db = route.source
    sets = [
        name
        for name, in db.query("SELECT CHARACTER_SET_NAME FROM information_schema.CHARACTER_SETS")
        if name != "binary"
    ]
    for name in sets:
        db.run(
            f"CREATE TABLE t_{name} (id integer PRIMARY KEY, v varchar(300), c char(9), e enum('x', 'y')) CHARACTER SET"
            f" {name}"
        )
    route.settle()
    every = "".join(map(chr, [*range(32, 127), *range(160, 256)])) + "€Ж日"
    values = ", ".join(
        f"({i}, {db.literal(text)}, {db.literal(text[-5:])}, 'y')" for i, text in enumerate([every[:95], every, "a "])
    )
    route.track("".join(f"INSERT IGNORE INTO t_{name} VALUES {values};" for name in sets))
    route.command("verify")
