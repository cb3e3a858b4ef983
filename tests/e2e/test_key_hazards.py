"""Names, keys and deletes that have lost rows in other tools."""

import signal
import subprocess

import pytest
from program import finish, wait_for_pause
from workload import fill

routes = pytest.mark.routes


@routes(source="mysql")
def test_h18_long_names(route):
    names = ["c" * 63 + "1", "c" * 63 + "2", "é" * 40]
    route.source.run(f"CREATE TABLE {'é' * 40} ({' int, '.join(names)} int); INSERT INTO {'é' * 40} VALUES (1, 2, 3)")
    table = route.sync().json["tables"][0]["target"]
    columns = list(route.target.columns(table))
    route.check("é" * 40, target_table=table, renamed=dict(zip(names, columns)))
    second = route.sync()
    assert (second.counts(), second.json["tables"][0]["statements"]) == ((0, 0, 0, 0), [])


@routes(source="postgres")
def test_h19_names_that_collide(route):
    names = ["id", "a b", "a-b", "Qty", "qty", "É", "é", "e", "🦊", "end ", "rowid", "_rowid_", "oid"]
    route.source.run(
        f"""CREATE TABLE t ("{'" int, "'.join(names)}" int); INSERT INTO t VALUES {tuple(range(len(names)))};"""
        'CREATE TABLE "T" (n int); INSERT INTO "T" VALUES (1); CREATE TABLE sqlite_x (n int); INSERT INTO t (id)'
        " VALUES (9)"
    )
    targets = {table["name"]: table["target"] for table in route.sync().json["tables"]}
    route.source.run("DELETE FROM t WHERE id = 9")
    assert route.sync().counts() == (0, 0, 1, 0)
    route.check("T", target_table=targets["T"])
    route.check("t", target_table=targets["t"], renamed=dict(zip(names, route.target.columns(targets["t"]))))


@routes(source="sqlite", target="postgres")
def test_h19_names_of_system_columns(route):
    route.source.run("CREATE TABLE t (xmin INT, ctid INT); INSERT INTO t VALUES (1, 2)")
    route.sync()
    assert route.target.query("SELECT * FROM t") == [("1", "2")]


def test_h20_quoting(route):
    table = '"Order; --\'`{}%s\\"'
    route.step(f'CREATE TABLE {table} ("Select" integer PRIMARY KEY, "a""b" integer, "x.y?`{{0}}" integer)')
    route.step(f"INSERT INTO {table} SELECT n, 2, 3 FROM {route.source.series(50)}")
    assert route.step(f'UPDATE {table} SET "a""b" = 5; DELETE FROM {table} WHERE "Select" = 1') == (0, 49, 1, 0)


def test_h21_key_changes(route):
    route.step("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')")
    assert route.step("UPDATE t SET id = 8") == (1, 0, 1, 0)
    assert route.live("id") == [("8",)]


H22 = "CREATE TABLE t (id int PRIMARY KEY, u int UNIQUE);"
SWAP = "UPDATE t SET u = 0 WHERE id = 1; UPDATE t SET u = 10 WHERE id = 2; UPDATE t SET u = 20 WHERE id = 1"


def test_h22_unique_swap(route):
    route.step(H22 + "INSERT INTO t VALUES (1, 10), (2, 20)", "--deletes", "hard")
    key = route.target.columns("t")["id"]
    route.target.run(
        f"CREATE TABLE c (p {key}, FOREIGN KEY (p) REFERENCES t (id) ON DELETE CASCADE); INSERT INTO c VALUES (1), (2)"
    )
    assert route.step(SWAP) == (0, 2, 0, 0)
    assert route.target.count("c") == 2


def test_h23_no_key(route):
    assert route.step("CREATE TABLE t (a int, b text); INSERT INTO t VALUES (3, NULL), (3, NULL), (3, NULL)")[0] == 3
    assert route.step("DELETE FROM t; INSERT INTO t VALUES (3, NULL), (3, NULL)") == (0, 0, 1, 0)
    assert route.target.count("t") == 2


def test_h24_text_ranges(route):
    route.step(
        "CREATE TABLE t (k varchar(9) PRIMARY KEY); INSERT INTO t VALUES ('ant'), ('Bee'), ('cat'), ('Dog'), ('_x')"
    )
    assert route.step("DELETE FROM t WHERE k = 'cat'") == (0, 0, 1, 0)


@routes(source="postgres sqlite")
def test_h24_keys_that_differ_in_case_or_spaces_stay_distinct(route):
    assert route.step("CREATE TABLE t (k text PRIMARY KEY); INSERT INTO t VALUES ('a'), ('A'), ('a '), ('á')")[0] == 4
    assert route.step("DELETE FROM t WHERE k = 'a'") == (0, 0, 1, 0)


