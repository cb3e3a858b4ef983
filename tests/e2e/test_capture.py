"""What `cursor`, `stamp`, `trigger` and `log` must all do."""

import random
import signal
import threading
import time

import pytest
from program import Route, finish, syncline, wait_for_pause
from tracked import Tracked, installed
from workload import fill

from harness.sessions import Session

pytestmark = pytest.mark.modes("cursor stamp trigger log")
ROWS = 400  # more than are recent merely by their rank


def test_h21_key_changes(route):
    fill(route.source, ROWS)
    route.settle()
    assert route.track("UPDATE t SET id = 8000 WHERE id = 1") == (1, 0, 1, 0)
    assert route.track("UPDATE t SET id = 1 WHERE id = 8000; UPDATE t SET id = id + 1000 WHERE id > 390") == (
        11,
        0,
        11,
        0,
    )


def test_repeated_edits_cost_one_and_undone_ones_none(route):
    fill(route.source, ROWS)
    route.settle()
    edits = "UPDATE t SET n = n + 1 WHERE id = 7;" * 20
    undone = "INSERT INTO t VALUES (900, 1, 'x'); DELETE FROM t WHERE id = 900; BEGIN; DELETE FROM t; ROLLBACK"
    assert route.track(edits + undone) == (0, 1, 0, 0)


@pytest.mark.routes(source="postgres mysql")
def test_h26_a_late_commit_arrives_and_holds_nobody_back(route):
    fill(route.source, ROWS)
    route.settle()
    with Session(route.source.db) as slow:
        slow.run(
            "BEGIN",
            "INSERT INTO t (id, n) VALUES (1001, 1)",
            "UPDATE t SET n = -1 WHERE id = 5",
            "DELETE FROM t WHERE id = 6",
        )
        for key in (1002, 1003):
            assert route.track(f"INSERT INTO t (id, n) VALUES ({key}, 2)") == (1, 0, 0, 0)
        slow.run("COMMIT")
    assert route.track("SELECT 1") == (1, 1, 1, 0)
    assert route.track("SELECT 1") == (0, 0, 0, 0)


@pytest.mark.routes(source="sqlite")
def test_h26_an_open_sqlite_transaction_keeps_no_run_from_ending(route):
    route.source.run("PRAGMA journal_mode = WAL")
    fill(route.source, ROWS)
    route.settle()
    route.source.run("UPDATE t SET n = -2 WHERE id = 9")
    with Session(route.source.db) as slow:
        slow.run("BEGIN", "UPDATE t SET n = -1 WHERE id = 5")
        assert route.track(None) == (0, 1, 0, 0)
        slow.run("COMMIT")
    assert route.track("SELECT 1") == (0, 1, 0, 0)


@pytest.mark.parametrize("again", [1, 3])
def test_h31_truncate(route, again):
    fill(route.source, ROWS)
    route.settle()
    empty = "DELETE FROM t" if route.source.engine == "sqlite" else "TRUNCATE t"
    counts = route.step(
        f"UPDATE t SET n = 0 WHERE id = 2; {empty}; INSERT INTO t VALUES (1000, 1, 'x'), ({again}, 1, 'y')"
    )
    assert counts == (1, 1, ROWS - 1, 0)
    assert route.step(empty) == (0, 0, 2, 0)


@pytest.mark.parametrize("chosen", ["*", "g"])
def test_h32_cascades(route, chosen):
    cascade = "ON DELETE CASCADE ON UPDATE CASCADE"
    route.source.run(
        "CREATE TABLE p (id integer PRIMARY KEY);CREATE TABLE c (id integer PRIMARY KEY, p integer, FOREIGN KEY (p)"
        f" REFERENCES p (id) {cascade});CREATE TABLE g (id integer PRIMARY KEY, c integer, p integer, FOREIGN KEY (c)"
        " REFERENCES c (id) ON DELETE CASCADE, FOREIGN KEY (p) REFERENCES p (id) ON DELETE SET NULL ON UPDATE"
        f" CASCADE);INSERT INTO p SELECT n FROM {route.source.series(ROWS)}; INSERT INTO c SELECT id, id FROM p;INSERT"
        f" INTO g SELECT id, id, {ROWS + 1} - id FROM p"
    )
    route.settle("--table", chosen)
    enforce = "PRAGMA foreign_keys = ON;" * (route.source.engine == "sqlite")
    for change, counts in [
        ("DELETE FROM c WHERE id = 9", (0, 0, 1, 0)),
        ("DELETE FROM p WHERE id = 7", (0, 1, 1, 0)),
        ("UPDATE p SET id = 5000 WHERE id = 20", (0, 1, 0, 0)),
    ]:
        route.source.run(enforce + change)
        assert route.sync("--table", chosen).counts("g") == counts
        route.check(None if chosen == "*" else chosen)


