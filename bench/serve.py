"""Times a job under the server, the C++ sample adapter, 100 sites, an idle server, and its memory over 10,000 runs."""

import contextlib
import shlex
import statistics
import subprocess
import time
from typing import Callable, Iterator

from bench.comparison import ORDERS, sync
from bench.site import SYNCLINE, Site, run_lines
from bench.timing import timed
from harness.databases import Database, Sqlite
from harness.servers import wait_until
from harness.service import Json, Service, make_certificate

SAMPLE = str(SYNCLINE.parent / "sample_adapter")
RECORDS = 1_000_000
CONTACTS = "CREATE TABLE contacts (id INTEGER PRIMARY KEY, name TEXT, age INTEGER, modified TEXT)"
SUMS = "SELECT count(*), sum(id), sum(age), sum(length(name)) FROM contacts"


@contextlib.contextmanager
def serving(site: Site, name: str, **config: Json) -> Iterator[Service]:
    server = Service(str(SYNCLINE), site.folder / f"{name}-{time.monotonic_ns()}").start(**config)
    try:
        yield server
    finally:
        server.stop()


def seconds_of(server: Service, job: str) -> float:
    start = time.perf_counter()
    run = server.run(job)
    assert run["status"] == "done", run
    return time.perf_counter() - start


def move_records(site: Site, outside: Sqlite, db: Database, reads: bool, dials: bool) -> tuple[float, float]:
    keys: Json = {"parameters": {"database": outside.path}, **({} if dials else {"command": shlex.quote(SAMPLE)})}
    source, target = ("adapter:crm", db.address) if reads else (db.address, "adapter:crm")
    with contextlib.ExitStack() as stack:
        config = {"adapters": {"crm": keys}, "jobs": {"move": {"source": source, "target": target}}}
        server = stack.enter_context(serving(site, "adapter", **config))
        if dials:
            variables = {"SYNCLINE_TOKEN": server.add_token("adapter:crm"), "SYNCLINE_ADAPTER_ID": "crm"}
            stack.callback(stack.enter_context(subprocess.Popen([SAMPLE, "--url", server.url], env=variables)).kill)
        seconds = seconds_of(server, "move")
        assert db.query(SUMS) == outside.query(SUMS)
        peak = server.memory_megabytes("VmHWM")
    return seconds, peak


def adapter(site: Site, runs: int) -> None:
    def made(rows: int) -> Sqlite:
        db = Sqlite(site.folder)
        values = "n, 'Customer ' || n, n % 90, '2020-01-01T00:00:00Z'"
        db.run(CONTACTS + (f"; INSERT INTO contacts SELECT {values} FROM {db.series(rows)}" if rows else ""))
        return db

    print("\n| A million records | Transport | Seconds | Records a second | Peak MB |\n|---|---|--:|--:|--:|")
    full = made(RECORDS)
    ways: dict[str, Callable[[bool], tuple[float, float]]] = {
        "adapter to SQLite": lambda dials: move_records(site, full, site.make("sqlite"), True, dials),
        "adapter to PostgreSQL": lambda dials: move_records(site, full, site.make("postgres"), True, dials),
        "SQLite to adapter": lambda dials: move_records(site, made(0), full, False, dials),
    }
    for name, move in ways.items():
        for transport in ("process", "HTTP"):
            times, peaks = zip(*(move(transport == "HTTP") for _ in range(runs)))
            seconds = statistics.median(times)
            print(f"| {name} | {transport} | {seconds:.2f} | {RECORDS / seconds:,.0f} | {max(peaks):.0f} |", flush=True)


def same_job(site: Site, runs: int) -> None:
    print("\n| *orders*, PostgreSQL to PostgreSQL | First load | Idle | Peak MB |\n|---|--:|--:|--:|")
    source = site.make("postgres")
    ORDERS.create(source, ORDERS.rows)

    def by_command(target: Database) -> tuple[float, float, float]:
        first, later = (timed(sync(source.address, target.address)) for _ in range(2))
        return first.wall_seconds, later.wall_seconds, first.peak_megabytes

    def by_server(target: Database) -> tuple[float, float, float]:
        with serving(site, "job", jobs={"copy": {"source": source.address, "target": target.address}}) as server:
            return seconds_of(server, "copy"), seconds_of(server, "copy"), server.memory_megabytes("VmHWM")

    for name, run in {"the command": by_command, "the server": by_server}.items():
        results = []
        for _ in range(runs):
            target = site.make("postgres")
            target.run("CHECKPOINT")
            results.append(run(target))
            assert ORDERS.checksum(target) == ORDERS.checksum(source)
            target.drop()
        first, later, peak = map(statistics.median, zip(*results))
        print(f"| {name} | {first:.2f} | {later:.2f} | {peak:.0f} |", flush=True)


