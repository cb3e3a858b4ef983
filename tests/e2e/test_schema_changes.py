"""The source's definition changes between runs."""

import random
import signal

import pytest
from program import Route, finish, wait_for_pause
from workload import fill

routes = pytest.mark.routes
ROWS = "INSERT INTO t VALUES (1, 'x', 10), (2, 'y', 20), (3, 'z', 30);"
TABLE = "CREATE TABLE t (id integer PRIMARY KEY, a varchar(5) NOT NULL, n integer);" + ROWS


def redefine(db, columns, select="*", table="t"):
    """Changes what no ALTER of SQLite can, the same way on every engine."""
    db.run(
        f"CREATE TABLE fresh ({columns}); INSERT INTO fresh SELECT {select} FROM {table}; DROP TABLE {table};"
        f"ALTER TABLE fresh RENAME TO {table}"
    )


def attach_things(db):
    db.run(
        "CREATE VIEW v AS SELECT id, a, n FROM t; CREATE VIEW vv AS SELECT a, n FROM v; CREATE INDEX mine ON t (n, a)"
    )
    if db.engine == "postgres":
        db.run(
            "GRANT SELECT ON t, vv TO pg_monitor; COMMENT ON VIEW v IS 'kept'; CREATE MATERIALIZED VIEW m AS SELECT a,"
            " n FROM v"
        )


def check_things(db):
    assert db.count("vv") == db.count("t")
    db.run("DROP INDEX mine" + (" ON t" if db.engine == "mysql" else ""))
    if db.engine == "postgres":
        kept = "has_table_privilege('pg_monitor', 't', 'SELECT'), has_table_privilege('pg_monitor', 'vv', 'SELECT')"
        assert db.query(f"SELECT {kept}, obj_description('v'::regclass), (SELECT count(*) > 0 FROM m)") == [
            ("t", "t", "kept", "t")
        ]


@pytest.mark.modes("scan log")
def test_h36_a_renamed_column_keeps_its_values(route):
    route.step(TABLE)
    route.step("DELETE FROM t WHERE id = 3")
    assert route.step("ALTER TABLE t RENAME COLUMN a TO b; ALTER TABLE t RENAME COLUMN id TO k") == (0, 0, 0, 0)
    assert route.target.query("SELECT k, b FROM t ORDER BY k") == [("1", "x"), ("2", "y"), ("3", "z")]
    assert "a" not in route.target.columns("t")


@pytest.mark.modes("scan log")
def test_h36_a_dropped_column_is_kept_blocks_nothing_and_does_not_revive(route):
    route.step(TABLE)
    route.step("DELETE FROM t WHERE id = 3")
    route.source.run("ALTER TABLE t DROP COLUMN a; ALTER TABLE t ADD c varchar(5); INSERT INTO t VALUES (4, 40, 'new')")
    result = route.sync()
    assert result.counts() == (1, 0, 0, 0) and "dropped" in str(result.table()["notes"])
    assert route.target.query("SELECT a, c FROM t ORDER BY id") == [
        ("x", None),
        ("y", None),
        ("z", None),
        (None, "new"),
    ]
    route.step("ALTER TABLE t ADD a varchar(5)")
    assert route.target.count("t", "a IS NOT NULL") == 0


@pytest.mark.modes("scan log")
def test_h37_types_widen_and_not_null_relaxes_in_place(route):
    route.step("CREATE TABLE t (id smallint PRIMARY KEY, a varchar(5) NOT NULL, n decimal(6,1));" + ROWS)
    attach_things(route.target)
    redefine(route.source, "id bigint PRIMARY KEY, a varchar(50), n decimal(12,5)")
    counts = route.step("INSERT INTO t VALUES (5000000000, NULL, 3.14159), (6, 'much longer', 1)")
    assert counts[0] == 2 and route.target.value("SELECT n FROM t WHERE a IS NULL") == "3.14159"
    check_things(route.target)


