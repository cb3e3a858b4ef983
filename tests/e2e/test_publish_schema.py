"""Schema changes at the publisher, and what a subscriber's tables are like."""

import contextlib
import itertools
import time

import pytest
from chain import ITEMS
from program import finish

from harness.backups import Backup
from harness.sessions import Session

pytestmark = pytest.mark.modes("scan", spread=True)
routes = pytest.mark.routes


def discarded(chain):
    return [each["subscriber_row"] for each in chain.conflicts() if each["kind"] == "discarded"]


@routes(source="postgres")
@pytest.mark.modes("scan")
def test_a_new_type_keeps_unsent_changes(chain):
    chain.open()
    chain.b.run("UPDATE t SET a = 'unsent' WHERE id = 1; INSERT INTO t VALUES (6, 'new', 'b', 1)")
    chain.head.run("ALTER TABLE t ALTER n TYPE numeric(9,2); UPDATE t SET n = 0.25 WHERE id = 2")
    chain.settle()
    assert chain.cell("a", 1) == "unsent" and chain.head.count("t") == 6
    chain.b.run("DELETE FROM t WHERE id = 6")
    assert chain.moved() == {"b": (1, 0)}


@routes(source="postgres")
@pytest.mark.modes("scan")
def test_a_new_key_needs_a_rebuild(chain):
    chain.open()
    chain.head.run("ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id, n)")
    assert "--rebuild" in chain.run("publish", status=1).err
    chain.run("subscriber recover", "b", "--rebuild")
    chain.settle()
    assert chain.head.count("t") == 5


CHILD = "CREATE TABLE child (id integer NOT NULL, t integer, PRIMARY KEY (id), FOREIGN KEY (t) REFERENCES t (id));"


@pytest.mark.modes("scan")
def test_a_renamed_table_is_renamed_with_its_unsent_changes(chain):
    chain.open("--table", "t", "--table", "child", "--on-conflict", "t.n=sum", schema=ITEMS + CHILD)
    chain.b.run("UPDATE t SET n = n - 1 WHERE id = 1; DELETE FROM t WHERE id = 2; INSERT INTO child VALUES (1, 1)")
    chain.head.run("UPDATE t SET a = 'before' WHERE id = 3; ALTER TABLE t RENAME TO u")
    chain.head.run("UPDATE u SET n = n - 2 WHERE id = 1")
    assert "t is now u" in chain.publish()["b"]["notes"]
    chain.settle()
    assert "t" not in chain.b.tables() and chain.cell("n", 1, "u") == "7" and chain.head.count("u") == 4
    chain.b.run("INSERT INTO u VALUES (9, 'a', 'b', 1); INSERT INTO child VALUES (2, 9)")
    assert chain.moved() == {"b": (2, 0)} and chain.conflicts() == []


def test_a_subscriber_that_was_away_follows_two_renames_and_keeps_its_conflict(chain, database):
    chain.open("--on-conflict", "t=manual")
    chain.add(name="c", db=database("sqlite"))
    chain.head.run("UPDATE t SET a = 'head' WHERE id = 1")
    chain.b.run("UPDATE t SET a = 'site' WHERE id = 1")
    chain.publish(status=3)
    for old, new in ("tu", "uv"):
        chain.head.run(f"ALTER TABLE {old} RENAME TO {new}")
        chain.publish("c")
    chain.publish(status=3)
    assert chain.b.value("SELECT a FROM v WHERE id = 1") == "site"
    chain.run("conflicts", "--settle", str(chain.conflicts()[0]["id"]), "--keep", "subscriber")
    chain.settle()
    assert chain.cell("a", 1, "v") == "site"


@pytest.mark.parametrize("point", ["schema-changed", "after-commit:1", "after-commit:2", "after-commit:3"])
def test_a_rename_that_is_killed_goes_on(chain, point):
    chain.open()
    chain.b.run("UPDATE t SET a = 'unsent' WHERE id = 1")
    chain.head.run("ALTER TABLE t RENAME TO u")
    chain.run("publish", status=-9, env={"SYNCLINE_CRASH_AT": point})
    chain.settle()
    assert chain.cell("a", 1, "u") == "unsent" and "t" not in chain.b.tables()


def test_a_table_that_takes_the_name_of_a_renamed_one_takes_its_place(chain):
    chain.open("--table", "t")
    chain.b.run("UPDATE t SET a = 'unsent' WHERE id = 1")
    chain.head.run(ITEMS.replace(" t ", " fresh ") + "INSERT INTO fresh SELECT * FROM t")
    chain.head.run("ALTER TABLE t RENAME TO old; ALTER TABLE fresh RENAME TO t")
    chain.publish()
    assert chain.cell("a", 1) == "unsent" and "old" not in chain.b.tables()


@pytest.mark.parametrize("setting, rows", [(("--where", "t=id <= 2"), 2), (("--direction", "t=up"), 0)])
def test_a_renamed_table_keeps_its_settings(chain, setting, rows):
    chain.open(*setting)
    chain.head.run("ALTER TABLE t RENAME TO u; INSERT INTO u VALUES (6, 'a', 'b', 1)")
    chain.publish()
    assert chain.b.count("u") == rows


def test_an_excluded_table_does_not_slip_in_under_a_new_name(chain):
    chain.open("--exclude", "t", schema=ITEMS + ITEMS.replace(" t ", " other "))
    chain.head.run("ALTER TABLE t RENAME TO u")
    assert "u is new" in chain.run("publish", status=5).err and "u" not in chain.b.tables()
    chain.head.run("ALTER TABLE u RENAME TO t")
    chain.publish()


