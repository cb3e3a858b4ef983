"""Seeded random values of every type, through each way of writing them."""

import random

import pytest
import values
from judge import assert_equal
from program import Route


def tables_for(db):
    if db.engine == "postgres":
        db.run(values.POSTGRES_SETUP)
        since = {"pg_snapshot": 13, "xid8": 13, "int4multirange": 14}
        known = {t: make for t, make in values.POSTGRES_TEXT.items() if db.server.version >= since.get(t, 0)}
        return {"t": values.POSTGRES_BINARY, "u": {**values.POSTGRES_BINARY, **known}}
    if db.engine == "mysql":
        return {"t": {**values.MYSQL, **(values.MARIADB_ONLY if db.server.is_mariadb else {})}}
    return {"t": values.SQLITE}


def create(db, tables, key=" PRIMARY KEY"):
    for name, types in tables.items():
        db.run(f"CREATE TABLE {name} (id integer{key}, {', '.join(f'c{i} {t}' for i, t in enumerate(types))})")


def replace(db, tables, rng, ids):
    for name, types in tables.items():
        rows = [[str(id), *("NULL" if rng.random() < 0.1 else make(rng) for make in types.values())] for id in ids]
        db.run(
            f"DELETE FROM {name} WHERE id IN ({', '.join(map(str, ids))});"
            f"INSERT INTO {name} VALUES {', '.join('(' + ', '.join(row) + ')' for row in rows)}"
        )


@pytest.mark.modes("scan log")
@pytest.mark.parametrize("seed", [1, 2])
def test_every_type_arrives_exactly(route, seed):
    rng = random.Random(seed)
    tables = tables_for(route.source)
    create(route.source, tables)
    route.define("SELECT 1")
    # A bulk load, a staged update, then single statements. The counts also show that each unchanged row compares equal.
    for ids, inserted in [(range(120), 120), (range(40), 0), (range(118, 121), 1)]:
        replace(route.source, tables, rng, ids)
        assert route.sync().counts() == (inserted * len(tables), (len(ids) - inserted) * len(tables), 0, 0)
        route.check()


def test_every_type_in_a_table_without_a_key(route):
    rng = random.Random(3)
    tables = tables_for(route.source)
    create(route.source, tables, key="")
    replace(route.source, tables, rng, range(30))
    route.step("".join(f"INSERT INTO {name} SELECT * FROM {name} WHERE id < 9;" for name in tables))
    replace(route.source, tables, rng, range(5, 25))
    assert route.sync().counts() == (20 * len(tables), 0, 24 * len(tables), 0)
    route.check()


def test_every_type_survives_a_trip_back_into_its_own_definition(route, database):
    if route.source.engine == "postgres":
        route.source.run(values.POSTGRES_SETUP)
        tables = {"t": {**values.POSTGRES_BINARY, "bit(13)": values.bits(13, 13), "inet": values.POSTGRES_TEXT["inet"]}}
    else:
        tables = tables_for(route.source)
    # What changes its form on the way cannot come back by itself, and is a reject then.
    lossy = (
        "time",
        "time(6)",
        "year",
        "float(7,2)",
        "double(12,4)",
        "TIMESTAMP",
        "TIMESTAMPTZ",
        "TIME",
        "DATETIME",
        "  ",
    )
    if route.source.engine != route.target.engine:
        tables = {
            "t": {name: make for name, make in tables["t"].items() if name not in lossy and "CHARACTER SET" not in name}
        }
    home = database(route.source.engine)
    if home.engine == "postgres":
        home.run(values.POSTGRES_SETUP)
    create(route.source, tables)
    create(home, tables)
    replace(route.source, tables, random.Random(4), range(60))
    route.sync("--deletes", "hard")
    back = Route(route.target, home)
    result = back.sync("--deletes", "hard", status=None)
    assert result.status == 0, (result.err, [reject["cause"] for reject in back.rejects()[:3]])
    assert_equal(route.source, home)


@pytest.mark.parametrize("engine", ["postgres", "mysql", "sqlite"])
def test_within_one_engine_types_stay(database, engine):
    route = Route(database(engine), database(engine))
    tables = tables_for(route.source)
    tables["t"].pop("enum('🦊','b')", None)  # the catalogue cannot show this label
    create(route.source, tables)
    route.sync("--deletes", "hard")
    collations = {
        "postgres": (
            "SELECT collation_name FROM information_schema.columns WHERE table_name = 't' ORDER BY ordinal_position"
        ),
        "mysql": (
            "SELECT COLLATION_NAME FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE()"
            " AND TABLE_NAME = 't' ORDER BY ORDINAL_POSITION"
        ),
        "sqlite": "SELECT sql LIKE '%COLLATE NOCASE%' FROM sqlite_schema WHERE name = 't'",
    }[engine]
    assert route.target.query(collations) == route.source.query(collations)
    for name in tables:
        assert route.target.columns(name) == route.source.columns(name)


@pytest.mark.routes(source="mysql", target="postgres")
def test_named_mappings(route):
    route.step(
        "CREATE TABLE t (b bit(5), f tinyint(1), u bigint unsigned, j json); INSERT INTO t VALUES (5, 7, 1, '[]')"
    )
    assert route.target.columns("t") == {"b": "bit(5)", "f": "smallint", "u": "numeric(20,0)", "j": "json"}
    assert route.target.query("SELECT b, f FROM t") == [("00101", "7")]


