"""Small inputs that have bent values in other tools."""

import pytest
from program import Route

routes = pytest.mark.routes
also_by_log = pytest.mark.modes("scan log")


@routes(source="mysql")
def test_h01_decimal_scale(route):
    tiny = "0." + "0" * 29 + "3"
    route.step(f"CREATE TABLE t (id int PRIMARY KEY, d decimal(65,30)); INSERT INTO t VALUES (1, 7), (2, {tiny})")
    assert route.live("id, d") == [("1", "7." + "0" * 30), ("2", tiny)]


@routes(source="postgres")
def test_h02_unbounded_numeric(route):
    route.step("CREATE TABLE t (n numeric); INSERT INTO t VALUES (0.00000042), (1/7.0), (1e45), ('NaN')")
    assert sorted(route.target.query("SELECT n FROM t")) == sorted(route.source.query("SELECT n FROM t"))


@routes(source="postgres")
@also_by_log
def test_h03_float_text(route):
    route.define(
        f"ALTER DATABASE {route.source.name} SET extra_float_digits = 0; CREATE TABLE t (id int PRIMARY KEY, f float8)"
    )
    for statement in ("INSERT INTO t VALUES (1, 0.30000000000000004), (2, 5e-324)", "UPDATE t SET id = 3 - id + 2"):
        route.step(statement)
        assert sorted(float(f) for f, in route.live("f")) == [5e-324, 0.30000000000000004]


@routes(source="postgres")
def test_h04_integers_through_a_double(route):
    route.step(
        "CREATE TABLE t (id bigint PRIMARY KEY, j jsonb); INSERT INTO t VALUES (9007199254740992, 'null'),"
        """ (9007199254740993, '{"k":9007199254740995}'), (1, NULL)"""
    )
    assert route.live("id, j") == [
        ("1", None),
        ("9007199254740992", "null"),
        ("9007199254740993", '{"k": 9007199254740995}'),
    ]
    assert route.step("DELETE FROM t WHERE id = 9007199254740993") == (0, 0, 1, 0)


@routes(source="mysql")
@also_by_log
def test_h05_unsigned(route):
    route.define("CREATE TABLE t (id bigint unsigned PRIMARY KEY, m mediumint unsigned)")
    route.step("INSERT INTO t VALUES (18446744073709551614, 16777215), (2, 0), (18446744073709551613, 1), (5000, 1)")
    assert route.step("UPDATE t SET m = 2 WHERE id = 18446744073709551613") == (0, 1, 0, 0)
    assert route.step("DELETE FROM t WHERE m IN (1, 2)") == (0, 0, 2, 0)
    assert route.live("id, m") == [("2", "0"), ("18446744073709551614", "16777215")]


@routes(source="mysql")
@also_by_log
def test_h06_zero_dates(route):
    route.define("CREATE TABLE t (id int PRIMARY KEY, d date NOT NULL, ts timestamp NULL)")
    route.source.run("INSERT INTO t VALUES (1, '0000-00-00', 0), (2, '2019-04-00', NULL), (3, '2019-02-30', NULL)")
    if route.target.engine == "postgres":
        result = route.sync(status=3)
        assert result.table()["zero_dates"] == 2 and route.live("id, d, ts") == [("1", None, None)]
        assert sorted(reject["values"]["d"] for reject in route.rejects()) == ["2019-02-30", "2019-04-00"]
        route.source.run("UPDATE t SET d = '0000-00-00'")
        assert route.sync().table()["zero_dates"] == 2
    else:
        route.sync()
        assert route.live("id, d, ts")[:2] == [("1", "0000-00-00", "0000-00-00 00:00:00"), ("2", "2019-04-00", None)]
        assert route.step("UPDATE t SET d = '2019-00-00' WHERE id = 2") == (0, 1, 0, 0)


