"""Changes of settings or definitions that must not cost a row or a value."""

import os

import pytest
from workload import fill

routes = pytest.mark.routes
pytestmark = pytest.mark.modes("scan")


@routes(source="postgres")
@pytest.mark.parametrize("deletes", ["soft", "ignore"])
def test_a_table_that_loses_its_key_is_held(route, deletes):
    fill(route.source, 3)
    route.sync("--deletes", deletes)
    route.source.run("DELETE FROM t WHERE id = 1")
    route.sync()
    route.source.run("ALTER TABLE t DROP CONSTRAINT t_pkey")
    assert "lost its key" in route.sync(status=5).err and route.target.count("t") == 3
    route.sync("--reload")
    assert route.target.count("t") == 2


@routes(source="postgres", target="postgres")
@pytest.mark.modes("scan trigger log")
@pytest.mark.parametrize("declared, keys", [("numeric(4,2)", ["1.1", "1.10"]), ("char(3)", ["a", "a "])])
def test_two_keys_that_become_one(route, declared, keys):
    route.source.run(f"CREATE TABLE t (id text PRIMARY KEY, n integer); INSERT INTO t VALUES ('{keys[0]}', 1)")
    route.sync("--type", f"id={declared}")
    route.source.run(f"INSERT INTO t VALUES ('{keys[1]}', 2)")
    assert route.sync(status=3).counts()[3] > 0
    route.source.run("DELETE FROM t WHERE n = 2")
    route.sync()
    assert route.live("n") == [("1",)]


@routes(source="postgres", target="postgres")
@pytest.mark.parametrize(
    "ours, theirs, rounded",
    [
        ("interval", "interval(0)", "1.5 s"),
        ("interval", "interval day", "1 h"),
        ("numeric[]", "numeric(5,2)[]", "{1.255}"),
    ],
)
def test_a_modifier_rounds_nothing(route, ours, theirs, rounded):
    route.source.run(
        f"CREATE TABLE t (id integer PRIMARY KEY, v {ours}); INSERT INTO t VALUES (1, '{rounded}'), (2, NULL)"
    )
    route.target.run(f"CREATE TABLE t (id integer PRIMARY KEY, v {theirs})")
    assert route.sync(status=3).counts() == (1, 0, 0, 1)


@routes(source="sqlite", target="sqlite")
def test_an_exclusion_outlasts_a_run_that_names_tables(route):
    route.source.run("CREATE TABLE orders (id integer); CREATE TABLE secrets (id integer)")
    for options in (["--exclude", "secrets"], ["--table", "orders"], []):
        route.sync(*options)
    assert "secrets" not in route.target.tables()


def test_a_bad_line_of_a_large_file_stops_all_deletes(desk):
    lines = ["id,a\n"] + [f"{n},x\n" for n in range(1, 120_001)]
    desk.read("".join(lines), "--key", "id")
    lines[5] = "999999,5,x\n"
    assert desk.read("".join(lines), "--reload", status=3).counts() == (0, 0, 0, 1)


@pytest.mark.parametrize("desk", ["postgres"], indirect=True)
def test_a_script_is_not_told_everything_again_unasked(desk):
    desk.db.run("CREATE TABLE t (a integer); INSERT INTO t VALUES (1)")
    desk.put("w.js", "function write() {}")
    desk.export("script:w.js")
    desk.db.run("ALTER TABLE t ADD b integer")
    assert "--reload" in desk.export("script:w.js", status=5).err
    assert desk.export("script:w.js", "--reload").counts() == (1, 0, 0, 0)


def test_a_reject_of_an_incremental_read_keeps_its_values_under_a_transform(desk):
    desk.put("same.js", "function transform(row) { return row; }")
    fields = '[new FieldInfo("id", "integer", true), new FieldInfo("n", "integer")]'
    script = f'function* read() {{ state.at = 1; const set = new RecordSet("t", {fields});'
    desk.script(script + 'set.add([1, 1]); set.add([2, "last copy"]); yield set; }', "--transform", "same.js", status=3)
    assert "last copy" in str(desk.rejects())


def test_a_pipe_cannot_be_followed(desk):
    os.mkfifo(desk.folder / "t.csv")
    assert "pipe" in desk.load("t.csv", "--follow", status=2).err
