"""Changes that were made without knowledge of each other."""

import pytest
from chain import ITEMS, in_order

pytestmark = pytest.mark.modes("scan", spread=True)
FAMILY = (
    "CREATE TABLE t (id integer NOT NULL, a varchar(9), b varchar(9), n integer, mail varchar(9) UNIQUE, PRIMARY KEY"
    " (id)); CREATE TABLE child (id integer NOT NULL, t integer, PRIMARY KEY (id), FOREIGN KEY (t) REFERENCES t (id));"
)


def edit(key, value, column="a"):
    return f"UPDATE t SET {column} = '{value}' WHERE id = {key}"


@pytest.mark.modes("scan")
def test_h54_the_later_edit_wins_and_the_loser_is_kept(chain):
    chain.open()
    head, b = chain.head, chain.b
    in_order((b, edit(1, "B")), (head, edit(1, "A")), (head, edit(2, "A")), (b, edit(2, "B")))
    chain.settle()
    assert (chain.cell("a", 1), chain.cell("a", 2)) == ("A", "B")
    found = sorted(chain.conflicts(), key=lambda each: each["key"]["id"])
    assert [(c["winner"], c["publisher_row"]["a"], c["subscriber_row"]["a"]) for c in found] == [
        ("publisher", "A", "B"),
        ("subscriber", "A", "B"),
    ]
    chain.run("conflicts", "--reverse", found[0]["id"])
    chain.settle()
    assert chain.cell("a", 1) == "B"


def test_h55_a_fast_clock_makes_no_conflict(chain):
    chain.open()
    chain.head.run(edit(1, "first"))
    ahead = {"postgres": "interval '1 hour'", "mysql": "INTERVAL 1 HOUR", "sqlite": "3600000"}[chain.head.engine]
    queue = "_syncline_queue" if chain.head.engine == "mysql" else "_syncline_changes"
    chain.head.run(f"UPDATE {queue} SET changed_at = changed_at + {ahead}")
    chain.publish()
    chain.b.run(edit(1, "second"))
    chain.settle()
    assert chain.cell("a", 1) == "second" and chain.conflicts() == []


def test_columns_merge_and_an_edit_beats_a_delete(chain):
    chain.open()
    head, b = chain.head, chain.b
    in_order((head, edit(1, "A")), (b, edit(1, "B", "b")), (head, edit(2, "A")), (b, edit(3, "B")))
    in_order((b, "DELETE FROM t WHERE id = 2"), (head, "DELETE FROM t WHERE id = 3"))
    chain.settle()
    assert head.query("SELECT a, b FROM t WHERE id <= 3 ORDER BY id") == [("A", "B"), ("A", "b"), ("B", "b")]
    assert [each["kind"] for each in chain.conflicts()] == ["delete", "delete"]


def test_policies_by_column(chain, database):
    chain.open("--on-conflict", "t=publisher", "--on-conflict", "t.b=subscriber", "--on-conflict", "t.n=sum")
    chain.add(name="c", db=database("sqlite"))
    chain.publish()
    sale = "UPDATE t SET n = n - 1 WHERE id = 1"
    in_order(
        (chain.b, edit(2, "B", "b")), (chain.head, f"{edit(1, 'A')}; {edit(2, 'A', 'b')}"), (chain.b, edit(1, "B"))
    )
    in_order((chain.b, sale), (chain.sites["c"], sale), (chain.head, sale))
    chain.settle()
    assert (chain.cell("a", 1), chain.cell("b", 2), chain.cell("n", 1)) == ("A", "B", "7")


@pytest.mark.parametrize("keep, value", [("publisher", "A"), ("subscriber", "B")])
def test_manual_waits_for_a_person_and_blocks_nothing_else(chain, keep, value):
    chain.open("--on-conflict", "t=manual", schema=ITEMS)
    in_order((chain.head, edit(1, "A")), (chain.b, edit(1, "B")), (chain.b, edit(2, "B")))
    for _ in range(2):
        assert chain.publish(status=3)["b"]["waiting"] == 1
    assert (chain.cell("a", 1), chain.cell("a", 2), chain.b.value("SELECT a FROM t WHERE id = 1")) == ("A", "B", "B")
    chain.run("conflicts", "--settle", chain.conflicts("--waiting")[0]["id"], "--keep", keep)
    chain.settle()
    assert chain.cell("a", 1) == value


def test_a_clash_on_a_unique_key_is_parked(chain):
    chain.open(schema=FAMILY)
    in_order((chain.head, edit(1, "m", "mail")), (chain.b, edit(2, "m", "mail")), (chain.b, edit(3, "B")))
    chain.publish(status=3)
    assert chain.head.count("t") == chain.b.count("t") == 5 and chain.cell("a", 3) == "B"
    assert "constraint" in [each["kind"] for each in chain.conflicts("--waiting")]
    chain.b.run(edit(2, "other", "mail"))
    chain.settle()
    assert (chain.cell("mail", 1), chain.cell("mail", 2)) == ("m", "other")


def test_a_child_of_a_deleted_parent_is_parked_and_nothing_is_deleted_for_it(chain):
    chain.open(schema=FAMILY)
    in_order((chain.head, "DELETE FROM t WHERE id = 1"), (chain.b, "INSERT INTO child VALUES (1, 1), (2, 2)"))
    chain.publish(status=3)
    assert (chain.b.count("child"), chain.b.count("t"), chain.head.count("child")) == (2, 5, 1)
    chain.head.run("INSERT INTO t (id, a, b, n) VALUES (1, 'a', 'b', 10)")
    chain.publish(status=None)
    chain.settle()
    assert chain.head.count("child") == 2


def test_a_parent_and_its_child_travel_together(chain):
    chain.open(schema=FAMILY)
    for db, key in ((chain.head, 6), (chain.b, 7)):
        db.run(f"INSERT INTO t (id) VALUES ({key}); INSERT INTO child VALUES ({key}, {key})")
    chain.settle()
    for db, key in ((chain.head, 7), (chain.b, 6)):
        db.run(f"DELETE FROM child WHERE id = {key}; DELETE FROM t WHERE id = {key}")
    chain.settle()
    assert (chain.head.count("t"), chain.head.count("child")) == (5, 0)


def test_parents_swap_their_unique_values(chain):
    chain.open(schema=FAMILY)
    chain.head.run(f"{edit(1, 'x', 'mail')}; {edit(2, 'y', 'mail')}; INSERT INTO child VALUES (1, 1), (2, 2)")
    chain.publish()
    for db, first, second in ((chain.b, "y", "x"), (chain.head, "x", "y")):
        db.run(f"BEGIN; {edit(1, 'z', 'mail')}; {edit(2, second, 'mail')}; {edit(1, first, 'mail')}; COMMIT")
        chain.settle()
        assert (chain.cell("mail", 1), chain.head.count("child")) == (first, 2)


@pytest.mark.routes(source="sqlite", target="sqlite")
def test_a_new_value_leaves_no_child_of_an_excluded_table_dangling(chain):
    chain.head.run(
        "CREATE TABLE t (id integer PRIMARY KEY, code text UNIQUE); INSERT INTO t VALUES (1, 'a'), (2, 'b');"
        "CREATE TABLE u (id integer PRIMARY KEY, code text REFERENCES t (code)); INSERT INTO u VALUES (1, 'a')"
    )
    chain.add("--exclude", "u")
    chain.publish()
    chain.b.run("UPDATE t SET code = code || '!'")
    chain.publish(status=3)
    assert (chain.cell("code", 1), chain.cell("code", 2)) == ("a", "b!")
