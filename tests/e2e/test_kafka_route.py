"""From a database through Kafka into another, with the conformance tests that apply to such a route."""

import random
import shutil

import pytest
import test_conformance
import values
from program import syncline
from relayed import Relayed
from test_conformance import SIMPLE
from test_types import create, replace

from harness.servers import free_port

pytestmark = pytest.mark.modes("scan", spread=True)
SHARED = """soft_deletes_keep_values_and_rows_come_back
hard_deletes_add_no_column_and_are_remembered ignored_deletes_keep_rows
an_empty_table_is_used_as_it_is an_idle_run_writes_nothing
a_table_that_was_emptied_or_dropped_in_the_target_is_copied_again"""
globals().update({f"test_{name}": getattr(test_conformance, f"test_{name}") for name in SHARED.split()})


@pytest.fixture
def route(route, topics):
    return Relayed(route.source, route.target, topics=topics)


def payloads(route, table="t"):
    return [(key["payload"], value and value["payload"]) for key, value in route.topics.read(table)]


@pytest.mark.modes("scan cursor stamp trigger log", spread=True)
def test_each_kind_of_key_counts_exactly_what_changed(route):
    test_conformance.test_each_kind_of_key_counts_exactly_what_changed(route, "soft")


def test_a_new_column_comes_with_its_first_value(route):
    route.step(SIMPLE)
    assert route.step("ALTER TABLE t ADD w integer NOT NULL DEFAULT 7") == (0, 3, 0, 0)
    route.source.run("ALTER TABLE t ADD x integer")
    assert route.sync().counts() == (0, 0, 0, 0)
    assert route.step("UPDATE t SET x = 1 WHERE id = 1") == (0, 1, 0, 0)


def test_a_filled_table_is_refused(route):
    route.source.run(SIMPLE)
    route.target.run("CREATE TABLE t (id integer PRIMARY KEY, v varchar(20)); INSERT INTO t VALUES (9, 'mine')")
    assert "rows that Syncline did not put there" in route.sync(status=2).err
    assert route.target.query("SELECT * FROM t") == [("9", "mine")]


def test_a_table_without_a_key_is_a_multiset(route):
    route.step("CREATE TABLE t (n integer, s varchar(9)); INSERT INTO t VALUES (1, 'a'), (1, 'a'), (NULL, NULL)")
    assert route.step("DELETE FROM t; INSERT INTO t VALUES (1, 'a'), (2, 'b'), (2, 'b')") == (2, 0, 2, 0)


@pytest.mark.modes("scan")
def test_every_type_arrives_exactly(route):
    if route.source.engine == "postgres":
        route.source.run(values.POSTGRES_SETUP)
    types = {"postgres": values.POSTGRES_BINARY, "mysql": values.MYSQL, "sqlite": values.SQLITE}[route.source.engine]
    if route.source.engine == route.target.engine == "sqlite":  # where 5 and 5.0000 are two texts
        types = {name: make for name, make in types.items() if not name.startswith(("NUMERIC", "DECIMAL"))}
    tables, rng = {"t": types}, random.Random(1)
    create(route.source, tables)
    for ids in (range(120), range(40)):
        replace(route.source, tables, rng, ids)
        assert route.sync().counts() == ((120, 0, 0, 0) if len(ids) == 120 else (0, 40, 0, 0))
        route.check()
    syncline("verify", route.source.address, route.topics.address)
    syncline("verify", route.topics.address, route.target.address)


@pytest.mark.routes(source="postgres", target="postgres")
def test_values_at_the_ends_of_their_types(route):
    route.step(
        "CREATE TABLE t (id integer PRIMARY KEY, d date, a timestamp, z timestamptz, f real, n numeric,"
        " m numeric(38,2));"
        "INSERT INTO t VALUES (1, 'infinity', 'infinity', 'infinity', 'NaN', 1e200, -1.28),"
        " (2, '-infinity', '-infinity', '-infinity', '-Infinity', -1e-200, 1.28),"
        " (3, '4713-01-01 BC', '0001-01-01 BC', '0044-03-15 12:00:00.5+00 BC', '-0', 0.00, -1.29),"
        " (4, '5874897-12-31', '294246-12-31', '12345-01-01+00', 1e-45, -256, 0)"
    )
    route.source.run("INSERT INTO t (id, a, n) VALUES (5, '294276-01-01', 0), (6, NULL, 'NaN')")
    assert route.send(status=3).counts() == (0, 0, 0, 2)
    assert len(syncline("rejects", route.topics.address, "--json").json["rejects"]) == 2
    route.source.run("DELETE FROM t WHERE id > 4")
    assert route.send().counts() == (0, 0, 0, 0)


@pytest.mark.routes(source="postgres", target="sqlite")
def test_messages_are_in_debeziums_envelope(route):
    route.source.run(
        "CREATE TABLE t (id integer PRIMARY KEY, m numeric(6,2), d date); INSERT INTO t VALUES (1, -1.29, '1970-01-03')"
    )
    route.send()
    for statement in ("UPDATE t SET m = 1.28", "DELETE FROM t", "INSERT INTO t VALUES (1)"):
        route.source.run(statement)
        route.send()
    first, second = {"id": 1, "m": "/38=", "d": 2}, {"id": 1, "m": "AIA=", "d": 2}
    assert [(key, value and (value["op"], value["before"], value["after"])) for key, value in payloads(route)] == [
        ({"id": 1}, change)
        for change in [
            ("r", None, first),
            ("u", first, second),
            ("d", second, None),
            None,
            ("c", None, {"id": 1, "m": None, "d": None}),
        ]
    ]
    message = route.topics.read("t")[0][1]
    assert (message["payload"]["source"]["table"], message["payload"]["ts_ms"] > 10**12) == ("t", True)
    assert [field.get("name") for field in message["schema"]["fields"][1]["fields"]] == [
        None,
        "org.apache.kafka.connect.data.Decimal",
        "io.debezium.time.Date",
    ]


