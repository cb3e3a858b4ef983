"""Runs that keep going."""

import contextlib
import signal

import pytest
from judge import differences
from program import Route, finish, start, syncline
from tracked import Tracked, history
from workload import fill

from harness.relay import Relay
from harness.servers import wait_until

pytestmark = pytest.mark.modes("scan cursor stamp trigger log", spread=True)


@contextlib.contextmanager
def following(route, *arguments, status=0):
    """Gives a list that then holds the result."""
    run, results = route.start("--follow", *arguments), []
    try:
        yield results
        assert run.poll() is None
    finally:
        run.send_signal(signal.SIGTERM)
        results.append(finish(run, None))
        print(results[0].err)
    assert results[0].status == status


def catch_up(route, table="t"):
    def equal():
        with contextlib.suppress(Exception):  # the table or a column may be on its way
            return differences(route.source, route.target, table) == ([], [])

    wait_until(equal, f"{table} to catch up", 30)


def test_rows_columns_and_tables_arrive_until_sigterm(route):
    fill(route.source, 400)
    with following(route, "--reconcile-every", "1s") as results:
        catch_up(route)
        for change in [
            "UPDATE t SET n = -1 WHERE id = 1; INSERT INTO t (id) VALUES (1000)",
            "DELETE FROM t WHERE id = 2",
            "ALTER TABLE t ADD extra integer; UPDATE t SET extra = 1 WHERE id = 3",
        ]:
            route.source.run(change)
            catch_up(route)
        fill(route.source, 3, "later")
        catch_up(route, "later")
        route.source.run("DELETE FROM t" if route.source.engine == "sqlite" else "TRUNCATE t")
        catch_up(route)
        assert syncline("status", route.target.address, "--json").table()["lag_seconds"] < 30
    assert results[0].counts() == (404, 2, 401, 0)
    assert "lag" in results[0].err


@pytest.mark.modes("cursor stamp")
def test_a_cursor_brings_edits_between_checks_and_forgets_none(route):
    fill(route.source, 400)
    route.settle()
    with following(route, "--reconcile-every", "1h"):
        for key in (1000, 1001, 1002):  # the first may come with the first pass
            route.source.run(f"INSERT INTO t (id) VALUES ({key})")
            catch_up(route)
        route.source.run("DELETE FROM t WHERE id = 1002")
    assert route.track("DELETE FROM t WHERE id = 1001") == (0, 0, 2, 0)


@pytest.mark.modes("cursor trigger log")
def test_a_reject_is_replaced_and_cleared_as_its_row_changes(route):
    fill(route.source, 400)
    route.target.run("CREATE TABLE t (id integer PRIMARY KEY, n integer CHECK (n >= 0), s varchar(200))")
    route.settle()
    with following(route, "--reconcile-every", "2s"):
        for value in (-1, -2):
            route.source.run(f"UPDATE t SET n = {value} WHERE id = 7")
            wait_until(lambda: [reject["values"]["n"] for reject in route.rejects()] == [value], "the reject", 30)
        route.source.run("UPDATE t SET n = 5 WHERE id = 7")
        catch_up(route)
        assert route.rejects() == []


@pytest.mark.parametrize("engines", [("postgres", "mysql"), ("mysql", "postgres")], ids="-to-".join)
def test_it_outlasts_links_that_are_down_from_the_start_or_cut(database, engines):
    route = Route(Tracked(database(engines[0]), "trigger"), database(engines[1]))
    fill(route.source, 400)
    with Relay(route.source.server.port) as before, Relay(route.target.server.port) as behind:
        before.cut()
        run = start(
            "sync",
            before.address(route.source.address),
            behind.address(route.target.address),
            "--capture",
            "trigger",
            "--follow",
        )
        try:
            assert "trying again" in run.stderr.readline()
            for turn, relay in enumerate([before, behind, before]):
                relay.cut()
                route.source.run(f"DELETE FROM t WHERE id = {turn + 1}")
                relay.is_up = True
                catch_up(route)
        finally:
            run.send_signal(signal.SIGTERM)
            finish(run)
    assert history(route.source) == 0


def test_what_is_wrong_from_the_start_ends_it(database):
    route = Route(database("sqlite"), database("sqlite"))
    fill(route.source, 3)
    assert "no table in the source matches" in route.sync("--follow", "--table", "other", status=2).err
    fill(route.target, 1)
    assert "did not put there" in route.sync("--follow", status=2).err


def test_jobs_follow_side_by_side(database, tmp_path):
    routes = [Route(database("sqlite"), database("sqlite")) for _ in range(2)]
    jobs = "".join(
        f"  j{i}: {{source: {r.source.address}, target: {r.target.address}, follow: true}}\n"
        for i, r in enumerate(routes)
    )
    (tmp_path / "jobs.yaml").write_text("jobs:\n" + jobs)
    for route in routes:
        fill(route.source, 3)
    run = start("sync", "-c", tmp_path / "jobs.yaml", "--json")
    try:
        for route in routes * 2:
            route.source.run("UPDATE t SET n = n + 1")
            catch_up(route)
    finally:
        run.send_signal(signal.SIGINT)
    assert [table["job"] for table in finish(run).json["tables"]] == ["j0", "j1"]
