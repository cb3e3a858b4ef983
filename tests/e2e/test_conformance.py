"""What every route must do, in every capture mode."""

import random
from collections import Counter

import pytest
from program import Route
from tracked import Tracked, ripen
from workload import WORDS, KeyedTable, fill, key_kinds

pytestmark = pytest.mark.modes("scan cursor stamp trigger log")
SIMPLE = "CREATE TABLE t (id integer PRIMARY KEY, v varchar(20)); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c');"


def everything(db):
    return {
        table: sorted(map(repr, db.query(f"SELECT * FROM {table}")))
        for table in db.tables()
        if table != "_syncline_streams"
    }


def epochs(db):
    return db.query("SELECT table_id, part, epoch FROM _syncline_streams ORDER BY 1, 2")


@pytest.mark.parametrize("deletes", ["soft", "hard"])
def test_each_kind_of_key_counts_exactly_what_changed(route, deletes):
    rng = random.Random(f"{route.source.engine} {route.target.engine} {deletes}")
    tables = [KeyedTable(route.source, f"by_{kind}", kind, rng) for kind in key_kinds(route.source.engine)]
    for inserts, updates, removals in [(700, 0, 0), (3, 2, 3), (60, 150, 90), (40, 0, 0)]:
        for table in tables:
            table.insert(inserts)
            table.change(updates, removals)
        if isinstance(route.source, Tracked):
            ripen(route.source)
        result = route.sync("--deletes", deletes)
        assert {t.name: result.counts(t.name) for t in tables} == {t.name: t.expected() for t in tables}
    route.check()


def test_a_table_without_a_key_is_a_multiset(route):
    rng = random.Random(5)
    route.source.run("CREATE TABLE t (n integer, s varchar(20), f double precision)")
    before = Counter()
    for size in (300, 260, 270, 1, 0, 5):
        rows = [
            (rng.choice([None, 1, 2]), rng.choice([None, "ANT", *WORDS]), rng.choice([0.1, 0.5])) for _ in range(size)
        ]
        route.source.run("DELETE FROM t")
        route.source.insert("t", rows)
        now = Counter(rows)
        assert route.sync().counts() == ((now - before).total(), 0, (before - now).total(), 0)
        route.check()
        before = now
    assert list(route.target.columns("t")) == ["n", "s", "f"]


@pytest.mark.parametrize("key", ["integer", "text", "none"])
def test_tables_larger_than_memory(route, key):
    fill(route.source, 60_000, key=key)
    options = ("--memory", "4MB", "--parallel", "4")
    assert route.sync(*options).counts() == (60_000, 0, 0, 0)
    changed = route.step("UPDATE t SET s = 'y' WHERE n % 20 = 0; DELETE FROM t WHERE n % 100 = 2", *options)
    assert changed == ((6000, 0, 7200, 0) if key == "none" else (0, 6000, 1200, 0))


def test_an_idle_run_writes_nothing(route):
    route.step(SIMPLE + "CREATE TABLE empty_one (id integer); CREATE TABLE k (n integer); INSERT INTO k VALUES (1)")
    route.step("DELETE FROM t WHERE id = 2")
    if isinstance(route.source, Tracked):
        ripen(route.source)
    route.sync()  # other tests' open transactions can keep a PostgreSQL source's last change looking new
    before = route.target.query("SELECT id, _syncline_synced_at, _syncline_deleted_at FROM t"), epochs(route.target)
    assert route.sync().counts() == (0, 0, 0, 0)
    assert (
        route.target.query("SELECT id, _syncline_synced_at, _syncline_deleted_at FROM t"),
        epochs(route.target),
    ) == before