@pytest.mark.routes(source="sqlite", target="sqlite")
def test_the_cache_may_be_lost_or_old(route, tmp_path):
    route.step(SIMPLE)
    shutil.copytree(tmp_path / "cache", tmp_path / "old")
    route.step("UPDATE t SET v = 'z' WHERE id = 1")
    shutil.rmtree(tmp_path / "cache")
    assert route.step("UPDATE t SET v = 'y' WHERE id = 2") == (0, 1, 0, 0)
    shutil.copytree(tmp_path / "old", tmp_path / "cache", dirs_exist_ok=True)
    assert route.step("UPDATE t SET v = 'a' WHERE id = 1") == (0, 1, 0, 0)
    assert len(payloads(route)) == 6
    assert [path.stat().st_mode & 0o077 for path in (tmp_path / "cache/syncline", *tmp_path.glob("cache/*/*.db"))] == [
        0,
        0,
    ]


@pytest.mark.routes(source="postgres", target="postgres")
def test_changed_definitions(route):
    route.step(
        "CREATE TABLE t (id integer PRIMARY KEY, n smallint, v text); INSERT INTO t VALUES (1, 1, '7'), (2, 2, '8')"
    )
    assert route.step("ALTER TABLE t ALTER id TYPE bigint, ALTER n TYPE bigint; INSERT INTO t VALUES (1e10, 1e10)") == (
        1,
        0,
        0,
        0,
    )
    assert len(payloads(route)) == 3
    route.step("ALTER TABLE t ALTER n TYPE numeric(30,0); UPDATE t SET n = 1e25 WHERE id = 1")
    route.step("ALTER TABLE t ALTER v TYPE integer USING v::integer + 1; DELETE FROM t WHERE id = 2")
    route.step("ALTER TABLE t RENAME v TO w")
    route.send("--mask", "w=null")
    route.receive()
    assert route.live("w") == [(None,), (None,)]
    syncline("verify", route.source.address, route.topics.address)
    route.source.run("ALTER TABLE t DROP n; INSERT INTO t VALUES (5, 5)")
    route.send("--mask", "")
    route.receive()
    assert route.target.count("t", "n IS NOT NULL AND w IS NOT NULL") == 1
    route.source.run("ALTER TABLE t ALTER id TYPE text")
    assert "keys of its messages would change" in route.send(status=1).err


@pytest.mark.routes(source="postgres", target="postgres")
def test_schemas_odd_names_status_and_detach(route):
    route.source.run(
        SIMPLE + 'CREATE SCHEMA s; CREATE TABLE s."é.x" (id integer PRIMARY KEY); INSERT INTO s."é.x" VALUES (1)'
    )
    assert route.send("--dry-run").counts() == (4, 0, 0, 0) and route.topics.read("t") == []
    assert [table["name"] for table in route.sync().json["tables"]] == ["t", "s.__x"]
    assert "--deletes hard" in route.send("--deletes", "soft", status=2).err
    assert len(syncline("status", route.topics.address, "--json").json["tables"]) == 2
    assert [len(table["columns"]) for table in syncline("inspect", route.topics.address, "--json").json["tables"]] == [
        2,
        1,
    ]
    syncline("detach", route.source.address, route.topics.address)
    assert "--adopt" in route.send(status=2).err
    assert route.send("--adopt").counts() == (0, 0, 0, 0)


@pytest.mark.routes(source="sqlite", target="sqlite")
def test_what_others_wrote_and_what_is_too_large(route):
    route.topics.send("t", [({"id": 9}, {"theirs": 1})])
    route.source.run(
        SIMPLE + "CREATE TABLE u (id integer PRIMARY KEY, v text); INSERT INTO u VALUES (7, hex(zeroblob(5e6)))"
    )
    result = route.send(status=None)
    assert "did not put there" in result.err and 'row {"id":7} needs a message of more than 8 MB' in result.err
    assert len(route.topics.read("t")) == 1


def test_wrong_addresses(database):
    source = database("sqlite")
    source.run(SIMPLE)
    for rest, status, words in [
        ("", 2, "prefix"),
        ("/p?partitions=0", 2, "partitions"),
        ("/p?no.such=1", 2, "no.such"),
        ("/p?sasl.password=s3cret", 1, "refused"),
    ]:
        result = syncline("sync", source.address, f"kafka://127.0.0.1:{free_port()}{rest}", status=status)
        assert words in result.err and "s3cret" not in result.err


@pytest.mark.routes(source="sqlite", target="sqlite")
def test_a_message_just_under_the_limit(route):
    route.source.run("CREATE TABLE u (id integer PRIMARY KEY, v text); INSERT INTO u VALUES (7, hex(zeroblob(4.1e6)))")
    assert route.send().counts() == (1, 0, 0, 0)
