"""The ways by which `scan` avoids work on large tables, and by which many small ones share commits."""

import os
import random
import signal

import pytest
from program import finish, syncline, wait_for_pause
from workload import fill

from harness.relay import DelayingRelay

pytestmark = pytest.mark.modes("scan")


@pytest.mark.parametrize("key", ["n * 300", "'k' || n"])
def test_scattered_changes_are_counted_exactly(route, key):
    rng, kind = random.Random(1), "integer" if key[0] == "n" else "varchar(20)"
    rows = f"SELECT {key}, n, 0 FROM {route.source.series(8000)}"
    route.step(f"CREATE TABLE t (id {kind} PRIMARY KEY, k integer, v integer); INSERT INTO t {rows} WHERE n % 100 > 0")
    for turn, (step, deletes, inserts) in enumerate([(20, 0, 0), (20, 1, 1), (1, 1, 1), (50, 0, 1), (50, 1, 0)]):
        where = f"k % {step} = {rng.randrange(step)}"
        route.source.run(
            f"DELETE FROM t WHERE k % 100 = {turn} AND 1 = {deletes}; UPDATE t SET v = v + 1 WHERE {where}"
        )
        updated, before = route.source.count("t", where), route.source.count("t")
        gone = route.target.count("t", "_syncline_deleted_at IS NULL") - before
        counts = route.step(
            f"INSERT INTO t {rows} WHERE n % 100 = {max(turn - 1, 0)} AND 1 = {inserts} AND n NOT IN (SELECT k FROM t)",
            "--memory=4MB",
        )
        assert counts == (route.source.count("t") - before, updated, gone, 0)
    assert route.sync().counts() == (0, 0, 0, 0)


@pytest.mark.routes(source="postgres", target="postgres")
def test_a_touched_row_waits_for_the_delete_that_frees_its_value(route):
    route.step(
        "CREATE TABLE t (id integer PRIMARY KEY, u integer); INSERT INTO t SELECT n, n FROM generate_series(1, 8000) n",
        "--deletes=hard",
    )
    route.target.run("CREATE UNIQUE INDEX ON t (u); ALTER TABLE t ADD CHECK (u > 0)")
    assert route.step("DELETE FROM t WHERE id = 1; UPDATE t SET u = 1 WHERE id = 7000") == (0, 1, 1, 0)
    assert route.step("UPDATE t SET u = -1 WHERE id = 5", status=3) == (0, 0, 0, 1)
    assert route.step("UPDATE t SET u = 9000 WHERE id = 5") == (0, 1, 0, 0)


@pytest.mark.routes(source="sqlite", target="sqlite")
def test_a_table_that_fails_among_many_leaves_the_others_committed(route):
    names = [f"t{number:02}" for number in range(20)]
    route.step("".join(f"CREATE TABLE {name} AS SELECT 1 id;" for name in names))
    route.target.run("CREATE TRIGGER refuse BEFORE INSERT ON t10 BEGIN SELECT * FROM nowhere; END")
    route.source.run("".join(f"INSERT INTO {name} VALUES (2);" for name in names))
    route.sync(status=1)
    assert [route.target.count(name) for name in names] == [2] * 10 + [1] + [2] * 9
    # This one ends the whole transaction.
    route.target.run(
        "DROP TRIGGER refuse; CREATE TRIGGER r BEFORE INSERT ON t10 BEGIN SELECT RAISE(ROLLBACK, 'no'); END"
    )
    route.source.run("".join(f"INSERT INTO {name} VALUES (3);" for name in names))
    route.sync(status=1)
    route.target.run("DROP TRIGGER r")
    route.step("SELECT 1")
    syncline("verify", route.source.address, route.target.address)


@pytest.mark.routes(source="postgres", target="sqlite")
@pytest.mark.parametrize("point", ["rows-written", "before-commit", "after-commit"])
def test_a_kill_among_shared_commits_or_touched_rows_converges(route, point):
    tables = "".join(f"CREATE TABLE small{number} AS SELECT 1 id;" for number in range(10))
    large = "CREATE TABLE t (id integer PRIMARY KEY, v integer); INSERT INTO t SELECT generate_series(1, 8000), 0"
    for statements, passes in ((tables + large, 5), ("UPDATE t SET v = 1 WHERE id % 50 = 0", 1)):
        route.source.run(statements)
        route.sync(env={"SYNCLINE_CRASH_AT": f"{point}:{passes}"}, status=-9)
        route.step("SELECT 1")


@pytest.mark.routes(source="sqlite", target="postgres")
def test_a_rested_sqlite_file_that_is_written_during_its_read(route):
    """Row 1 is read first as it is stored, and then moves behind all others."""
    fill(route.source, 60_000, key="text")
    os.utime(route.source.path, (0, 0))
    run = route.start("--memory", "8MB", env={"SYNCLINE_PAUSE_AT": "rows-written"})
    wait_for_pause(run)
    route.source.run("REPLACE INTO t SELECT * FROM t WHERE rowid = 1")
    run.send_signal(signal.SIGCONT)
    assert "after a long rest" in finish(run).err
    route.check()
    os.utime(route.source.path, (0, 0))
    assert route.sync().counts() == (0, 0, 0, 0)


@pytest.mark.routes(source="postgres", target="postgres mysql")
def test_many_tables_over_a_slow_link(route):
    names = [f"t{n}" for n in range(34)]
    route.source.run("".join(f"CREATE TABLE {t} (id integer PRIMARY KEY); INSERT INTO {t} VALUES (1);" for t in names))
    with DelayingRelay(route.target.server.port, 0.006) as relay:
        far = ["sync", route.source.address, relay.address(route.target.address), "--json"]
        assert syncline(*far).counts() == (34, 0, 0, 0) and len(relay.links) > 2 * 4
        route.target.run("DELETE FROM t7")
        route.source.run("INSERT INTO t9 VALUES (2)")
        relay.links.clear()
        assert syncline(*far, "--parallel", "2").counts() == (2, 0, 0, 0) and len(relay.links) <= 2 * 2
    assert [route.target.count(name) for name in ("t7", "t9")] == [1, 2]


@pytest.mark.routes(source="sqlite", target="sqlite")
def test_shared_commits_that_fail_are_made_again(route):
    names = [f"t{n}" for n in range(9)]
    route.source.run("".join(f"CREATE TABLE {t} (id integer PRIMARY KEY); INSERT INTO {t} VALUES (1);" for t in names))
    route.sync()
    route.source.run("".join(f"INSERT INTO {t} VALUES (2);" for t in names))
    route.target.run("PRAGMA journal_mode = DELETE")
    with route.target.connect() as reader:
        reader.executescript("BEGIN; SELECT * FROM t0")
        run = route.start()
        assert any("locked" in line for line in iter(run.stderr.readline, ""))
    finish(run)
    route.check()


@pytest.mark.routes(source="sqlite", target="postgres")
def test_a_large_update_holds_few_locks(route):
    fill(route.source, 30_000)
    route.sync()
    route.source.run("UPDATE t SET n = n + 1")
    run = route.start("--memory", "4MB", env={"SYNCLINE_PAUSE_AT": "rows-written:40"})
    wait_for_pause(run)
    locks = route.target.count("pg_locks JOIN pg_stat_activity USING (pid)", "datname = current_database()")
    run.send_signal(signal.SIGCONT)
    assert finish(run).counts() == (0, 30_000, 0, 0) and locks < 50