@pytest.mark.modes("scan")
def test_a_dropped_table_does_not_keep_its_parents(chain):
    chain.open(schema=ITEMS + CHILD)
    chain.head.run("INSERT INTO child VALUES (1, 1)")
    chain.publish()
    chain.head.run("DROP TABLE child; DELETE FROM t WHERE id = 1")
    chain.settle()
    assert chain.b.count("child") == 1


@routes(source="postgres")
@pytest.mark.modes("scan")
def test_a_rebuild_loses_no_write_that_comes_during_it(chain):
    chain.open(rows=30_000)
    if chain.b.engine == "sqlite":
        chain.b.run("PRAGMA journal_mode = WAL")
    chain.head.run("ALTER TABLE t ALTER a TYPE varchar(30), ALTER b TYPE integer USING NULL")
    run, written = chain.start("publish"), []
    for key in itertools.takewhile(lambda _: run.poll() is None, itertools.count(100_000)):
        with contextlib.suppress(Exception):  # a write that fails is not lost
            chain.b.run(f"INSERT INTO t (id, a) VALUES ({key}, 'new')")
            written.append(key)
    assert "rebuild" in finish(run, 0).out and written
    chain.settle()
    assert chain.head.count("t", "a = 'new'") == len(written)


@routes(source="postgres")
@pytest.mark.modes("scan")
@pytest.mark.parametrize("step", range(1, 6))
def test_a_rebuild_that_is_killed_goes_on(chain, step):
    chain.open()
    chain.b.run("UPDATE t SET a = 'unsent', b = '1' WHERE id = 1")
    chain.head.run("ALTER TABLE t ALTER b TYPE integer USING id")
    chain.start("publish", env={"SYNCLINE_CRASH_AT": f"schema-changed:{step}"}).communicate()
    chain.settle()
    assert chain.cell("a", 1) == "unsent" and chain.head.value("SELECT sum(b) FROM t") == "15"


def test_a_renamed_column_does_not_shed_its_policy(chain):
    chain.open("--on-conflict", "t.n=sum")
    chain.b.run("UPDATE t SET n = n - 1 WHERE id = 1")
    chain.head.run("ALTER TABLE t RENAME COLUMN n TO q; UPDATE t SET q = q - 1 WHERE id = 1")
    assert "--on-conflict t.n=" in chain.run("publish", status=2).err
    chain.publish("--on-conflict", "t.n=", "--on-conflict", "t.q=sum")
    chain.settle()
    assert chain.cell("q", 1) == "8"


def test_a_value_for_a_dropped_column_is_saved_and_goes_into_no_other(chain):
    chain.open()
    chain.b.run("UPDATE t SET n = 1, a = 'kept' WHERE id = 1")
    chain.head.run("ALTER TABLE t ADD banned integer DEFAULT 10; ALTER TABLE t DROP COLUMN n")
    chain.settle()
    assert (chain.cell("banned", 1), chain.cell("a", 1)) == ("10", "kept")
    assert [row["n (dropped)"] for row in discarded(chain)] == [1]


def test_a_publisher_that_goes_back_to_before_a_column(chain):
    chain.open()
    backup = Backup(chain.head)
    chain.head.run("ALTER TABLE t ADD z integer; UPDATE t SET a = 'later'")
    chain.publish()
    chain.b.run("UPDATE t SET z = 77 WHERE id = 1")
    chain.publish()
    backup.restore(chain.head)
    chain.publish(status=5)
    chain.run("subscriber recover", "b")
    assert [row["z (dropped)"] for row in discarded(chain)] == [77]


@routes(source="postgres")
@pytest.mark.modes("scan")
def test_defaults_give_rows_that_the_publisher_takes(chain):
    chain.head.run(
        "CREATE TABLE t (id integer PRIMARY KEY, u timestamptz NOT NULL DEFAULT now(), v timestamp DEFAULT now(),"
        " w uuid DEFAULT gen_random_uuid())"
    )
    chain.add()
    notes = chain.publish()["b"]["notes"]
    assert ("t: not carried over: the default of column w" in notes) == (chain.b.engine != "postgres")
    chain.b.run("INSERT INTO t (id) VALUES (1)")
    chain.settle()
    assert chain.head.count("t", "u > now() - interval '5 minutes'") == 1


@routes(source="sqlite", target="postgres")
def test_an_export_yields_to_the_application_in_a_deadlock(chain):
    chain.open()
    chain.head.run("UPDATE t SET a = 'A'")
    with Session(chain.b) as session:
        session.run("BEGIN", "UPDATE t SET b = 'B' WHERE id = 2")
        run = chain.start("publish")
        time.sleep(1.5)
        session.run("UPDATE t SET b = 'B' WHERE id = 1", "COMMIT")
    finish(run)
    chain.settle()
    assert chain.head.count("t", "a = 'A' AND b = 'B'") == 2


@routes(target="mysql")
def test_an_export_that_loses_a_deadlock_is_tried_again(chain):
    chain.open(schema=ITEMS + ITEMS.replace(" t ", " heavy "))
    chain.head.run("UPDATE t SET a = 'A'")
    with Session(chain.b) as session:
        heavy = f"INSERT INTO heavy (id) SELECT n FROM {chain.b.series(500)}"
        session.run("BEGIN", heavy, "UPDATE t SET b = 'B' WHERE id = 2")
        run = chain.start("publish")
        time.sleep(1.5)
        session.run("UPDATE t SET b = 'B' WHERE id = 1", "COMMIT")
    finish(run)
    assert chain.b.count("t", "a = 'A'") == 5