@pytest.mark.routes(source="postgres")
def test_numbers_that_are_not_finite(route):
    endless = "Infinity" if route.source.server.version >= 14 else "NaN"
    route.source.run(
        "CREATE TABLE t (id integer PRIMARY KEY, f float8, n numeric, m numeric(5,1));INSERT INTO t VALUES (1, 'NaN',"
        f" 1, 1), (2, '-Infinity', 1, 1), (3, '-0', '{endless}', 1), (4, 1, 'NaN', 'NaN')"
    )
    if route.target.engine == "mysql":
        assert route.sync(status=3).counts() == (1, 0, 0, 3)
        route.check(where="id = 3")
    else:
        assert route.step("SELECT 1") == (4, 0, 0, 0)
        assert route.step("INSERT INTO t VALUES (5, 0, 0, 0)") == (1, 0, 0, 0)


@pytest.mark.routes(source="postgres")
def test_partitions_schemas_and_inheritance(route):
    route.source.run(
        """CREATE TABLE t (id integer PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (10); CREATE TABLE t2 PARTITION OF t DEFAULT;
        INSERT INTO t VALUES (1), (20);
        CREATE SCHEMA sales; CREATE TABLE sales.t (n integer); INSERT INTO sales.t VALUES (5);
        CREATE TABLE parent (id integer PRIMARY KEY); CREATE TABLE child () INHERITS (parent);
        INSERT INTO parent VALUES (1); INSERT INTO child VALUES (1)"""
    )
    counts = {table["name"]: table["inserted"] for table in route.sync().json["tables"]}
    assert counts == {"t": 2, "sales.t": 1, "parent": 1, "child": 1}
    assert route.target.value(f"SELECT n FROM sales{'.' if route.target.engine == 'postgres' else '__'}t") == "5"
    # No row version changes here, and the count stays the same.
    route.source.run("CREATE TABLE t3 (id integer PRIMARY KEY); INSERT INTO t3 VALUES (2)")
    route.sync("--table", "public.t")
    route.source.run("ALTER TABLE t DETACH PARTITION t1; ALTER TABLE t ATTACH PARTITION t3 FOR VALUES FROM (0) TO (10)")
    assert route.sync("--table", "t").counts() == (1, 0, 1, 0)


@pytest.mark.routes(source="postgres", target="mysql")
def test_definitions_beyond_the_limits_of_mysql(route):
    long_ones = ", ".join(f"a{i} varchar(5000)" for i in range(9))
    short_ones = ", ".join(f"b{i} varchar(60)" for i in range(60))
    route.source.run(
        f"CREATE TABLE t (k text, b bytea, n numeric, {long_ones}, {short_ones}, j json, PRIMARY KEY (k, b, n));"
        "CREATE INDEX ON t (a1, a2); INSERT INTO t (k, b, n, a0) VALUES ('k', '', 1, repeat('🦊', 5000)),"
        " (repeat('k', 900), '', 1, '')"
    )
    assert route.sync(status=3).counts() == (1, 0, 0, 1)
    assert "too long" in route.rejects()[0]["cause"]
    route.check(where="k = 'k'")


@pytest.mark.parametrize(
    "declared, value, cause",
    [
        ("smallint", "40000", "out of range"),
        ("integer", "2.5", "whole number"),
        ("decimal(5,1)", "1.25", "decimal places"),
        ("decimal(5,1)", "12345", "out of range"),
        ("varchar(2)", "'ab '", "too long"),
        ("date", "'2024-01-02 03:04:05'", "not a date"),
        ("time(0)", "'03:04:05.5'", "fraction"),
        ("double precision", "9007199254740993", "all its digits"),
        ("integer", "'007'", "plain number"),
        ("integer NOT NULL", "NULL", "NULL"),
    ],
)
@pytest.mark.routes(source="sqlite", target="postgres mysql")
def test_a_column_that_would_bend_a_value_rejects_it(route, declared, value, cause):
    route.target.run(f"CREATE TABLE t (id integer PRIMARY KEY, v {declared})")
    assert (
        route.step(f"CREATE TABLE t (id INTEGER PRIMARY KEY, v); INSERT INTO t VALUES (1, {value})", status=3)[3] == 1
    )
    assert cause in route.rejects()[0]["cause"]


@pytest.mark.routes(source="postgres", target="sqlite")
def test_an_affinity_that_would_bend_a_value_rejects_it(route):
    route.target.run(
        "CREATE TABLE t (id INTEGER PRIMARY KEY ON CONFLICT REPLACE, n NUMERIC, s INTEGER UNIQUE ON CONFLICT REPLACE)"
    )
    rows = "(1, 0.10, 'x'), (2, 0.1234567890123456789, 'y'), (3, 1, '007'), (4, 1, 'x')"
    assert (
        route.step(f"CREATE TABLE t (id int PRIMARY KEY, n numeric, s text); INSERT INTO t VALUES {rows}", status=3)[3]
        == 3
    )
    assert route.live("id, n, s") == [("1", "0.1", "x")]


@pytest.mark.routes(source="sqlite", target="postgres mysql")
def test_text_that_is_not_utf8_is_a_reject_with_its_bytes(route):
    route.step(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, s TEXT); INSERT INTO t VALUES (1, CAST(x'e9' AS TEXT)), (2, 'é')",
        status=3,
    )
    assert [reject["values"] for reject in route.rejects()] == [{"id": 1, "s": "\\xe9"}]


def test_a_target_with_a_narrow_encoding_keeps_its_rejects(database):
    route = Route(
        database("sqlite"), database("postgres", "ENCODING 'LATIN1' LC_COLLATE 'C' LC_CTYPE 'C' TEMPLATE template0")
    )
    route.step("CREATE TABLE t (id INTEGER PRIMARY KEY, s TEXT); INSERT INTO t VALUES (1, '中'), (2, 'é')", status=3)
    assert route.live("s") == [("é",)] and route.rejects()[0]["values"]["s"] == "中"
