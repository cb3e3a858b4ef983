"""Runs that are killed, stopped, cut off or doubled."""

import contextlib
import random
import resource
import shutil
import signal
import time

import pytest
from program import crash_points, Route, finish, wait_for_pause
from workload import fill, writing

from harness.databases import Mysql, Postgres
from harness.servers import MysqlServer, PostgresServer, wait_until

routes = pytest.mark.routes
SMALL = ("--memory", "4MB")
POINTS = sorted(
    crash_points("src")
    - crash_points("src/publish")
    - crash_points("src/adapter")
    - {"log-read", "before-acknowledging"}  # test_log.py has these
    - {"before-positions"}  # and test_kafka_source.py this
    - {"changes-sent", "delivered", *crash_points("src/drivers/file")}  # test_file_targets.py has these
    - {"source-changed", "changes-fetched", "before-receipt", "before-purge"}  # test_trigger.py has these
)
KILLED = -signal.SIGKILL


def churn(db, rng, tables=("t", "by_text", "no_key")):
    at = rng.randrange(1000)
    db.run(
        "".join(
            f"UPDATE {table} SET s = 'changed {at}' WHERE n % 97 = {at % 97}; DELETE FROM {table} WHERE n % 997 = {at};"
            f"INSERT INTO {table} VALUES ({rng.randrange(10**6, 2 * 10**9)}, {at}, 'new');"
            for table in tables
        )
    )


def three_tables(db, rows):
    for table, key in (("t", "integer"), ("by_text", "text"), ("no_key", "none")):
        fill(db, rows, table, key)
    db.run("CREATE INDEX by_n ON t (n)")


def reset(db):
    db.run("".join(f"DROP TABLE {table};" for table in db.tables()) or "SELECT 1")


def test_a_kill_at_each_crash_point_converges(route):
    rng = random.Random(7)
    three_tables(route.source, 2500)
    reached = set()
    for point in POINTS:
        reset(route.target)
        for passes in (1, 3, 0, 1, 2):  # 0 completes the first load; the later kills hit runs that compare
            if (
                route.sync(*SMALL, env={"SYNCLINE_CRASH_AT": f"{point}:{passes}"}, status=None if passes else 0).status
                == KILLED
            ):
                reached.add(point)
            churn(route.source, rng)
        route.sync(*SMALL)
        route.check()
    assert reached == set(POINTS)


def test_kills_at_random_moments_under_writes_converge(route):
    rng, writer_rng = random.Random(8), random.Random(9)
    three_tables(route.source, 15_000)
    with writing(lambda: churn(route.source, writer_rng)):
        for turn in range(14):
            run = route.start(*SMALL)
            time.sleep(rng.uniform(0.01, 0.05 + 0.04 * turn))
            run.kill()
            assert finish(run, None).status in (0, KILLED)
    route.sync(*SMALL)
    route.check()
    assert route.sync().counts() == (0, 0, 0, 0)


@pytest.mark.parametrize("key", ["integer", "text"])
def test_h46_a_killed_load_resumes_where_it_stopped(route, key):
    fill(route.source, 40_000, key=key)
    route.sync(*SMALL, env={"SYNCLINE_CRASH_AT": "rows-written:30"}, status=KILLED)
    arrived = route.target.count("t")
    assert 5000 < arrived < 40_000
    assert route.sync(*SMALL).counts() == (40_000 - arrived, 0, 0, 0)
    route.check()
    assert route.target.count("_syncline_streams") == 1


def test_h47_changes_during_the_first_copy(route):
    fill(route.source, 20_000)
    if route.source.engine == "sqlite":
        route.source.run("PRAGMA journal_mode = WAL")
    run = route.start(*SMALL, env={"SYNCLINE_PAUSE_AT": "rows-written"})
    wait_for_pause(run)
    route.source.run("DELETE FROM t WHERE id IN (1, 20000); INSERT INTO t (id) VALUES (0)")
    run.send_signal(signal.SIGCONT)
    assert finish(run).counts() == (20_000, 0, 0, 0)
    assert route.step("SELECT 1") == (1, 0, 2, 0)


