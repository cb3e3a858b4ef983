import itertools
import os
from collections import Counter

import pytest
from chain import Chain
from outside import Api, Desk
from program import BINARY, Route, environment
from tracked import Tracked

from harness.databases import Mysql, Postgres, Sqlite
from harness.kafka import KafkaServer, MockKafka, Topics
from harness.servers import LOG_SETTINGS, PEERS, MysqlServer, Pooler, PostgresServer
from harness.service import Service

ENGINES = ("postgres", "mysql", "sqlite")
TURNS = {"scan": 1, "cursor": 2, "stamp": 0, "trigger": 1, "log": 2}

# Quick, and with every default that could change a value or cut a result short set against us.
POSTGRES_SETTINGS = [
    *LOG_SETTINGS["postgres"],
    "max_prepared_transactions=2",
    "fsync=off",
    "full_page_writes=off",
    "DateStyle=German",
    "IntervalStyle=sql_standard",
    "TimeZone=Asia/Kathmandu",
    "extra_float_digits=-2",
    "bytea_output=escape",
    "standard_conforming_strings=off",
]
MYSQL_SETTINGS = [
    "innodb-flush-log-at-trx-commit=0",
    "innodb-doublewrite=0",
    "innodb-file-per-table=0",
    "loose-debug-no-sync",
    *LOG_SETTINGS["mysql"],
    "sync-binlog=0",
    "log-bin-trust-function-creators",
    "max-allowed-packet=64M",
    "sql-mode=PAD_CHAR_TO_FULL_LENGTH,NO_BACKSLASH_ESCAPES,NO_ZERO_DATE",
]


def pytest_generate_tests(metafunc):
    """A test that takes `route` runs on all nine, or on those that its `routes` mark allows.

    Under each other capture mode of its `modes` mark it runs once for each source, and the modes share out the targets.
    With `spread`, so does `scan`. SYNCLINE_TEST_MODES replaces the modes of the tests that have no such mark.
    """
    if "route" not in metafunc.fixturenames:
        return
    routes, modes = (metafunc.definition.get_closest_marker(name) for name in ("routes", "modes"))
    sources, targets = (
        (routes.kwargs if routes else {}).get(side, " ".join(ENGINES)).split() for side in ("source", "target")
    )
    cases = []
    for mode in (modes.args[0] if modes else os.environ.get("SYNCLINE_TEST_MODES", "scan")).split():
        if mode == "scan" and not (modes and modes.kwargs.get("spread")):
            cases += itertools.product(sources, targets, [mode])
        else:
            able = [source for source in sources if (source, mode) != ("sqlite", "log")]
            cases += [(s, targets[(ENGINES.index(s) + TURNS[mode]) % len(targets)], mode) for s in able]
    names = [f"{source}-to-{target}" + f"-by-{mode}" * (mode != "scan") for source, target, mode in cases]
    metafunc.parametrize("route", cases, ids=names, indirect=True)


@pytest.fixture(scope="session")
def postgres_server():
    server = PostgresServer(POSTGRES_SETTINGS)
    yield server
    server.remove()


@pytest.fixture(scope="session")
def mysql_server():
    server = MysqlServer(MYSQL_SETTINGS)
    Mysql(server).run("SET GLOBAL sql_select_limit = 2")
    yield server
    server.remove()


@pytest.fixture(scope="session")
def kafka_server():
    server = KafkaServer() if "SYNCLINE_PEERS" in os.environ else MockKafka()
    yield server
    server.remove()


@pytest.fixture
def topics(kafka_server, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return Topics(kafka_server)


@pytest.fixture
def peers():
    if "SYNCLINE_PEERS" not in os.environ:
        pytest.skip("it needs Apache Kafka, Debezium or Singer's taps, which ./dev test drivers fetches")
    return PEERS


@pytest.fixture
def database(request, tmp_path):
    """Makes an empty database of an engine."""
    made = []

    def make(engine, *options):
        kind = {"postgres": Postgres, "mysql": Mysql, "sqlite": Sqlite}[engine]
        made.append(kind(tmp_path if engine == "sqlite" else request.getfixturevalue(f"{engine}_server"), *options))
        return made[-1]

    yield make
    for each in made:
        each.drop()


@pytest.fixture
def own_server():
    """Starts a server for one test, which may stop it or change its settings."""
    started = []

    def make(kind, *arguments, **options):
        started.append(kind(*arguments, **options))
        return started[-1]

    yield make
    for each in reversed(started):
        each.remove()


@pytest.fixture
def route(request, database):
    source, target, mode = request.param
    route = Route(database(source) if mode == "scan" else Tracked(database(source), mode), database(target))
    if "SYNCLINE_TEST_POOLED" in os.environ:
        # No pooler carries the replication protocol.
        for db in [route.target] + [route.source] * (mode != "log"):
            if db.engine == "postgres":
                pooler = request.getfixturevalue("own_server")(Pooler, db.server)
                db.address = db.address.replace(f":{db.server.port}/", f":{pooler.port}/")
    return route


@pytest.fixture
def chain(route):
    return Chain(route)


@pytest.fixture
def desk(request, database, tmp_path):
    """With a SQLite database, unless the test names an engine."""
    (tmp_path / "desk").mkdir()
    return Desk(tmp_path / "desk", database(getattr(request, "param", "sqlite")))


@pytest.fixture
def api():
    started = []
    yield lambda answer: started.append(Api(answer)) or started[-1]
    for each in started:
        each.close()


@pytest.fixture
def serve(tmp_path, database):
    """Starts a server with these sections of a job file. It must end well, before the databases do."""
    started = []

    def start(token="", **config):
        started.append(Service(BINARY, tmp_path / f"server{len(started)}", environment()))
        started[-1].token = token
        return started[-1].start(**config)

    yield start
    assert [each.log for each in started if each.stop() != 0] == []


@pytest.fixture
def sanitized():
    """A sanitizer's own memory says nothing of the program's."""
    return "SYNCLINE_SANITIZED" in os.environ


def pytest_terminal_summary(terminalreporter):
    skips = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", []))
    for reason, count in skips.items():
        terminalreporter.write_line(f"{count} x {reason}")
    reports = terminalreporter.stats.get("passed", [])
    faults = Counter(value for report in reports for name, value in report.user_properties if name == "fault")
    if faults:
        terminalreporter.write_line(f"Survived {faults.total()} faults: {dict(faults.most_common())}")
