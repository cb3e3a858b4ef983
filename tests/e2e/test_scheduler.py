"""When the server runs its jobs, and what it does when they fail."""

import datetime
import json
import signal
import time
import zoneinfo

import pytest
from chain import ITEMS
from program import syncline

from harness.servers import wait_until
from harness.sessions import Session

pytestmark = [pytest.mark.modes("scan", spread=True)]
one_route = pytest.mark.routes(source="postgres", target="postgres")
only_sqlite = pytest.mark.routes(source="sqlite", target="sqlite")


def job(route, rows=3, **keys):
    if "t" not in route.source.tables():
        route.source.run(f"{ITEMS} INSERT INTO t (id, a) SELECT n, 'a' FROM {route.source.series(rows)}")
    return {"source": route.source.address, "target": route.target.address, "deletes": "hard", **keys}


def has(db, count):
    wait_until(lambda: "t" in db.tables() and db.count("t") == count, f"{count} rows")


def runs(server, name):
    return server.call(f"GET runs?job={name}&limit=1000")["runs"][::-1]


def started(run):
    return datetime.datetime.fromisoformat(run["started"]).timestamp()


@pytest.mark.parametrize("schedule", [{"every": "200ms"}, {"follow": True, "capture": "trigger"}], ids=str)
def test_a_period_or_continuously(route, serve, schedule):
    server = serve(jobs={"a": job(route, **schedule)})
    has(route.target, 3)
    route.source.run("INSERT INTO t (id) VALUES (4)")
    has(route.target, 4)
    wait_until(lambda: server.job("a")["totals"]["inserted"] == 4, "the totals")
    assert server.job("a")["lag_seconds"] < 30
    wait_until(lambda: any(p["rows_per_second"] for p in server.call("GET jobs/a/series?day=true")["points"]), "a plot")
    assert server.stop() == 0


@only_sqlite
def test_on_demand_and_cron_in_a_zone(route, serve):
    server = serve(jobs={"a": job(route), "b": job(route, cron="30 2 * * *", **{"time-zone": "Asia/Kathmandu"})})
    due = datetime.datetime.fromisoformat(server.job("b")["next_run"])
    assert due.astimezone(zoneinfo.ZoneInfo("Asia/Kathmandu")).strftime("%T") == "02:30:00"
    assert 0 < due.timestamp() - time.time() <= 86400 and server.job("a")["next_run"] is None
    assert route.target.tables() == []
    run = server.run("a")
    assert (run["status"], run["trigger"], run["inserted"], run["report"]["tables"][0]["name"]) == (
        "done",
        "api",
        3,
        "t",
    )
    assert server.call(f"GET runs/{run['id']}")["report"] == run["report"]


@only_sqlite
def test_cron_starts_a_job_on_the_minute(route, serve):
    server = serve(jobs={"a": job(route, cron="* * * * *")})
    wait_until(lambda: server.job("a")["last_run"], "the minute", 70)
    assert started(runs(server, "a")[0]) % 60 < 10 and route.target.count("t") == 3


@one_route
def test_a_job_never_overlaps_itself_and_a_stuck_or_failing_one_harms_no_other(route, serve, database):
    other = database("sqlite")
    broken = {"source": "missing.db", "target": "x.db", "every": "50ms"}
    slow = job(route, every="20ms")
    route.source.run("CREATE TABLE u (id integer PRIMARY KEY)")
    fine = {"source": route.source.address, "target": other.address, "table": "u", "every": "50ms"}
    with Session(route.source) as holder:
        holder.run("BEGIN", "LOCK TABLE t")
        server = serve(jobs={"slow": slow, "broken": broken, "fine": fine})
        wait_until(lambda: len(runs(server, "fine")) > 5, "the other job")
        assert server.call("POST jobs/slow/run", status=202)["was_running"] and len(runs(server, "slow")) == 1
    wait_until(lambda: len(runs(server, "slow")) > 5, "more runs")
    done = runs(server, "slow")[:5]
    assert all(started(a) + a["seconds"] <= started(b) + 0.001 for a, b in zip(done, done[1:]))