def test_a_first_load_sees_all_tables_at_one_instant(route):
    for table in "abcd":
        fill(route.source, 3, table)
    if route.source.engine == "sqlite":
        route.source.run("PRAGMA journal_mode = WAL")
    run = route.start(env={"SYNCLINE_PAUSE_AT": "snapshot-taken"})
    wait_for_pause(run)
    route.source.run("".join(f"DELETE FROM {table};" for table in "abcd"))
    run.send_signal(signal.SIGCONT)
    assert finish(run).counts() == (12, 0, 0, 0)


@pytest.mark.parametrize("key", ["integer", "text", "none"])
@routes(source="sqlite", target="sqlite")
def test_a_sqlite_file_without_wal_stays_open_to_writers(route, key):
    fill(route.source, 20_000, key=key)
    run = route.start(*SMALL, env={"SYNCLINE_PAUSE_AT": "rows-written"})
    wait_for_pause(run)
    with route.source.connect() as writer:
        writer.executescript("PRAGMA busy_timeout = 0; DELETE FROM t WHERE n < 100; VACUUM")
    run.send_signal(signal.SIGCONT)
    finish(run)
    route.check()


@pytest.mark.parametrize("loaded", [False, True])
def test_a_stalled_run_is_fenced_by_the_one_that_took_over(route, loaded):
    fill(route.source, 20_000, key="none")
    if loaded:
        route.sync()
        route.source.run("INSERT INTO t VALUES (-1, -1, 'once')")
    if route.source.engine == "sqlite":
        route.source.run("PRAGMA journal_mode = WAL")
    stalled = route.start(*SMALL, "--parallel", "1", env={"SYNCLINE_PAUSE_AT": f"before-begin:{1 if loaded else 4}"})
    wait_for_pause(stalled)
    route.sync()
    stalled.send_signal(signal.SIGCONT)
    result = finish(stalled, 0 if loaded else 1)
    assert "another run" in result.err
    route.check()


def test_runs_started_together_write_each_row_once(route):
    three_tables(route.source, 6000)
    results = [finish(run, None) for run in [route.start(*SMALL) for _ in range(3)]]
    assert all(result.status == 0 or "other writer" in result.err for result in results), [r.err for r in results]
    assert sum(result.counts()[0] for result in results) + route.sync().counts()[0] == 18_000
    route.check()


def test_ctrl_c_stops_cleanly(route):
    fill(route.source, 30_000)
    run = route.start(*SMALL, "--max-rate", "20000", env={"SYNCLINE_PAUSE_AT": "after-commit:3"})
    wait_for_pause(run)
    run.send_signal(signal.SIGINT)
    run.send_signal(signal.SIGCONT)
    result = finish(run, 1)
    assert "interrupted" in result.err and result.table()["status"] == "failed"
    route.step("SELECT 1")


def cut_connections(db):
    if db.engine == "postgres":
        db.run(
            f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{db.name}' AND pid <>"
            " pg_backend_pid()"
        )
    elif db.engine == "mysql":
        for (id,) in db.query(
            "SELECT ID FROM information_schema.PROCESSLIST WHERE DB = DATABASE() AND ID <> CONNECTION_ID()"
        ):
            with contextlib.suppress(RuntimeError):  # it may have ended by itself
                db.run(f"KILL {id}")


@pytest.mark.parametrize(
    "side, engine", [(side, engine) for side in ("source", "target") for engine in ("postgres", "mysql")]
)
def test_h49_a_cut_connection_is_retried_and_never_looks_like_the_end(database, side, engine):
    route = Route(*(database(engine if side == each else "sqlite") for each in ("source", "target")))
    fill(route.source, 150_000, key="text")
    for change, point in (("SELECT 1", "rows-written:3"), ("UPDATE t SET n = -1", "surveyed")):
        route.source.run(change)
        run = route.start(*SMALL, env={"SYNCLINE_PAUSE_AT": point})
        wait_for_pause(run)
        cut_connections(getattr(route, side))
        run.send_signal(signal.SIGCONT)
        result = finish(run)
        assert "trying again" in result.err and result.counts()[2] == 0
    assert route.target.count("t", "n = -1 AND _syncline_deleted_at IS NULL") == 150_000