@pytest.mark.routes(source="sqlite mysql")
@pytest.mark.parametrize("key", ["integer", "varchar(9)"])
def test_h33_replace_evicts_another_key(route, key):
    route.source.run(
        f"CREATE TABLE t (id {key} PRIMARY KEY, u integer UNIQUE); INSERT INTO t SELECT n, n FROM"
        f" {route.source.series(ROWS)}"
    )
    route.settle()
    assert route.track("REPLACE INTO t (id, u) VALUES (3, 3000)") == (0, 1, 0, 0)
    assert route.step("REPLACE INTO t (id, u) VALUES (2000, 1)") == (1, 0, 1, 0)
    assert route.step("REPLACE INTO t (id, u) VALUES (5, 6)") == (0, 1, 1, 0)


def test_h35_rows_that_were_not_read_stay_live(route):
    fill(route.source, 5000)
    route.settle("--memory", "4MB")
    assert route.track("UPDATE t SET n = -1 WHERE id = 5000") == (0, 1, 0, 0)
    route.source.run("UPDATE t SET n = -2 WHERE id % 2 = 0")
    route.sync("--memory", "4MB", env={"SYNCLINE_CRASH_AT": "rows-written"}, status=-signal.SIGKILL)
    assert route.track("SELECT 1") == (0, 2500, 0, 0)


def test_h47_changes_during_the_first_copy(route):
    fill(route.source, 20_000)
    run = route.start("--memory", "4MB", env={"SYNCLINE_PAUSE_AT": "rows-written"})
    wait_for_pause(run)
    writer = threading.Thread(
        target=route.source.run,
        args=["DELETE FROM t WHERE id IN (1, 20000); INSERT INTO t (id) VALUES (0); UPDATE t SET n = -1 WHERE id = 2"],
    )
    writer.start()
    writer.join(0.5)  # without WAL, the pause may have fallen inside a read
    run.send_signal(signal.SIGCONT)
    writer.join()
    finish(run)
    assert route.step("SELECT 1")[:2] == (1, 1)


def test_a_row_that_enters_or_leaves_the_filter(route):
    fill(route.source, ROWS)
    route.settle("--where", "n < 100 AND s IS NOT NULL")
    route.source.run(
        "UPDATE t SET n = 500 WHERE id = 1; UPDATE t SET n = 5 WHERE id = 300; UPDATE t SET n = 501 WHERE id = 301"
    )
    assert route.track(None) == (1, 0, 1, 0)
    route.check(where="n < 100")


def test_a_filter_that_looks_at_another_table(route):
    fill(route.source, ROWS)
    route.source.run("CREATE TABLE wanted (id integer); INSERT INTO wanted VALUES (1), (2)")
    route.settle("--table", "t", "--where", "id IN (SELECT id FROM wanted)")
    route.source.run("UPDATE wanted SET id = 3 WHERE id = 1")
    assert route.sync("--table", "t").counts() == (1, 0, 1, 0)


def test_masked_keys(route):
    fill(route.source, ROWS, key="text")
    secret = {"SYNCLINE_MASK_KEY": "a long enough secret"}
    route.settle("--mask", "id=hash", env=secret)
    route.source.run(
        "DELETE FROM t WHERE n = 8; UPDATE t SET s = 'y' WHERE n = 10; INSERT INTO t VALUES ('new', 1, 'z')"
    )
    assert route.track(None, env=secret) == (1, 2, 2, 0)
    route.command("verify", env=secret)


KEYS = {
    "postgres": {
        "date": ["'0300-06-01 BC'", "'infinity'", "'2024-02-29'"],
        "timestamptz": ["'2024-10-27 00:20:00.5+00'", "'2024-10-27 01:20:00+00'", "'-infinity'"],
        "float8": ["0.30000000000000004", "5e-324", "'NaN'"],
        "numeric": ["1.50", "-1e30", "0"],
        "char(4)": ["'a'", "' b'", "''"],
        "boolean": ["true", "false", "NULL"],
        "text": ["'a,\"b\"}'", "'NULL'", "'\\ '"],
        "interval": ["'1 month -1 day'", "'-3 seconds'", "'0'"],
        "int[]": ["'{1,NULL}'", "'{}'", "'{{2},{3}}'"],
        "inet": ["'10.0.0.1'", "'10.0.0.0/8'", "'::1'"],
    },
    "mysql": {
        "date": ["'0000-00-00'", "'2019-04-00'", "'2024-02-29'"],
        "timestamp(3)": ["'2024-10-27 00:20:00.5'", "'2024-10-27 01:20:00'", "0"],
        "datetime(6)": ["'2024-10-27 02:20:00.000001'", "'1000-01-01'", "'9999-12-31'"],
        "time(3)": ["'-00:00:07.125'", "'700:00:00'", "0"],
        "bigint unsigned": ["18446744073709551614", "9223372036854775808", "0"],
        "int(6) zerofill": ["1", "20", "0"],
        "decimal(30,10)": ["1.5", "-12345678901234567890.0000000001", "0"],
        "varchar(9) CHARACTER SET latin1": ["'é€'", "'a,b'", "''"],
        "binary(3)": ["x'00ff'", "x'2c'", "''"],
        "enum('2','1','x')": ["'1'", "'2'", "'x'"],
        "year": ["1901", "0", "2155"],
    },
    "sqlite": {
        "": ["1", "'1'", "x'31'"],
        "real": ["0.30000000000000004", "5e-324", "1e999"],
        "text": ["'a' || char(0) || 'b'", "'a'", "''"],
        "date": ["'2024-02-29'", "20240229", "'soon'"],
    },
}