@pytest.mark.parametrize("change", ["type", "key"])
def test_a_change_that_needs_a_rebuild_keeps_marked_rows_and_what_is_attached(route, change):
    route.step(
        "CREATE TABLE t (id integer PRIMARY KEY, a varchar(5) NOT NULL, n integer); CREATE TABLE other (id integer);"
        "INSERT INTO t VALUES (1, '11', 10), (2, '22', 20), (3, '33', 30), (4, 'four', 20), (5, '55', 50)"
    )
    route.step("DELETE FROM t WHERE id IN (3, 4)")
    attach_things(route.target)
    route.source.run("DELETE FROM t WHERE id = 5")
    if change == "type":
        redefine(route.source, "id integer PRIMARY KEY, a integer NOT NULL, n integer", "id, id * 11, n")
    else:
        redefine(route.source, "id integer, a varchar(5) NOT NULL, n integer NOT NULL PRIMARY KEY")
    planned = route.sync("--dry-run").table()["statements"]
    result = route.sync()
    route.check()
    assert result.table()["statements"] == planned and result.table("other")["statements"] == []
    all_fit = change == "type" and route.target.engine == "sqlite"
    marked = [id for id, in route.target.query("SELECT id FROM t WHERE _syncline_deleted_at IS NOT NULL ORDER BY id")]
    assert marked == (["3", "4", "5"] if all_fit else ["3", "5"])
    assert ("erased: 1" in str(result.table()["notes"])) != all_fit
    check_things(route.target)
    assert route.step("UPDATE t SET id = 7 WHERE id = 1") == ((1, 0, 1, 0) if change == "type" else (0, 1, 0, 0))
    assert not [name for name in route.target.tables() if "new" in name]


def test_readers_see_the_old_rows_until_a_rebuild_is_complete(route):
    fill(route.source, 5000)
    route.sync()
    redefine(route.source, "id integer, n integer, s varchar(200), k integer PRIMARY KEY", "id, -1, s, id")
    for point in ("rows-written", "compared"):
        run = route.start("--memory", "4MB", env={"SYNCLINE_PAUSE_AT": point})
        wait_for_pause(run)
        assert route.target.count("t", "n >= 0") == 5000
        run.kill()
        finish(run, -signal.SIGKILL)
    for passes in range(1, 6):
        route.sync(env={"SYNCLINE_CRASH_AT": f"schema-changed:{passes}"}, status=None)
        assert route.target.count("t") == 5000
    route.step("SELECT 1")


@routes(source="postgres mysql")
def test_labels_of_an_enumeration_change(route):
    postgres = route.source.engine == "postgres"
    kind = "e" if postgres else "enum('a', 'b')"
    route.step(
        "CREATE TYPE e AS ENUM ('a', 'b');" * postgres
        + f"CREATE TABLE t (id int PRIMARY KEY, v {kind}); INSERT INTO t VALUES (1, 'a')"
    )
    route.source.run(
        "ALTER TYPE e ADD VALUE 'c' BEFORE 'b'" if postgres else "ALTER TABLE t MODIFY v enum('a', 'c', 'b')"
    )
    assert route.step("INSERT INTO t VALUES (2, 'c')") == (1, 0, 0, 0)
    if postgres:
        assert route.step("ALTER TYPE e RENAME VALUE 'a' TO 'z'") == (0, 1, 0, 0)


@routes(source="postgres")
def test_h39_partitions(route):
    route.step("CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id)")
    assert route.step("CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (9); INSERT INTO t VALUES (4)") == (
        1,
        0,
        0,
        0,
    )
    route.source.run("ALTER TABLE t DETACH PARTITION t1")
    assert route.sync().counts("t") == (0, 0, 1, 0)