@routes(source="postgres")
def test_h07_infinity_and_bc(route):
    days = ["-infinity", "infinity", "0300-06-01 BC", "5874897-12-31", "0300-06-01"]
    route.source.run("CREATE TABLE t (id int PRIMARY KEY, d date)")
    route.source.insert("t", list(enumerate(days)))
    in_mysql = route.target.engine == "mysql"
    route.sync(status=3 if in_mysql else 0)
    assert [d for _, d in route.live("id, d")] == (days[4:] if in_mysql else days)
    assert sorted(reject["values"]["d"] for reject in route.rejects()) == (sorted(days[:4]) if in_mysql else [])


@routes(source="mysql")
@also_by_log
def test_h08_time_zone(route):
    route.define("CREATE TABLE t (id int PRIMARY KEY, ts timestamp NULL)")
    route.step("INSERT INTO t VALUES (1, '2024-10-27 00:20:00'), (2, '2024-10-27 01:20:00')")
    assert route.source.query("SET time_zone = SYSTEM; SELECT DISTINCT ts || '' FROM t") == [("2024-10-27 02:20:00",)]
    assert [ts[:19] for ts, in route.live("ts")] == ["2024-10-27 00:20:00", "2024-10-27 01:20:00"]


@routes(source="mysql sqlite")
def test_h09_nul_byte(route):
    cast = "CHAR" if route.source.engine == "mysql" else "TEXT"
    route.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, s text); INSERT INTO t VALUES (1, CAST(x'6c656674007269676874' AS"
        f" {cast}))"
    )
    if route.target.engine == "postgres":
        route.sync(status=3)
        assert route.live() == [] and route.rejects()[0]["values"]["s"] == "left\0right"
    else:
        route.sync()
        assert route.live("HEX(s)") == [("6C656674007269676874",)]


@routes(source="mysql")
@also_by_log
def test_h10_latin1(route):
    route.define("CREATE TABLE t (id int PRIMARY KEY, s varchar(9) CHARACTER SET latin1)")
    route.step("INSERT INTO t VALUES (1, x'E980')")
    route.step("INSERT INTO t VALUES (2, x'E980')")
    assert route.live("s") == [("é€",), ("é€",)]


H11 = "CREATE TABLE t (id int PRIMARY KEY, s text CHARACTER SET utf8mb4); INSERT INTO t VALUES (1, x'F09FA68A')"


@routes(source="mysql")
def test_h11_four_byte_utf8(route):
    route.step(H11)
    assert route.live("s") == [("🦊",)]


@routes(source="mysql", target="mysql")
def test_h11_a_utf8mb3_column_is_refused(route):
    route.source.run(H11)
    route.target.run("CREATE TABLE t (id int PRIMARY KEY, s text CHARACTER SET utf8mb3)")
    assert "utf8mb4" in route.sync(status=2).err
    assert list(route.target.columns("t")) == ["id", "s"]


@routes(source="mysql")
@also_by_log
def test_h12_enum_and_set(route):
    route.define("CREATE TABLE t (id int PRIMARY KEY, e enum('2','1'), s set('r','w','x'))")
    route.step("INSERT INTO t VALUES (1, '1', 'r,x')")
    route.step("INSERT INTO t VALUES (2, '1', 'r,x')")
    assert route.live("e, s") == [("1", "r,x")] * 2


@routes(source="mysql")
@also_by_log
def test_h13_negative_time(route):
    route.define("CREATE TABLE t (id int PRIMARY KEY, x time(3))")
    route.step("INSERT INTO t VALUES (1, '-00:00:07.125'), (2, '700:00:00')")
    if route.target.engine == "postgres":
        assert route.live("extract(epoch FROM x)::float8") == [("-7.125",), ("2520000",)]


@routes(source="postgres")
def test_h14_arrays(route):
    arrays = ['{{a,NULL},{"NULL","x,y"}}', "{}", "[0:0]={z}"]
    route.source.run("CREATE TABLE t (id int PRIMARY KEY, a text[])")
    route.source.insert("t", list(enumerate(arrays)))
    route.sync()
    as_json = ['[["a",null],["NULL","x,y"]]', "[]", '["z"]']
    assert [a for _, a in route.live("id, a")] == (arrays if route.target.engine == "postgres" else as_json)


H15 = (
    "CREATE TABLE t (id int PRIMARY KEY, g geometry); INSERT INTO t VALUES (1,"
    " ST_GeomFromWKB(ST_AsWKB(POINT(120.123456789, 10.5)), 4326{}))"
)


def add_point(db):
    db.run(H15.format("" if db.server.is_mariadb else ", 'axis-order=long-lat'"))


@routes(source="mysql")
def test_h15_geometry(route):
    add_point(route.source)
    route.step("SELECT 1")
    if route.target.engine == "mysql":
        assert route.live("ST_SRID(g)") == [("4326",)]


def test_h15_geometry_in_postgis(database):
    route = Route(database("mysql"), database("postgres"))
    if route.target.count("pg_available_extensions", "name = 'postgis'") == 0:
        pytest.skip("PostGIS is not installed")
    add_point(route.source)
    route.target.run("CREATE EXTENSION postgis")
    route.sync("--deletes", "hard")
    assert route.target.query("SELECT ST_SRID(g), ST_X(g), ST_Y(g) FROM t") == [("4326", "120.123456789", "10.5")]
    onward = Route(route.target, database("postgres"))
    assert [table["name"] for table in onward.sync().json["tables"]] == ["t"]
    assert onward.target.columns("t")["g"] == "geometry"
    onward.check("t")


H16 = "INSERT INTO t VALUES (2, 'n/a'), (3, 2.5), (4, x'FF')"


@pytest.mark.parametrize("late", [False, True])
@routes(source="sqlite")
def test_h16_loose_typing(route, late):
    route.source.run(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, n INT); CREATE INDEX by_n ON t (n); INSERT INTO t VALUES (1, 4)"
    )
    if late:
        route.sync()
    assert route.step(H16) == (3 if late else 4, 0, 0, 0)
    if route.target.engine == "sqlite":
        assert route.live("id, typeof(n)") == [("1", "integer"), ("2", "text"), ("3", "real"), ("4", "blob")]
    else:
        assert route.live("id, n") == [("1", "4"), ("2", "n/a"), ("3", "2.5"), ("4", "\\xff")]
    assert route.step("INSERT INTO t VALUES (5, 5)") == (1, 0, 0, 0)