def test_h31_truncate(route):
    route.step("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
    route.step(f"{'DELETE FROM' if route.source.engine == 'sqlite' else 'TRUNCATE'} t; INSERT INTO t VALUES (3)")
    assert route.live("id") == [("3",)]


@routes(source="postgres mysql")
def test_h31_a_table_rewritten_after_the_snapshot_does_not_read_as_empty(route):
    fill(route.source, 5)
    route.sync()
    route.source.run("UPDATE t SET n = 9")
    run = route.start(env={"SYNCLINE_PAUSE_AT": "snapshot-taken"})
    wait_for_pause(run)
    route.source.run(
        "CREATE TABLE kept AS SELECT * FROM t; TRUNCATE t; INSERT INTO t SELECT * FROM kept; DROP TABLE kept"
    )
    run.send_signal(signal.SIGCONT)
    assert finish(run).counts() == (0, 5, 0, 0)


@routes(source="postgres")
def test_h34_row_security(route):
    role = f"reader_{route.source.name}"
    owner_address = route.source.address
    fill(route.source, 5)
    route.source.run(f"CREATE ROLE {role} LOGIN PASSWORD 'pw'; GRANT SELECT ON t TO {role}")
    route.source.address = owner_address.replace("postgres@", f"{role}:pw@")
    route.sync()
    route.source.run("ALTER TABLE t ENABLE ROW LEVEL SECURITY")
    assert "row security" in route.sync(status=1).err
    route.check()


def test_h35_unseen_rows_are_not_swept(route):
    fill(route.source, 5000)
    route.sync("--memory", "4MB", "--parallel", "8")
    assert route.step("UPDATE t SET n = -1 WHERE id = 5000") == (0, 1, 0, 0)
    route.source.run("UPDATE t SET n = -2 WHERE id % 2 = 0")
    route.sync("--memory", "4MB", "--parallel", "8", env={"SYNCLINE_CRASH_AT": "rows-written:2"}, status=-9)
    assert route.step("SELECT 1") == (0, 2500, 0, 0)


def test_h48_a_refused_row_is_not_reported_as_success(route):
    fill(route.source, 1000)
    route.target.run(
        "CREATE TABLE t (id integer PRIMARY KEY, n integer, s varchar(200), CONSTRAINT not_500 CHECK (id <> 500))"
    )
    assert route.sync(status=3).counts() == (999, 0, 0, 1)
    [reject] = route.rejects()
    assert (reject["table"], reject["key"], reject["values"]) == (
        "t",
        {"id": 500},
        {"id": 500, "n": 500, "s": "x" * 100},
    )
    assert "not_500" in reject["cause"] and reject["time"].startswith("20")
    route.check(where="id <> 500")


@routes(source="sqlite", target="postgres sqlite")
def test_h48_a_row_that_a_trigger_swallows_is_a_reject(route):
    fill(route.source, 30)
    route.target.run(
        "CREATE TABLE t (id integer PRIMARY KEY, n integer, s varchar(200));"
        + {
            "postgres": (
                "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';"
                "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.id = 7) EXECUTE FUNCTION f()"
            ),
            "sqlite": "CREATE TRIGGER g BEFORE INSERT ON t WHEN NEW.id = 7 BEGIN SELECT RAISE(IGNORE); END",
        }[route.target.engine]
    )
    assert route.sync(status=3).counts() == (29, 0, 0, 1)


@routes(source="postgres", target="sqlite")
def test_changes_that_leave_row_versions_alone_are_found(route):
    route.step(
        "CREATE TYPE e AS ENUM ('a'); CREATE TABLE t (id int PRIMARY KEY, e e, n int); INSERT INTO t VALUES (1, 'a', 1)"
    )
    assert route.step("ALTER TABLE t DROP n; ALTER TABLE t ADD n int DEFAULT 2") == (0, 1, 0, 0)


@routes(source="postgres", target="sqlite")
def test_a_transaction_that_commits_late_is_found(route):
    route.step("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1), (1000, 1)")
    with subprocess.Popen(route.source.client(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as late:
        late.stdin.write("BEGIN; SAVEPOINT s; UPDATE t SET n = 2 WHERE id = 1; SELECT 'open';\n")
        late.stdin.flush()
        assert late.stdout.readline() == "open\n"
        assert route.step("UPDATE t SET n = 3 WHERE id = 1000") == (0, 1, 0, 0)
        late.communicate("COMMIT;\n")
    assert route.step("SELECT 1") == (0, 1, 0, 0)