def test_h49_a_stalled_target_does_not_end_a_mysql_read(own_server, database):
    route = Route(Mysql(own_server(MysqlServer, ["net-write-timeout=1"])), database("sqlite"))
    fill(route.source, 200_000)
    run = route.start(*SMALL, env={"SYNCLINE_PAUSE_AT": "rows-written"})
    wait_for_pause(run)
    time.sleep(2.5)
    run.send_signal(signal.SIGCONT)
    result = finish(run)
    assert result.counts() == (200_000, 0, 0, 0) and "trying again" not in result.err


def test_a_server_that_restarts_is_waited_for(own_server, database):
    server = own_server(PostgresServer, ["fsync=off"])
    route = Route(database("sqlite"), Postgres(server))
    fill(route.source, 20_000)
    run = route.start(*SMALL, env={"SYNCLINE_PAUSE_AT": "rows-written:5"})
    wait_for_pause(run)
    server.stop()
    run.send_signal(signal.SIGCONT)
    time.sleep(0.5)
    server.start()
    assert finish(run).err.count("trying again") >= 2
    route.check()


def test_a_source_restored_from_backup_converges(own_server, database):
    """The restored server gives the same transaction number and the same place to another value."""
    server = own_server(PostgresServer, ["fsync=off"])
    route = Route(Postgres(server), database("sqlite"))
    route.source.run("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')")
    server.stop()
    server.prepare(["cp", "-a", "data", "backup"])
    for value in ("b", "c"):
        server.prepare(["sh", "-c", "rm -r data && cp -a backup data"])
        server.start()
        route.step(f"UPDATE t SET v = '{value}'")
        server.stop()


@routes(target="sqlite")
def test_a_target_restored_from_backup_converges(route):
    fill(route.source, 1000)
    route.sync()
    shutil.copy(route.target.path, route.target.path.with_suffix(".backup"))
    changed = route.step("UPDATE t SET n = -1 WHERE id = 5; DELETE FROM t WHERE id = 900")
    shutil.copy(route.target.path.with_suffix(".backup"), route.target.path)
    assert route.step("SELECT 1") == changed == (0, 1, 1, 0)


@routes(source="sqlite", target="sqlite")
def test_a_full_disk_gets_one_message_and_does_no_damage(route):
    three_tables(route.source, 20_000)
    result = route.sync(
        *SMALL, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
    )
    assert result.err.count("syncline:") == 1 and "disk has room" in result.err
    assert route.target.value("PRAGMA integrity_check") == "ok"
    route.step("SELECT 1")


def peak_megabytes(route):
    run = route.start()
    peak = 0

    def ended():
        nonlocal peak
        with open(f"/proc/{run.pid}/status") as status:
            peak = max([peak, *(int(line.split()[1]) // 1024 for line in status if line.startswith("VmHWM"))])
        return run.poll() is not None

    wait_until(ended, "the run to end", 200)
    return finish(run).counts(), peak


@pytest.mark.parametrize("engine", ["postgres", "mysql", "sqlite"])
def test_h50_memory_stays_within_the_budget(database, engine, sanitized):
    route = Route(database(engine), database(engine))
    big = "printf('%.2000000c', 'm')" if engine == "sqlite" else "repeat('m', 2000000)"
    route.source.run(
        f"CREATE TABLE t (id int PRIMARY KEY, n int, s {'longtext' if engine == 'mysql' else 'text'});"
        f"INSERT INTO t SELECT n, 0, {big} FROM {route.source.series(80)}"
    )
    for change, expected in (("SELECT 1", (80, 0, 0, 0)), ("UPDATE t SET n = 1", (0, 80, 0, 0))):
        route.source.run(change)
        counts, peak = peak_megabytes(route)
        assert counts == expected and (peak < 100 or sanitized)
    assert route.target.count("t", "length(s) = 2000000 AND n = 1") == 80