@routes(source="sqlite", target="postgres mysql")
def test_h16_a_misfit_at_the_end_of_a_large_load(route):
    route.source.run(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, n INT, b BOOLEAN, d DATE, s VARCHAR(3));"
        f"INSERT INTO t SELECT n, n, 1, '2024-01-02', 'abc' FROM {route.source.series(30000)}"
    )
    assert route.step("INSERT INTO t VALUES (40000, 2.5, 700, 20240102, 'abcdef')", "--memory", "4MB") == (
        30001,
        0,
        0,
        0,
    )
    assert route.target.columns("t")["b"].startswith("bigint")


@routes(source="sqlite")
def test_h16_loose_keys(route):
    route.step("CREATE TABLE t (k INT PRIMARY KEY, v); INSERT INTO t VALUES (1, 1), (300, 1), (-900, 1)")
    assert route.step("INSERT INTO t VALUES (255.5, 1), ('x', 1), (-0.5, 1)") == (3, 0, 0, 0)
    assert route.step("UPDATE t SET v = 2 WHERE k IN (255.5, 'x'); DELETE FROM t WHERE k = -0.5") == (0, 2, 1, 0)
    assert route.step("INSERT INTO t VALUES (NULL, 1), (NULL, 2)", status=3) == (0, 0, 0, 2)
    assert route.sync(status=3).counts() == (0, 0, 0, 2)