@only_sqlite
def test_failures_back_off_and_call_the_hooks(route, serve, api, tmp_path):
    hook = api(lambda request: {})
    keys = {
        "every": "10ms",
        "table": "later",
        "failure-webhook": hook.url + "hunter2",
        "failure-command": 'echo "$SYNCLINE_JOB $SYNCLINE_FAILURES $SYNCLINE_ERROR" >> told',
    }
    server = serve(jobs={"a": job(route, **keys)})
    wait_until(lambda: len(hook.requests) == 3, "three failures")
    times = [started(run) for run in runs(server, "a")]
    assert len(times) == 3 and times[1] - times[0] >= 2 and times[2] - times[1] >= 4
    body = json.loads(hook.requests[1].body)
    assert (body["job"], body["failures"]) == ("a", 2) and "later" in body["error"]["message"]
    assert (server.folder / "told").read_text().startswith("a 1 " + body["error"]["message"])
    route.source.run("CREATE TABLE later (id integer PRIMARY KEY)")
    assert server.run("a")["status"] == "done" and server.job("a")["failures"] == 0
    assert "hunter2" not in server.log + str(server.job("a"))


@only_sqlite
def test_sighup_reloads_and_a_bad_file_leaves_the_old_one_running(route, serve):
    server = serve(jobs={"a": job(route, follow=True, capture="trigger"), "gone": job(route, target="other.db")})
    has(route.target, 3)
    first = server.job("a")["run"]["id"]
    (server.folder / "syncline.yaml").write_text("jobs:\n  a:\n    evry: 1s\n")
    server.reload()
    assert "syncline.yaml, line 3" in server.call("GET server")["job_file_error"] and "every" in server.log
    route.source.run("DELETE FROM t WHERE id = 1")
    has(route.target, 2)
    server.reload(jobs={"a": server.config["jobs"]["a"], "new": job(route, target="new.db", every="1h")})
    assert [each["name"] for each in server.call("GET jobs")["jobs"]] == ["a", "new"]
    assert server.job("a")["run"]["id"] == first and server.call("GET server")["job_file_error"] is None
    server.reload(jobs={"a": {**server.config["jobs"]["a"], "where": "id = 2"}})
    has(route.target, 1)


def test_sigterm_exits_0_and_the_next_start_goes_on(route, serve):
    server = serve(jobs={"a": job(route, 3000, every="1h", **{"max-rate": 300})})
    wait_until(lambda: (server.job("a")["run"] or {}).get("progress", {}).get("passes"), "progress")
    assert server.stop() == 0
    server.start(jobs={"a": job(route, every="1h")})
    wait_until(lambda: [run["status"] for run in runs(server, "a")] == ["stopped", "done"], "the rest")
    route.check()
    server.stop(signal.SIGKILL)
    assert server.start().job("a")["next_run"] and len(runs(server, "a")) == 2


@only_sqlite
def test_a_pause_outlasts_the_server(route, serve):
    server = serve(jobs={"a": job(route, follow=True, capture="trigger")})
    has(route.target, 3)
    server.call("POST jobs/a/pause")
    wait_until(lambda: server.job("a")["state"] == "paused", "the pause")
    route.source.run("DELETE FROM t WHERE id = 1")
    server.stop()
    assert server.start().job("a")["state"] == "paused" and route.target.count("t") == 3
    server.call("POST jobs/a/run", status=409)
    server.call("POST jobs/a/resume")
    has(route.target, 2)
    server.stop(signal.SIGKILL)
    assert [run["status"] for run in runs(server.start(), "a")][:2] == ["stopped", "interrupted"]


@pytest.mark.parametrize("schedule", [{"every": "100ms"}, {"follow": True, "every": "50ms"}], ids=str)
def test_publishing_goes_on_while_a_site_is_away(chain, serve, schedule):
    chain.open()
    chain.run("subscriber add", "away", "site:away")
    server = serve(publishers={"office": {"database": chain.head.address, **schedule}})
    chain.b.run("DELETE FROM t WHERE id = 1")
    has(chain.head, 4)
    chain.head.run("DELETE FROM t WHERE id = 2")
    has(chain.b, 3)
    wait_until(lambda: "subscriber away: the site has not dialled in" in server.log, "the cause")
    assert server.stop() == 0


@only_sqlite
def test_one_server_for_a_state_file(route, serve):
    server = serve(jobs={"a": job(route)})
    assert "another server" in syncline("serve", "--listen", ":0", cwd=server.folder, status=2).err