@pytest.mark.parametrize(
    "engine, mode", [(e, m) for e in KEYS for m in ("stamp", "trigger", "log") if (e, m) != ("sqlite", "log")]
)
def test_keys_of_each_type_whatever_the_writer_s_settings(database, engine, mode):
    route = Route(Tracked(database(engine), mode), database(engine))
    tables = {
        f"t{i}": (kind, [v for v in values if v != "NULL"]) for i, (kind, values) in enumerate(KEYS[engine].items())
    }
    for name, (kind, values) in tables.items():
        rows = ", ".join(f"({value}, {at}, 0)" for at, value in enumerate(values))
        route.source.run(
            f"CREATE TABLE {name} (k {kind} PRIMARY KEY, n integer, v integer); INSERT INTO {name} VALUES {rows};"
            f"CREATE TABLE {name}_two (k {kind}, n integer, v integer, PRIMARY KEY (k, n));"
            f"INSERT INTO {name}_two SELECT k, s.n, 0 FROM {name}, {route.source.series(9)}"
        )
    route.settle()
    odd = {
        "postgres": (
            "SET DateStyle = 'SQL, DMY'; SET TimeZone = 'Asia/Kolkata'; SET extra_float_digits = -3;"
            "SET IntervalStyle = sql_standard; SET search_path = pg_catalog;"
        ),
        "mysql": "SET time_zone = '+05:30'; SET NAMES latin1;",
        "sqlite": "",
    }[engine]
    names = [("public." if engine == "postgres" else "") + name + end for name in tables for end in ("", "_two")]
    route.track(odd + "".join(f"UPDATE {name} SET v = 1 WHERE n < 3;" for name in names))
    route.track(odd + "".join(f"DELETE FROM {name} WHERE n = 1;" for name in names), loosely=True)


def test_a_change_of_mode_writes_no_row_and_detach_leaves_the_source_as_it_was(route):
    fill(route.source, ROWS)
    fill(route.source, 5, "no_key", "none")
    route.source.prepare()
    found = installed(route.source)
    plain = Route(route.source.db, route.target)
    first = route.sync()
    assert [table["capture"] for table in first.json["tables"]] == ["scan", route.source.mode]
    assert first.table("no_key")["notes"] == ["it uses scan, since it has no key"]
    has_own_triggers = (route.source.engine, route.source.mode) == ("sqlite", "cursor")
    for turn, mode in enumerate(["scan", "trigger", *["stamp"] * (not has_own_triggers), route.source.mode]):
        route.source.db.run(f"UPDATE t SET n = -1 WHERE id = {turn + 1}")
        result = plain.sync("--capture", mode)
        assert (result.counts(), result.table()["capture"]) == ((0, 1, 0, 0), mode)
        assert (installed(route.source) == found) == (
            mode in ("scan", "cursor") or (route.source.engine, mode) == ("mysql", "log")
        )
    assert plain.sync().table()["capture"] == route.source.mode
    assert syncline("status", route.target.address, "--json").table()["capture"] == route.source.mode
    assert "_syncline_stamp" not in route.target.columns("t")
    route.command("verify")
    route.command("detach")
    assert installed(route.source) == found


def test_ddl_that_changes_values_without_a_write(route):
    fill(route.source, ROWS)
    route.settle()
    assert route.step("ALTER TABLE t DROP COLUMN n; ALTER TABLE t ADD n integer DEFAULT -5") == (0, ROWS, 0, 0)
    assert route.step("ALTER TABLE t RENAME COLUMN s TO words; UPDATE t SET words = 'w' WHERE id = 1") == (0, 1, 0, 0)


def test_a_target_restored_from_a_backup(route):
    fill(route.source, ROWS)
    route.settle()
    tables = route.target.tables()
    route.target.run("".join(f"CREATE TABLE old_{table} AS SELECT * FROM {table};" for table in tables))
    route.track("DELETE FROM t WHERE id = 1; UPDATE t SET n = -1 WHERE id = 2")
    route.target.run(
        "".join(f"DELETE FROM {table}; INSERT INTO {table} SELECT * FROM old_{table};" for table in tables)
    )
    assert route.step("UPDATE t SET n = -1 WHERE id = 3") == (0, 2, 1, 0)