def test_soft_deletes_keep_values_and_rows_come_back(route):
    route.step(SIMPLE)
    route.source.run("DELETE FROM t WHERE id = 2")
    assert route.sync().table()["live_filter"] == "_syncline_deleted_at IS NULL"
    assert route.target.query("SELECT id, v FROM t WHERE _syncline_deleted_at IS NOT NULL") == [("2", "b")]
    assert route.target.count("t", "_syncline_synced_at IS NULL") == 0
    assert route.step("INSERT INTO t VALUES (2, 'b')") == (1, 0, 0, 0)
    assert route.target.count("t") == 3


def test_hard_deletes_add_no_column_and_are_remembered(route):
    route.step(SIMPLE, "--deletes", "hard")
    assert route.step("DELETE FROM t WHERE id = 2") == (0, 0, 1, 0)
    assert route.target.query("SELECT * FROM t ORDER BY id") == [("1", "a"), ("3", "c")]


def test_ignored_deletes_keep_rows(route):
    route.step(SIMPLE, "--deletes", "ignore")
    route.source.run("DELETE FROM t WHERE id < 3; INSERT INTO t VALUES (2, 'again')")
    assert route.sync().counts() == (0, 1, 0, 0)
    assert route.sync().counts() == (0, 0, 0, 0)
    assert route.target.query("SELECT * FROM t ORDER BY id") == [("1", "a"), ("2", "again"), ("3", "c")]


@pytest.mark.modes("scan cursor stamp")
def test_the_guard_holds_one_table_until_it_is_lifted(route):
    fill(route.source, 3000)
    fill(route.source, 3, "other")
    route.sync()
    route.source.run("DELETE FROM t WHERE id > 1499; UPDATE t SET n = -1 WHERE id = 1; DELETE FROM other")
    held = route.sync(status=5)
    assert "1501 of its 3000 rows" in held.err and "--max-delete" in held.err
    assert (held.table()["status"], held.counts("other")) == ("held", (0, 0, 3, 0))
    assert route.target.count("t", "_syncline_deleted_at IS NULL AND n >= 0") == 3000
    route.sync("--max-delete", "1500", status=5)
    assert route.sync("--max-delete", "51%").counts() == (0, 1, 1501, 0)
    # A limit that is given counts deletes even where inserts make up for them.
    route.source.run("UPDATE t SET id = id + 5000 WHERE id <= 10")
    route.sync("--max-delete", "9", status=5)
    assert route.target.count("t", "id > 5000") == 0
    assert route.step("SELECT 1", "--max-delete", "10") == (10, 0, 10, 0)


def test_a_dry_run_counts_and_writes_nothing(route):
    route.source.run(SIMPLE)
    first = route.sync("--dry-run")
    assert first.counts() == (3, 0, 0, 0) and first.table()["statements"][0].startswith("CREATE TABLE")
    assert not route.target.path.exists() if route.target.engine == "sqlite" else route.target.tables() == []
    route.sync()
    before = everything(route.target), epochs(route.target)
    route.source.run("ALTER TABLE t ADD w integer; UPDATE t SET w = 1 WHERE id = 1; UPDATE t SET id = 4 WHERE id = 3")
    second = route.sync("--dry-run")
    assert "ADD COLUMN" in second.table()["statements"][0]
    assert (everything(route.target), epochs(route.target)) == before
    assert second.counts() == route.sync().counts() == (1, 1, 1, 0)


def test_choosing_tables_and_views(route):
    route.source.run(
        SIMPLE + "CREATE TABLE log_a (id integer); CREATE TABLE log_b (id integer);"
        "CREATE TABLE _syncline_theirs (id integer); CREATE VIEW big AS SELECT id, v FROM t WHERE id > 1"
    )

    def names(*arguments):
        return [table["name"] for table in route.sync(*arguments).json["tables"]]

    assert names("--table", "log_*", "--exclude", "log_b") == ["log_a"]
    assert names("--table", "*") == names() == ["log_a", "log_b", "t"]
    assert names("--table", "big", "--table", "t", "--key", "id") == ["big", "t"]
    route.source.run("UPDATE t SET v = 'z'")
    assert route.sync().counts("big") == (0, 2, 0, 0)
    route.check("big")