def test_new_and_dropped_tables_and_generated_columns(route):
    route.step(TABLE + "CREATE TABLE old (id integer); INSERT INTO old VALUES (1)")
    stored = "VIRTUAL" if route.source.engine == "sqlite" else "STORED"
    route.source.run(
        "DROP TABLE old; CREATE TABLE young (id integer); ALTER TABLE t ADD g integer GENERATED ALWAYS AS (n * 2)"
        f" {stored}"
    )
    result = route.sync()
    assert result.counts() == (0, 3, 0, 0) and "old is gone" in result.json["notes"][0]
    assert route.target.count("old") == 1
    route.check()


def test_freeze_holds_the_table_and_shows_the_difference(route):
    route.step(TABLE + "CREATE TABLE other (id integer)", "--schema-changes", "freeze")
    redefine(route.source, "id integer PRIMARY KEY, a varchar(9) NOT NULL, extra integer")
    route.source.run("INSERT INTO t VALUES (4, 'w', 1); INSERT INTO other VALUES (1)")
    result = route.sync(status=5)
    assert all(part in result.err.lower() for part in ("column n is gone", "extra", "(9)"))
    assert result.counts() == (1, 0, 0, 0) and route.target.count("t") == 3
    route.step("SELECT 1", "--reload")
    route.step("ALTER TABLE t ADD later integer", status=5)


@pytest.mark.parametrize("way", ["--reload", "--adopt"])
def test_reload_and_adopt_compare_and_keep_marks(route, way):
    route.step(TABLE)
    route.step("DELETE FROM t WHERE id = 3")
    marked = route.target.query("SELECT * FROM t WHERE id = 3")
    route.target.run(
        "UPDATE t SET n = -1 WHERE id = 1; DELETE FROM t WHERE id = 2; INSERT INTO t (id, a) VALUES (9000, 'own')"
    )
    if way == "--adopt":
        route.command("detach")
        assert route.target.tables() == ["t"] and "--adopt" in route.sync(status=2).err
    assert route.step("SELECT 1", way) == (1, 1, 1, 0)
    assert route.target.query("SELECT * FROM t WHERE id = 3") == marked and route.target.count("t") == 4


def test_purging_and_changing_the_kind_of_deletes(route):
    route.step(TABLE + "INSERT INTO t VALUES (4, 'w', 40)")
    route.step("DELETE FROM t WHERE id < 3", "--purge-deleted-after", "30d")
    route.target.run("UPDATE t SET _syncline_deleted_at = '2020-01-01 00:00:00' WHERE id = 1")
    assert route.sync().table()["erased"] == 1
    route.source.run("DELETE FROM t WHERE id = 3")
    assert route.sync("--deletes", "ignore").counts() == (0, 0, 0, 0)
    result = route.sync("--deletes", "hard")
    assert (result.table()["erased"], result.counts()) == (1, (0, 0, 1, 0))
    assert route.target.query("SELECT * FROM t") == [("4", "w", "40")]
    assert route.step("DELETE FROM t", "--deletes", "soft") == (0, 0, 1, 0) and route.target.count("t") == 1


def test_a_named_key_that_vanishes_is_reported(database):
    route = Route(database("sqlite"), database("sqlite"))
    route.step("CREATE TABLE t (a INT, b INT); INSERT INTO t VALUES (1, 2)", "--key", "a")
    route.source.run("ALTER TABLE t DROP COLUMN a")
    route.target.run("DROP TABLE t")
    assert "--key" in route.sync(status=2).err
    route.step("SELECT 1", "--key", "")