def test_foreign_keys_in_the_target_hold_and_orphans_wait(route):
    route.source.run(
        "CREATE TABLE p (id integer PRIMARY KEY, shown integer);"
        "CREATE TABLE c (id integer PRIMARY KEY, p integer, u integer UNIQUE, FOREIGN KEY (p) REFERENCES p (id));"
        f"INSERT INTO p SELECT n, 1 FROM {route.source.series(ROWS)}; INSERT INTO c SELECT id, id, id FROM p"
    )
    route.settle("--ddl", "full")
    assert route.track(
        "INSERT INTO p VALUES (1000, 1); UPDATE c SET p = 1000 WHERE id = 1; DELETE FROM c WHERE id = 2;"
        "INSERT INTO c VALUES (1000, 1000, 2); DELETE FROM p WHERE id < 3;"
        "UPDATE c SET u = 0 WHERE id = 5; UPDATE c SET u = 5 WHERE id = 6; UPDATE c SET u = 6 WHERE id = 5"
    ) == (2, 3, 3, 0)
    route.sync("--table", "p", "--where", "shown = 1")
    route.step("UPDATE p SET shown = 0 WHERE id = 9; INSERT INTO p VALUES (1001, 0)", status=3)
    route.step("INSERT INTO c VALUES (1001, 1001, 1001)", status=3)
    assert sorted(reject["key"]["id"] for reject in route.rejects()) == [9, 1001]
    assert route.target.count("c", "p IN (9, 1001)") == 0
    route.step("UPDATE p SET shown = 1")


def write_at_random(db, seed, stop, lane):
    """Each writer has its own keys, so that none waits for another."""
    rng = random.Random(f"{seed} {lane}")
    while not stop.is_set():
        try:
            with Session(db) as session:
                while not stop.is_set():
                    session.run("BEGIN")
                    for _ in range(rng.randrange(1, 5)):
                        key, other = (rng.randrange(300) * 3 + lane for _ in range(2))
                        table, spell = rng.choice([("t", str), ("u", "'k{}'".format)])
                        clear = f"DELETE FROM {table} WHERE id = {spell(key)}"
                        session.run(
                            *rng.choice(
                                [
                                    [clear],
                                    [clear, f"INSERT INTO {table} (id, n) VALUES ({spell(key)}, {rng.randrange(3)})"],
                                    [f"UPDATE {table} SET n = {rng.randrange(3)} WHERE id = {spell(key)}"],
                                    [clear, f"UPDATE {table} SET id = {spell(key)} WHERE id = {spell(other)}"],
                                ]
                            )
                        )
                    if lane == 0 and rng.random() < 0.1:
                        time.sleep(rng.uniform(0.1, 0.7))
                    session.run("ROLLBACK" if rng.random() < 0.2 else "COMMIT")
                    time.sleep(0.01)
        except RuntimeError:  # a deadlock
            continue


@pytest.mark.parametrize("seed", [1, 2])
def test_writers_long_transactions_rollbacks_ddl_and_kills(route, seed):
    rng, stop, db = random.Random(seed), threading.Event(), route.source.db
    db.run(
        "PRAGMA journal_mode = WAL;" * (db.engine == "sqlite" and seed % 2)
        + f"CREATE TABLE t (id integer PRIMARY KEY, n integer); INSERT INTO t SELECT n, 0 FROM {db.series(900)};"
        "CREATE TABLE u (id varchar(9) PRIMARY KEY, n integer); INSERT INTO u SELECT 'k' || id, 0 FROM t"
    )
    route.settle()
    writers = [threading.Thread(target=write_at_random, args=(db, seed, stop, lane)) for lane in range(3)]
    for writer in writers:
        writer.start()
    try:
        for turn in range(12):
            if turn == 2:
                db.run("ALTER TABLE t ADD extra integer DEFAULT 4")
            follows = ["--follow", "--reconcile-every", "1s"] * (turn % 3 == 1)
            point = rng.choice(
                ["before-commit", "after-commit", "rows-written", "before-receipt", "before-purge", "none"]
            )
            run = route.start(*follows, env={"SYNCLINE_CRASH_AT": f"{point}:{rng.randrange(1, 4)}"})
            deadline = time.monotonic() + rng.uniform(0.05, 1.2)
            while run.poll() is None and time.monotonic() < deadline:
                time.sleep(0.01)
            run.kill()
            assert finish(run, None).status in (0, -signal.SIGKILL)
    finally:
        stop.set()
        for writer in writers:
            writer.join()
    route.step("SELECT 1")
    assert route.sync().counts() == (0, 0, 0, 0)