def test_a_named_key_rejects_null_and_repeats(route):
    route.source.run(
        "CREATE TABLE t (code integer, v varchar(9)); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (2, 'c'), (NULL, 'd'),"
        " (3, 'e')"
    )
    assert route.sync("--key", "code", status=3).counts() == (2, 0, 0, 3)
    assert sorted((r["values"]["v"], r["key"]["code"], "NULL" in r["cause"]) for r in route.rejects()) == [
        ("b", 2, False),
        ("c", 2, False),
        ("d", None, True),
    ]
    assert route.step("DELETE FROM t WHERE v = 'c'; INSERT INTO t VALUES (3, 'f')", status=3) == (1, 0, 0, 3)
    assert route.live("code, v") == [("1", "a"), ("2", "b"), ("3", "e")]
    assert route.step("DELETE FROM t WHERE v IN ('d', 'e')") == (0, 1, 0, 0)
    assert route.rejects() == []


def test_a_unique_key_without_nulls_serves_and_indexes_are_made(route):
    route.step(
        "CREATE TABLE t (code integer NOT NULL, mail varchar(20), city varchar(20));"
        "CREATE UNIQUE INDEX by_code ON t (code); CREATE UNIQUE INDEX by_mail ON t (mail);"
        "CREATE INDEX by_city ON t (city, mail); INSERT INTO t VALUES (1, 'a', 'x')"
    )
    assert route.step("UPDATE t SET city = 'y'") == (0, 1, 0, 0)
    assert route.step("UPDATE t SET code = 2") == (1, 0, 1, 0)  # the marked row has the same mail
    select = {
        "postgres": "SELECT indexname FROM pg_indexes WHERE tablename = 't'",
        "mysql": (
            "SELECT INDEX_NAME FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 't'"
        ),
        "sqlite": "SELECT name FROM pragma_index_list('t')",
    }[route.target.engine]
    assert {name for name, in route.target.query(select)} - {"t_pkey", "PRIMARY", "sqlite_autoindex_t_1"} == {
        "by_mail",
        "by_city",
    }
    with pytest.raises(Exception, match="(?i)unique|duplicate"):
        route.target.run("INSERT INTO t (code) VALUES (2)")


def test_a_new_column_is_added_and_filled(route):
    route.step(SIMPLE)
    assert route.step("ALTER TABLE t ADD w integer NOT NULL DEFAULT 7") == (0, 3, 0, 0)
    assert route.step("ALTER TABLE t ADD x integer") == (0, 0, 0, 0)


def test_an_empty_table_is_used_as_it_is(route):
    route.target.run("CREATE TABLE t (note varchar(9) DEFAULT 'mine', v varchar(1), id bigint PRIMARY KEY)")
    assert route.step(SIMPLE) == (3, 0, 0, 0)
    assert list(route.target.columns("t")) == ["note", "v", "id", "_syncline_deleted_at", "_syncline_synced_at"]
    assert route.step("UPDATE t SET v = 'q' WHERE id = 1") == (0, 1, 0, 0)
    assert route.target.count("t", "note = 'mine'") == 3


def test_a_filled_table_is_refused_and_stops_no_other(route):
    route.source.run(SIMPLE + "CREATE TABLE u (id integer); INSERT INTO u VALUES (1)")
    route.target.run("CREATE TABLE t (id integer PRIMARY KEY, v varchar(20)); INSERT INTO t VALUES (9, 'mine')")
    result = route.sync(status=2)
    assert "rows that Syncline did not put there" in result.err
    assert route.target.query("SELECT * FROM t") == [("9", "mine")]
    route.check("u")


def test_a_table_from_another_source_is_refused(route, database):
    route.step(SIMPLE)
    first, route.source = route.source, database(route.source.engine)
    route.source.run("CREATE TABLE t (id integer PRIMARY KEY, v varchar(20))")
    assert "another source" in route.sync(status=2).err
    route.source = first
    route.check()
    # The same database under another address is the same source.
    first.address = (
        f"sqlite:{first.address}" if first.engine == "sqlite" else first.address.replace("127.0.0.1", "localhost")
    )
    assert route.step("DELETE FROM t WHERE id = 1") == (0, 0, 1, 0)


