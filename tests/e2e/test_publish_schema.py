"""Schema changes at the publisher, and what a subscriber's tables are like."""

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


@pytest.mark.parametrize("setting", [("--where", "t=id <= 2"), ("--direction", "t=down"), ("--exclude", "t")])
def test_a_renamed_table_does_not_shed_its_settings(chain, setting):
    chain.open(*setting, schema=ITEMS + ITEMS.replace(" t ", " other "))
    chain.head.run("ALTER TABLE t RENAME TO u")
    assert "u is new" in chain.run("publish", status=5).err and "u" not in chain.b.tables()
    chain.head.run("ALTER TABLE u RENAME TO t")
    chain.publish()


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
