"""Adapters as sources, targets and subscribers, under plain commands."""

import json
import signal

import pytest
from chain import KEY, in_order
from samples import COMMANDS, CONTACTS, NOW

engines = pytest.mark.parametrize("desk", ["postgres", "mysql", "sqlite"], indirect=True)
languages = pytest.mark.parametrize("language", COMMANDS)
PEOPLE = "CREATE TABLE contacts (id integer NOT NULL PRIMARY KEY, name varchar(40), age integer);"
ORDERS = "CREATE TABLE orders (id {}, contact integer REFERENCES contacts (id), item varchar(20));"
# Runs the Python sample, with some lines of a test's own in front of its main().
VARIANT = "import sys, os, time; sys.path.insert(0, {!r}); import sample; from sample import *\n{}\nmain()"


@pytest.fixture
def outside(database):
    db = database("sqlite")
    db.run(CONTACTS)
    return db


def configure(desk, outside, language="python", variant="", parameters=None, **keys):
    command = COMMANDS[language]
    if variant:
        python, script = command.split()
        desk.put("variant.py", VARIANT.format(script.rsplit("/", 1)[0], variant))
        command = f"{python} -B variant.py"
    adapter = {"command": command, "parameters": {"database": str(outside.path), **(parameters or {})}, **keys}
    desk.put("syncline.yaml", json.dumps({"adapters": {"crm": adapter}}))


def fill(outside, count):
    outside.run(f"INSERT INTO contacts (name, age) SELECT 'n' || n, n FROM {outside.series(count)}")


def pull(desk, *arguments, **options):
    return desk.load("adapter:crm", *arguments, **options)


def people(db, where="1 = 1"):
    return sorted(db.query(f"SELECT name, age FROM contacts WHERE {where}"), key=str)


@engines
@languages
def test_a_source(desk, outside, language):
    fill(outside, 25)
    outside.run("CREATE TABLE tags (id TEXT PRIMARY KEY, n); INSERT INTO tags VALUES ('a', 9007199254740993), ('A', 2)")
    configure(desk, outside, language, parameters={"page": 7})
    assert pull(desk).counts() == (27, 0, 0, 0)
    outside.run(
        f"UPDATE contacts SET name = 'é\n\"', modified = {NOW} WHERE id = 2; DELETE FROM contacts WHERE id = 3;"
        "INSERT INTO contacts (age) VALUES (0); DELETE FROM tags WHERE id = 'A'"
    )
    assert [pull(desk).counts() for _ in range(2)] == [(1, 1, 2, 0), (0, 0, 0, 0)]
    assert people(desk.db, "_syncline_deleted_at IS NULL") == people(outside)
    assert desk.rows("tags") == [("a", "9007199254740993")]
    pull(desk, command="verify")


def test_a_clock_that_is_behind_loses_no_change(desk, outside):
    past = "strftime('%Y-%m-%dT%H:%M:%fZ', 'now', '-3 hours')"
    clock = f"""
start = Adapter.__init__
def late(self, helper):
    start(self, helper)
    self.methods['getClock'] = lambda _: self.value("SELECT {past}")
Adapter.__init__ = late"""
    configure(desk, outside, variant=clock, overlap=0)
    for expected in (1, 2):
        outside.run(f"INSERT INTO contacts (modified) VALUES ({past})")
        assert pull(desk).counts() == (1, 0, 0, 0) and desk.db.count("contacts") == expected


@pytest.mark.parametrize(
    "misdeed, cause",
    [
        ("print('out of luck', file=sys.stderr, flush=True); os._exit(3)", "out of luck"),
        ("time.sleep(60)", "did not answer"),
        ("print('hello', flush=True)", "no message"),
        ("return {'records': []}", "next"),
        ("return {'records': [[1]], 'next': None}", "fewer values"),
        ("return {'records': [{'name': 'x'}], 'next': None}", "no id"),
        ("return {'records': [], 'next': call['page']}", "gave before"),
        ("raise ValueError('no quota for ' + self.settings['password'][0])", "no quota"),
    ],
)
def test_an_adapter_that_dies_stalls_or_talks_nonsense_deletes_nothing(desk, outside, misdeed, cause):
    fill(outside, 10)
    parameters = {"page": 4, "deletions": "reading", "password": "hunter2"}
    configure(desk, outside, parameters=parameters)
    pull(desk)
    variant = f"""
usual = Adapter.records
def records(self, call):
    if call['page']:
        {misdeed}
    return usual(self, call)
Adapter.records = records"""
    configure(desk, outside, variant=variant, parameters=parameters, timeout="2s")
    result = pull(desk, status=1)
    assert cause in result.err and "hunter2" not in result.err + result.out and len(desk.rows("contacts")) == 10
    assert "failed" in desk.run("adapter", "check", "crm", status=1).out