def sites(site: Site, runs: int) -> None:
    """As `./dev bench publish --lines many`. One second server stands in front of all the sites."""
    head, shops = site.make("postgres"), [site.make("sqlite") for _ in range(100)]
    head.run(
        "CREATE TABLE prices (id integer PRIMARY KEY, cents integer); CREATE TABLE sales (id integer PRIMARY KEY);"
        "INSERT INTO prices SELECT n, 0 FROM generate_series(1, 10000) n"
    )
    tls = make_certificate(site.folder)
    with serving(site, "hub", server=tls, publishers={"office": {"database": head.address}}) as hub:
        ends = {}
        for number, shop in enumerate(shops):
            name = f"s{number}"
            add = [str(SYNCLINE), "subscriber", "add", head.address, name, f"site:{name}", "--direction", "sales=up"]
            subprocess.run(add, check=True, capture_output=True, env=hub.environment)
            ends[name] = {"database": shop.address, "url": hub.url, "token": hub.add_token(f"site:{name}")}
            ends[name]["certificate-authority"] = tls["certificate"]
        with serving(site, "shops", sites=ends) as others:
            wait_until(lambda: others.log.count("connected") == len(shops), "the sites")
            first, cycles, cpu = seconds_of(hub, "office"), [], hub.cpu_seconds()
            for turn in range(runs):
                head.run("UPDATE prices SET cents = cents + 1 WHERE id % 10 = 0")
                for number, shop in enumerate(shops):
                    shop.insert("sales", [[(turn * len(shops) + number) * 10 + i] for i in range(10)])
                cycles.append(seconds_of(hub, "office"))
            cpu = (hub.cpu_seconds() - cpu) / runs
        assert head.count("sales") == 10 * len(shops) * runs
        assert all(shop.count("prices", f"cents = {runs}") == 1000 for shop in shops)
        print(
            "\n| Sites over HTTPS | First cycle | Later cycle | Its CPU at the publisher | Peak MB"
            " |\n|--:|--:|--:|--:|--:|"
        )
        print(
            f"| 100 | {first:.2f} s | {statistics.median(cycles):.2f} s | {cpu:.2f} s |"
            f" {hub.memory_megabytes('VmHWM'):.0f} |"
        )


def small_jobs(site: Site, count: int, **keys: Json) -> Json:
    jobs = {}
    for number in range(count):
        source = site.make("sqlite")
        source.run(f"{CONTACTS}; INSERT INTO contacts (id) SELECT n FROM {source.series(100)}")
        jobs[f"j{number}"] = {"source": source.address, "target": site.make("sqlite").address, **keys}
    return jobs


def idle(site: Site, runs: int) -> None:
    print("\n| 100 jobs with nothing to do | CPU, % of a core | MB |\n|---|--:|--:|")
    kinds: Json = {"hourly": {"every": "1h"}, "following by trigger": {"follow": True, "capture": "trigger"}}
    for name, keys in kinds.items():
        with serving(site, "idle", jobs=small_jobs(site, 100, **keys)) as server:
            wait_until(lambda: all(job["lag_seconds"] for job in server.call("GET jobs")["jobs"]), "the first runs")
            time.sleep(3)
            before = server.cpu_seconds()
            time.sleep(5 * runs)
            share = 100 * (server.cpu_seconds() - before) / (5 * runs)
            print(f"| {name} | {share:.2f} | {server.memory_megabytes():.0f} |", flush=True)


def memory(site: Site, runs: int) -> None:
    print("\n| Runs | MB | State file, MB |\n|--:|--:|--:|")
    with serving(site, "memory", jobs=small_jobs(site, 1)) as server:
        for done in range(1, 10_001):
            seconds_of(server, "j0")
            if done in (100, 1000, 5000, 10_000):
                stored = (server.folder / ".syncline/state.db").stat().st_size / 2**20
                print(f"| {done:,} | {server.memory_megabytes():.1f} | {stored:.1f} |", flush=True)


if __name__ == "__main__":
    run_lines("serve", __doc__, {"job": same_job, "adapter": adapter, "sites": sites, "idle": idle, "memory": memory})
