"""odbc: through Debian's drivers, with each test of the conformance suite that a source of this kind can take."""

import random
import signal

import pytest
import test_conformance
import values
from program import Route, finish, syncline, wait_for_pause
from test_types import create, replace

from harness.servers import wait_until

pytestmark = pytest.mark.modes("scan cursor", spread=True)
DIFFERENCES = {
    "test_a_table_from_another_source_is_refused",  # ODBC knows a database only by its address
    "test_a_key_that_changes_only_its_spelling",  # it has no route
}
globals().update(
    {name: test for name, test in vars(test_conformance).items() if name[:5] == "test_" and name not in DIFFERENCES}
)


@pytest.fixture
def route(route):
    if getattr(route.source, "mode", "scan") not in ("scan", "cursor"):
        pytest.skip("ODBC offers scan and cursor")
    route.source.address = route.source.odbc
    return route


@pytest.mark.modes("scan", spread=True)
def test_h17_long_values_arrive_in_full(route):
    text, data = {"postgres": ("text", "bytea"), "mysql": ("longtext", "longblob")}.get(
        route.source.engine, ("text", "blob")
    )
    route.source.run(f"CREATE TABLE t (id integer PRIMARY KEY, s {text}, b {data})")
    sizes = [0, 1, *range(508, 516), *range(1020, 1028), *range(2046, 2051), 4096, 4097, 200_000]
    rng = random.Random(1)
    route.source.insert("t", [(size, "é" * size, rng.randbytes(size)) for size in sizes])
    route.source.insert("t", [(-size, "a" * (size % 2) + "🦊" * (size // 2), None) for size in sizes[1:]])
    route.source.insert("t", [(300_000 + n, "short", b"") for n in range(3000)] + [(400_000, "z" * 5000, b"z" * 5000)])
    route.step("SELECT 1")
    assert route.target.value("SELECT s FROM t WHERE id = 200000") == "é" * 200_000


@pytest.mark.modes("scan")
def test_every_type_arrives_exactly(route):
    if route.source.engine == "postgres":
        route.source.run(values.POSTGRES_SETUP)
    types = {"postgres": values.POSTGRES_BINARY, "mysql": values.MYSQL, "sqlite": values.SQLITE}[route.source.engine]
    # These come in another form, which the next test shows.
    tables = {
        "t": {
            name: make
            for name, make in types.items()
            if not name.startswith(("bit", "point", "geom", "multi")) and "[" not in name
        }
    }
    create(route.source, tables)
    replace(route.source, tables, random.Random(1), range(120))
    route.sync()
    route.check(alike=False)
    assert route.sync().counts() == (0, 0, 0, 0)


@pytest.mark.modes("scan")
@pytest.mark.routes(source="postgres mysql", target="postgres")
def test_values_that_odbc_has_no_form_for(route):
    if route.source.engine == "postgres":
        route.source.run(
            "CREATE TABLE t (a int[], b timestamp, c timestamptz, d numeric, e float8, f bit(3)); INSERT INTO t VALUES"
            " ('{1,NULL}', 'infinity', '0044-03-15 12:00+00 BC', 1e40 + 0.0000000001, 'NaN', '010')"
        )
        expected = ("[1,null]", "infinity", "0044-03-15 12:00:00+00 BC", f"{10 ** 40}.0000000001", "NaN", "010")
    else:
        route.source.run("CREATE TABLE t (a bit(9), b date, c point); INSERT INTO t VALUES (300, 0, POINT(0, 0))")
        expected = ("300", None, "\\x000000000101" + "0" * 38)
    route.sync()
    assert route.target.query("SELECT * FROM t") == [expected]


@pytest.mark.modes("scan", spread=True)
def test_names_in_any_script_filters_and_verify(route):
    route.source.run(
        'CREATE TABLE "bé_中 ""x" ("ключ" integer PRIMARY KEY, "a?{b}" varchar(9));'
        'CREATE TABLE "béy中 ""x" (other integer PRIMARY KEY);'
        """INSERT INTO "bé_中 ""x" VALUES (1, 'é?'), (2, 'no')"""
    )
    route.step("SELECT 1")
    route.command("verify")
    route.target.run("""UPDATE "bé_中 ""x" SET "a?{b}" = 'off' """)
    route.command("verify", status=4)
    route.command("verify", "--repair")
    assert route.sync("--table", "bé_*", "--where", """"a?{b}" = 'é?'""").counts() == (0, 0, 1, 0)
    assert "--where" in route.sync("--table", "bé_*", "--where", "no such", status=2).err
    assert len(syncline("inspect", route.source.address, "--json").json["tables"]) == 2


@pytest.mark.modes("cursor")
def test_following(route):
    route.step(test_conformance.SIMPLE)
    follower = route.start("--follow")
    route.source.run("UPDATE t SET v = 'z' WHERE id = 1")
    wait_until(lambda: route.target.count("t", "v = 'z'"), "the update")
    follower.terminate()
    finish(follower)


@pytest.mark.modes("scan")
@pytest.mark.routes(source="postgres", target="sqlite")
def test_a_read_that_is_not_complete_deletes_nothing(route):
    user = f"reader_{route.source.name}"
    route.source.run(
        f"CREATE TABLE t AS SELECT n id FROM generate_series(1, 9000) n; CREATE VIEW v AS SELECT id, 1 / id q FROM t;"
        f"CREATE USER {user} PASSWORD 'a;b}}s3cret'; GRANT SELECT ON t, v TO {user}"
    )
    route.source.address = route.source.odbc.replace("UID=postgres", f"UID={user};PWD={{a;b}}}}s3cret}}")
    route.sync("--table", "t", "--table", "v")
    route.source.run("INSERT INTO t VALUES (0); ALTER TABLE t ENABLE ROW LEVEL SECURITY")
    failed = route.sync(status=1).err
    assert "row-level security" in failed and "division by zero" in failed
    assert route.target.count("t") == route.target.count("v") == 9000
    route.source.address = route.source.address.replace("s3cret", "s3cret2")
    refused = route.sync(status=1)
    assert "password" in refused.err and "s3cret" not in refused.err + refused.out


@pytest.mark.modes("scan")
@pytest.mark.routes(source="postgres", target="sqlite")
def test_a_table_that_is_refilled_during_the_run_does_not_look_empty(route):
    route.step(test_conformance.SIMPLE)
    run = route.start(env={"SYNCLINE_PAUSE_AT": "snapshot-taken"})
    wait_for_pause(run)
    route.source.run("BEGIN; TRUNCATE t; INSERT INTO t VALUES (1, 'a'), (2, 'b'); COMMIT")
    run.send_signal(signal.SIGCONT)
    assert finish(run).counts() == (0, 0, 1, 0)


def test_a_dsn_and_wrong_addresses(database, tmp_path):
    route = Route(database("postgres"), database("sqlite"))
    route.source.run("CREATE TABLE t (b boolean); INSERT INTO t VALUES (true)")
    settings = f"Driver=PostgreSQL Unicode\nServername=127.0.0.1\nPort={route.source.server.port}\nUsername=postgres"
    (tmp_path / "odbc.ini").write_text(f"[shop]\n{settings}\nDatabase={route.source.name}\n")
    route.source.address = "odbc:DSN=shop"
    route.sync(env={"ODBCINI": str(tmp_path / "odbc.ini")})
    assert route.target.columns("t") == {"b": "boolean"}
    assert "odbcinst" in route.sync(status=1).err
    assert "NAME=VALUE" in syncline("sync", "odbc:shop", route.target.address, status=2).err
    assert "only be a source" in syncline("sync", route.target.address, route.source.odbc, status=2).err
    syncline("sync", f"odbc:Driver=SQLite3;Database={tmp_path}/none.db", route.target.address, status=1)
    assert not (tmp_path / "none.db").exists()


@pytest.mark.modes("scan")
@pytest.mark.routes(source="postgres", target="postgres")
def test_what_postgres_does_not_tell_its_driver(route):
    route.source.run(
        "CREATE DOMAIN day AS date; CREATE DOMAIN birthday AS day; CREATE TYPE _mood AS ENUM ('a');"
        "CREATE TABLE sqlite_x (a integer, b integer, d birthday, m _mood, PRIMARY KEY (a) INCLUDE (b));"
        "INSERT INTO sqlite_x VALUES (1, NULL, '0044-01-01 BC', 'a');"
        "CREATE TABLE t (id integer NOT NULL); CREATE UNIQUE INDEX ON t (id) WHERE id > 5;"
        "CREATE TABLE heir () INHERITS (t); INSERT INTO t VALUES (1), (1); INSERT INTO heir VALUES (2);"
        "CREATE TABLE p (id integer) PARTITION BY RANGE (id); CREATE TABLE p1 PARTITION OF p DEFAULT;"
        "INSERT INTO p VALUES (3); CREATE SCHEMA sys; CREATE TABLE sys.users AS SELECT 4 id"
    )
    assert route.sync().counts() == (6, 0, 0, 0)
    assert route.target.query("SELECT a, b, d, m FROM sqlite_x") == [("1", None, "0044-01-01 BC", "a")]
    assert [route.target.count(name) for name in ("t", "heir", "p", "sys.users")] == [2, 1, 1, 1]


@pytest.mark.modes("scan")
@pytest.mark.routes(source="sqlite", target="sqlite")
def test_sqlites_partial_indexes_and_utf16(route):
    route.step(
        "CREATE TABLE t (n integer NOT NULL); CREATE UNIQUE INDEX i ON t (n) WHERE n > 5; INSERT INTO t VALUES (1), (1)"
    )
    route.source.drop()
    route.source.run("PRAGMA encoding = 'UTF-16le'; CREATE TABLE t (n text); INSERT INTO t VALUES ('abc')")
    assert "UTF-16" in route.sync(status=2).err


@pytest.mark.modes("scan")
@pytest.mark.routes(source="mysql", target="postgres")
def test_mariadbs_own_types(route):
    if not route.source.server.is_mariadb:
        pytest.skip("MySQL lacks them")
    route.step("CREATE TABLE t (u uuid, i inet6); INSERT INTO t VALUES (uuid(), '::1')")
    assert route.target.columns("t") == {"u": "uuid", "i": "text"}


@pytest.mark.modes("scan")
@pytest.mark.routes(source="mysql", target="sqlite")
@pytest.mark.parametrize(
    "declared, first",
    [
        ("integer", "n % 3"),
        ("varchar(9)", "ELT(n % 4 + 1, 'a', 'A', 'a ', 'é') || n % 70"),
        ("decimal(30,20)", "1 + n % 99 * 1e-9"),
    ]
    + [("varbinary(9)", "CHAR(n % 200, 0)"), ("enum('z','b','m')", "n % 3 + 1"), ("bigint unsigned", "~n")],
)
def test_pages_cover_a_table_once(route, declared, first):
    create = f"CREATE TABLE t (a {declared}, n integer, PRIMARY KEY (a, n))"
    assert route.step(f"{create}; INSERT INTO t SELECT {first}, n FROM {route.source.series(900)}") == (900, 0, 0, 0)


@pytest.mark.modes("scan")
@pytest.mark.routes(source="mysql", target="sqlite")
def test_pages_hold_up_no_writer(route):
    route.source.run(
        f"CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t SELECT n FROM {route.source.series(9000)}"
    )
    run = route.start(env={"SYNCLINE_PAUSE_AT": "rows-written"})
    wait_for_pause(run)
    try:
        route.source.run("SET innodb_lock_wait_timeout = 1; DELETE FROM t WHERE id < 20")
    finally:
        run.send_signal(signal.SIGCONT)
    assert finish(run).counts() == (9000, 0, 0, 0)