def test_ten_deletions_among_a_million_take_under_400_counts(desk, outside):
    fill(outside, 1_000_000)
    outside.run("UPDATE contacts SET modified = '2020-01-01T00:00:00Z'")
    configure(desk, outside, "cpp")
    pull(desk)
    gone = [1, 77_777, 200_001, 333_333, 480_000, 590_123, 700_700, 812_345, 912_000, 1_000_000]
    outside.run(f"DELETE FROM contacts WHERE id IN {tuple(gone)}")
    fill(outside, 10)
    configure(desk, outside, "cpp", command=f"tee calls | {COMMANDS['cpp']}")
    assert pull(desk).counts() == (10, 0, 10, 0)
    assert [int(i) for i, in desk.db.query("SELECT id FROM contacts WHERE _syncline_deleted_at IS NOT NULL")] == gone
    assert 10 < desk.text("calls").count('"countRange"') < 400


def test_a_kill_before_the_ledger_hides_no_deletion(desk, outside):
    fill(outside, 3)
    configure(desk, outside, overlap=0)
    pull(desk)
    fill(outside, 2)
    pull(desk, env={"SYNCLINE_CRASH_AT": "before-ledger:1"}, status=-signal.SIGKILL)
    outside.run("DELETE FROM contacts WHERE id = 5")
    assert pull(desk).counts() == (0, 0, 1, 0)


@engines
@languages
def test_a_target_that_assigns_ids(desk, outside, language):
    outside.run(ORDERS.format("INTEGER PRIMARY KEY AUTOINCREMENT") + "INSERT INTO contacts (name) VALUES ('theirs')")
    desk.db.run(
        PEOPLE + ORDERS.format("integer NOT NULL PRIMARY KEY") + "INSERT INTO contacts VALUES (10, 'a', 1),"
        "(20, 'b', 2), (30, 'refused', 3); INSERT INTO orders VALUES (7, 20, 'mug')"
    )
    configure(desk, outside, language)
    desk.export("adapter:crm", env={"SYNCLINE_CRASH_AT": "records-written:1"}, status=-signal.SIGKILL)
    assert desk.export("adapter:crm", status=3).counts() == (3, 0, 0, 1)
    assert "CHECK" in desk.run("rejects", "adapter:crm").out
    desk.db.run("UPDATE contacts SET name = 'c' WHERE id = 30; DELETE FROM contacts WHERE id = 10")
    desk.db.run("UPDATE contacts SET age = 22 WHERE id = 20")
    desk.export("adapter:crm")
    assert people(outside) == [("b", "22"), ("c", "3"), ("theirs", None)]
    assert outside.query("SELECT name, item FROM orders JOIN contacts c ON c.id = contact") == [("b", "mug")]
    assert desk.export("adapter:crm").counts() == (0, 0, 0, 0)