class Drifter:
    """Applies random DDL and DML to one table."""

    TYPES = {
        "smallint": "id % 100",
        "bigint": "id * 3",
        "varchar(8)": "'v' || id",
        "varchar(60)": "'w' || id",
        "decimal(9,2)": "id",
        "date": "NULL",
    }

    def __init__(self, db, rng):
        self.db, self.rng, self.serial, self.key = db, rng, 0, "id"
        self.columns = {"c": "bigint"}
        db.run(
            "CREATE TABLE t (id integer, twin integer, c bigint, PRIMARY KEY (id)); INSERT INTO t SELECT n, n, n FROM"
            f" {db.series(600)}"
        )

    def rebuild(self, values):
        columns = "".join(f", {name} {kind}" for name, kind in self.columns.items())
        select = ", ".join(["id", "twin", *(values.get(name, name) for name in self.columns)])
        redefine(self.db, f"id integer NOT NULL, twin integer NOT NULL{columns}, PRIMARY KEY ({self.key})", select)

    def alter(self):
        self.serial += 1
        rng, fresh, old = self.rng, f"c{self.serial}", self.rng.choice(list(self.columns))
        kind = rng.choice(list(self.TYPES))
        value = self.TYPES[kind] if kind != "date" else "DATE('2024-01-02')"
        action = rng.choice(["add", "rename", "drop", "retype", "retype", "key"])
        if action == "add" or (action == "drop" and len(self.columns) == 1):
            self.columns[fresh] = kind
            self.db.run(f"ALTER TABLE t ADD {fresh} {kind}; UPDATE t SET {fresh} = {value} WHERE id % 3 > 0")
        elif action == "rename":
            self.columns = {fresh if name == old else name: each for name, each in self.columns.items()}
            self.db.run(f"ALTER TABLE t RENAME COLUMN {old} TO {fresh}")
        elif action == "drop":
            del self.columns[old]
            self.db.run(f"ALTER TABLE t DROP COLUMN {old}")
        elif action == "retype":
            self.columns[old] = kind
            self.rebuild({old: value})
        else:
            self.key = rng.choice(["id", "twin", "twin, id"])
            self.rebuild({})

    def edit(self):
        at, column = self.rng.randrange(40), self.rng.choice(list(self.columns))
        self.serial += 1
        new = 1000 + self.serial
        self.db.run(
            f"DELETE FROM t WHERE id % 40 = {at}; UPDATE t SET {column} = NULL WHERE id % 17 = {at % 17}; INSERT INTO t"
            f" (id, twin) VALUES ({new}, {new})"
        )


@pytest.mark.parametrize("options", [(), ("--ddl", "full")])
def test_random_ddl_and_dml(route, options):
    drifter = Drifter(route.source, random.Random(f"{route.source.engine}{route.target.engine}{options}"))
    route.sync(*options)
    for turn in range(12):
        for _ in range(1 + turn % 2):
            drifter.alter()
        drifter.edit()
        if turn % 6 == 0:
            route.command("verify", status=4)
        route.step("SELECT 1")
        route.command("verify")


def test_a_new_flag_is_not_taken_for_a_dropped_one(route):
    route.step("CREATE TABLE t (id integer PRIMARY KEY, banned integer); INSERT INTO t VALUES (1, 0), (2, 0), (3, 1)")
    route.step("ALTER TABLE t DROP COLUMN banned; ALTER TABLE t ADD vip integer DEFAULT 0")
    assert route.target.count("t", "banned = 1") == 1


@routes(source="sqlite")
def test_views_survive_a_rename_and_the_end_of_soft_deletes(route):
    route.step(TABLE)
    route.target.run("CREATE VIEW v AS SELECT x.a AS a FROM t x WHERE _syncline_deleted_at IS NULL")
    route.step("ALTER TABLE t RENAME COLUMN a TO b")
    route.sync("--deletes", "hard")
    assert route.target.count("v", "a = 'x'") == 1


@pytest.mark.parametrize("only_in_target", ["rows", "column"])
@routes(source="sqlite")
def test_a_rebuild_does_not_lose_what_only_the_target_has(route, only_in_target):
    route.step(TABLE, "--deletes", "ignore" if only_in_target == "rows" else "soft")
    if only_in_target == "column":
        route.target.run("ALTER TABLE t ADD mine integer; UPDATE t SET mine = 1")
    before = route.target.query("SELECT * FROM t ORDER BY id")
    redefine(route.source, "id integer, a varchar(5) NOT NULL, n integer, k integer PRIMARY KEY", "*, n")
    assert "must be rebuilt" in route.sync(status=1).err
    assert route.target.query("SELECT * FROM t ORDER BY id") == before