def test_a_table_that_was_emptied_or_dropped_in_the_target_is_copied_again(route):
    route.step(SIMPLE)
    for damage in ("DELETE FROM t", "DROP TABLE t"):
        route.target.run(damage)
        assert route.sync().counts() == (3, 0, 0, 0)
        route.check()


def test_rejects_are_tried_again_and_cleared(route):
    route.target.run("CREATE TABLE t (id integer PRIMARY KEY, v varchar(20), CONSTRAINT no_b CHECK (v NOT LIKE 'b%'))")
    assert route.step(SIMPLE + "INSERT INTO t VALUES (9000, 'bb')", status=3) == (2, 0, 0, 2)
    assert route.sync(status=3).counts() == (0, 0, 0, 2)
    assert route.step("DELETE FROM t WHERE id = 9000; UPDATE t SET v = 'b1' WHERE id = 1", status=3) == (0, 0, 0, 2)
    assert sorted(reject["key"]["id"] for reject in route.rejects()) == [1, 2]
    assert route.live("id, v") == [("1", "a"), ("3", "c")]
    assert route.step("UPDATE t SET v = 'ok' WHERE id < 3") == (1, 1, 0, 0)
    assert route.rejects() == []


@pytest.mark.routes(target="postgres mysql")
def test_rows_refused_for_their_order_arrive_in_the_same_run(route):
    tables = (
        "CREATE TABLE z_parent (id integer PRIMARY KEY);"
        "CREATE TABLE a_child (id integer PRIMARY KEY, p integer, FOREIGN KEY (p) REFERENCES z_parent (id));"
    )
    route.target.run(tables)
    rows = "INSERT INTO z_parent VALUES (1), (2), (3); INSERT INTO a_child VALUES (1, 1), (2, 2)"
    assert route.step(tables + rows, "--deletes", "hard", "--parallel", "1") == (5, 0, 0, 0)
    assert route.step("DELETE FROM a_child; DELETE FROM z_parent") == (0, 0, 5, 0)


@pytest.mark.parametrize("deletes", ["soft", "hard", "ignore"])
@pytest.mark.parametrize("engine", ["mysql", "sqlite", "postgres"])
def test_a_key_that_changes_only_its_spelling(database, engine, deletes):
    route = Route(database(engine), database(engine))
    declared, old, new = {
        "mysql": ("varchar(9) COLLATE utf8mb4_general_ci", "'a'", "'A'"),
        "sqlite": ("text COLLATE NOCASE", "'a'", "'A'"),
        "postgres": ("numeric", "1.0", "1.00"),
    }[engine]
    route.step(f"CREATE TABLE t (k {declared} PRIMARY KEY); INSERT INTO t VALUES ({old})", "--deletes", deletes)
    route.step(f"UPDATE t SET k = {new}")
    assert route.sync().counts() == (0, 0, 0, 0)


@pytest.mark.routes(source="sqlite", target="sqlite")
def test_a_reader_of_a_new_sqlite_replica_does_not_hold_up_the_next_run(route):
    route.step(SIMPLE)
    with route.target.connect() as reader:
        reader.executescript("BEGIN; SELECT * FROM t")
        assert route.step("UPDATE t SET v = 'z'") == (0, 3, 0, 0)


def test_a_replica_can_be_a_source(route, database):
    route.step(SIMPLE)
    route.step("DELETE FROM t WHERE id = 1")
    route.source, route.target = route.target, database("sqlite")
    assert [table["name"] for table in route.sync().json["tables"]] == ["t"]
    assert route.target.query("SELECT id FROM t WHERE syncline_deleted_at IS NOT NULL") == [("1",)]