@engines
@languages
def test_a_subscriber_and_no_echo(desk, outside, language):
    def publish(**options):
        (outcome,) = desk.run("publish", desk.db.address, "--json", env=KEY, **options).json["subscribers"]
        return tuple(sum(outcome[way].values()) for way in ("imported", "exported"))

    desk.db.run(PEOPLE + "INSERT INTO contacts VALUES (10, 'a', 1), (20, 'b', 2), (30, 'c', 3)")
    configure(desk, outside, language)
    desk.run("subscriber", "add", desk.db.address, "crm", "adapter:crm", env=KEY)
    assert [publish(), publish()] == [(0, 3), (0, 0)]
    in_order(
        (desk.db, "UPDATE contacts SET age = 11 WHERE id = 10; UPDATE contacts SET name = 'early' WHERE id = 20"),
        (outside, f"UPDATE contacts SET name = name || '!', modified = {NOW} WHERE name IN ('a', 'b')"),
        (outside, "DELETE FROM contacts WHERE name = 'c'; INSERT INTO contacts (name, age) VALUES ('d', 4)"),
    )
    publish()
    stamps = outside.query("SELECT modified FROM contacts")
    assert people(outside) == people(desk.db) == [("a!", "11"), ("b!", "2"), ("d", "4")]
    assert [publish(), publish()] == [(0, 0)] * 2 and outside.query("SELECT modified FROM contacts") == stamps
    desk.db.run("UPDATE contacts SET name = 'refused' WHERE id = 10")
    publish(status=3)
    desk.db.run("UPDATE contacts SET name = 'mended' WHERE id = 10; DELETE FROM contacts WHERE name = 'd'")
    publish()
    assert people(outside) == [("b!", "2"), ("mended", "11")]


def test_a_crash_before_the_ids_are_known_loses_no_later_change(desk, outside):
    desk.db.run(PEOPLE + "INSERT INTO contacts VALUES (10, 'a', 1), (20, 'b', 2)")
    configure(desk, outside)
    desk.export("adapter:crm", env={"SYNCLINE_CRASH_AT": "records-written:1"}, status=-signal.SIGKILL)
    desk.db.run("UPDATE contacts SET age = 11 WHERE id = 10; DELETE FROM contacts WHERE id = 20")
    desk.export("adapter:crm")
    assert people(outside) == [("a", "11")]


def test_records_of_others_are_not_overwritten(desk, outside, database):
    other = database("sqlite")
    for db, name in ((desk.db, "first"), (other, "second")):
        db.run(PEOPLE + f"INSERT INTO contacts VALUES (1, '{name}', 1)")
    configure(desk, outside)
    desk.run("subscriber", "add", desk.db.address, "crm", "adapter:crm", env=KEY)
    desk.run("publish", desk.db.address, env=KEY)
    assert "subscriber" in desk.run("sync", other.address, "adapter:crm", "--adopt", status=2).err
    desk.run("subscriber", "remove", desk.db.address, "crm", env=KEY)
    assert "--adopt" in desk.run("sync", other.address, "adapter:crm", status=2).err
    desk.run("sync", other.address, "adapter:crm", "--adopt")
    assert people(outside) == [("first", "1"), ("second", "1")]
    for db, n in ((outside, 1), (other, 2)):
        db.run(f"CREATE TABLE tags (id TEXT NOT NULL PRIMARY KEY, n INTEGER); INSERT INTO tags VALUES ('a', {n})")
    assert "did not put there" in desk.run("sync", other.address, "adapter:crm", status=2).err
    assert outside.value("SELECT n FROM tags") == "1"


def test_references_arrive_in_one_run_and_follow_a_new_id(desk, outside):
    tree = "CREATE TABLE {} (id INTEGER PRIMARY KEY {}, name TEXT, up INTEGER REFERENCES users (id));"
    outside.run(tree.format("users", "AUTOINCREMENT") + tree.format("a", "AUTOINCREMENT"))
    desk.db.run(tree.format("users", "") + tree.format("a", ""))
    desk.db.run(
        "INSERT INTO users VALUES (7, 'leaf', 8), (8, 'mid', 9), (9, 'top', 9); INSERT INTO a VALUES (5, 'x', 7)"
    )
    configure(desk, outside)
    links = "SELECT c.name, p.name FROM (SELECT * FROM users UNION SELECT * FROM a) c JOIN users p ON p.id = c.up"
    desk.export("adapter:crm")
    assert sorted(outside.query(links)) == sorted(desk.db.query(links))
    outside.run("DELETE FROM users WHERE name = 'leaf'")
    desk.db.run("UPDATE users SET name = 'new leaf' WHERE id = 7")
    for _ in range(2):
        desk.export("adapter:crm")
    assert sorted(outside.query(links)) == sorted(desk.db.query(links))


def test_the_children_at_a_subscriber_follow_a_parent_that_is_made_again(desk, outside):
    tables = (
        "CREATE TABLE users (id INTEGER PRIMARY KEY {0}, name TEXT);"
        "CREATE TABLE a (id INTEGER PRIMARY KEY {0}, name TEXT, up INTEGER REFERENCES users (id));"
    )
    outside.run(tables.format("AUTOINCREMENT"))
    desk.db.run(tables.format("") + "INSERT INTO users VALUES (7, 'top'), (8, 'b'); INSERT INTO a VALUES (5, 'x', 7)")
    configure(desk, outside)
    desk.run("subscriber", "add", desk.db.address, "crm", "adapter:crm", env=KEY)
    desk.run("publish", desk.db.address, env=KEY)
    outside.run("DELETE FROM users WHERE name = 'top'")
    desk.db.run("UPDATE users SET name = 'edited'")
    for status in (3, 0):  # until the parent is back, the child refers to nothing
        desk.run("publish", desk.db.address, env=KEY, status=status)
    for db in (outside, desk.db):
        assert db.query("SELECT a.name, users.name FROM a JOIN users ON users.id = up") == [("x", "edited")]


def test_many_deletions_meet_the_guard_once(desk, outside):
    fill(outside, 3000)
    configure(desk, outside)
    pull(desk)
    outside.run("DELETE FROM contacts WHERE id > 500")
    pull(desk, status=5)
    assert pull(desk, "--max-delete", "100%").counts() == (0, 0, 2500, 0)
    outside.run("DELETE FROM contacts WHERE id = 1")
    assert pull(desk).table("contacts")["capture"] == "incremental" and len(desk.rows("contacts")) == 499


def test_other_parameters_mean_a_whole_read(desk, outside, database):
    other = database("sqlite")
    other.run(CONTACTS + "INSERT INTO contacts VALUES (1, 'other', 1, '2020-01-01T00:00:00Z')")
    fill(outside, 3)
    for db in (outside, other):
        configure(desk, db)
        pull(desk)
    assert people(desk.db, "_syncline_deleted_at IS NULL") == [("other", "1")]


def test_a_column_that_could_not_be_sent_keeps_its_value(desk, outside):
    read_only = """
usual = Adapter.connect
def connect(self):
    structures = usual(self)
    structures[0]['fields'][2]['readOnly'] = True
    return structures
Adapter.connect = connect"""
    desk.db.run(
        PEOPLE + "ALTER TABLE contacts ADD email text; INSERT INTO contacts VALUES (1, 'a', 1, 'x'), (2, 'b', 2, 'y')"
    )
    configure(desk, outside, variant=read_only)
    desk.run("subscriber", "add", desk.db.address, "crm", "adapter:crm", env=KEY)
    for change in (
        "SELECT 1",
        "SELECT 1",
        "ALTER TABLE contacts ADD email TEXT; UPDATE contacts SET name = 'c' WHERE id = 2",
        "SELECT 1",
    ):
        outside.run(change)
        desk.run("publish", desk.db.address, env=KEY)
    assert desk.db.query("SELECT name, age, email FROM contacts") == [("a", "1", "x"), ("c", "2", "y")]
    assert outside.query("SELECT age, email FROM contacts") == [(None, "x"), (None, "y")]


def test_a_refusal_does_not_read_the_standard_input_twice(desk, outside):
    configure(desk, outside)
    with desk.put("in.csv", "id,name\n1,a\n2,refused\n").open() as rows:
        options = ("--key", "id", "--target-table", "contacts", "--format", "csv")
        desk.run("sync", "-", "adapter:crm", *options, stdin=rows, status=3)
    assert people(outside) == [("a", None)]


@languages
def test_the_check_passes_the_samples(desk, outside, language):
    fill(outside, 30)
    configure(desk, outside, language)
    assert desk.run("adapter", "check", "crm", "--write").out.count("passed") == 10 and outside.count("contacts") == 30


def test_one_that_dials_in_needs_a_server(desk):
    desk.put("syncline.yaml", "adapters:\n  crm:\n")
    assert "syncline serve" in pull(desk, status=2).err
