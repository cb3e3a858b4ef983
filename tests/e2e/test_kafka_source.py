"""Reading topics that others wrote."""

import pytest
from program import finish, syncline
from relayed import Relayed, change

from harness.servers import wait_until

PLAIN = {"id": "int32", "v": "string"}
UNCHANGED = "__debezium_unavailable_value"


@pytest.fixture
def inlet(topics, database):
    return Relayed(None, database("postgres"), topics=topics)


def logical(kind, name, **parameters):
    return {"type": kind, "name": name if "apache" in name else f"io.debezium.{name}", "parameters": parameters}


def test_each_encoding(inlet):
    cases = [
        (logical("bytes", "org.apache.kafka.connect.data.Decimal", scale="3"), "/w==", "-0.001"),
        (logical("bytes", "org.apache.kafka.connect.data.Decimal", scale="-2"), "AQ==", "100"),
        (
            logical("struct", "data.VariableScaleDecimal"),
            {"scale": 1, "value": "AQAAAAAAAAAA"},
            "1844674407370955161.6",
        ),
        (logical("int32", "org.apache.kafka.connect.data.Date"), -1, "1969-12-31"),
        (logical("int32", "time.Time"), 1001, "00:00:01.001"),
        (logical("int64", "time.Timestamp"), -1, "1969-12-31 23:59:59.999"),
        (logical("int64", "time.NanoTimestamp"), -1, "1969-12-31 23:59:59.999999999"),
        (logical("int64", "time.NanoTime"), 61_000_000_007, "00:01:01.000000007"),
        (logical("string", "time.ZonedTimestamp"), "2020-01-01T01:00:00+01:00", "2020-01-01 00:00:00+00"),
        (logical("string", "time.IsoDate"), "2020-02-29Z", "2020-02-29"),
        (logical("bytes", "data.Bits", length="10"), "AQE=", "0100000001"),
        ({"type": "array", "items": logical("int32", "time.Date")}, [0, None], '["1970-01-01",null]'),
        ({"type": "map", "keys": {"type": "string"}, "values": {"type": "double"}}, {"a": 1.5}, '{"a":1.5}'),
        ("float", 0.1, "0.1"),
    ]
    fields = {"id": "int32"} | {f"c{i}": case[0] for i, case in enumerate(cases)}
    inlet.topics.send("public.t", [change("c", {"id": 1} | {f"c{i}": case[1] for i, case in enumerate(cases)}, fields)])
    inlet.receive("--deletes", "hard")
    assert inlet.target.query("SELECT * FROM t") == [("1", *(case[2] for case in cases))]


def test_without_schemas_the_targets_types_tell(inlet):
    inlet.target.run(
        "CREATE TABLE t (id int PRIMARY KEY, d date, a timestamp(3), b timestamp, m numeric(9,2), y bytea)"
    )
    row = {"id": 1, "d": 1, "a": 1, "b": 1, "m": "/38=", "y": "AAE="}
    inlet.topics.send("t", [change("c", row), change("c", {"id": 2, "m": "1234"})])
    inlet.topics.send("u", [change("c", row)])
    assert inlet.receive("--deletes", "hard", status=3).counts() == (2, 0, 0, 1)
    moment = "1970-01-01 00:00:00.00"
    assert inlet.target.query("SELECT * FROM t") == [
        ("1", "1970-01-02", moment + "1", moment + "0001", "-1.29", "\\x0001")
    ]
    assert inlet.target.query("SELECT d, m FROM u") == [("1", "/38=")]
    assert "decimals=" in inlet.rejects()[0]["cause"]


@pytest.mark.parametrize("fields", [None, {**PLAIN, "n": "int32"}])
def test_unchanged_values_keep_what_they_were(inlet, fields):
    def update(id, n):
        return change("u", {"id": id, "v": UNCHANGED, "n": n}, fields)

    inlet.topics.send("t", [change("c", {"id": 1, "v": "long", "n": 0}, fields), update(1, 1), update(1, 2)])
    inlet.receive()
    inlet.topics.send("t", [update(1, 3), update(2, 1)])
    assert inlet.receive(status=3).counts() == (0, 1, 0, 1)
    assert inlet.live("id, v, n") == [("1", "long", "3")]
    inlet.topics.send("t", [change("d", {"id": 2}, fields)])
    inlet.receive()
    syncline("verify", inlet.topics.address, inlet.target.address)


def test_a_message_that_cannot_be_read_is_a_reject(inlet):
    bad = [
        b"{",
        b"\0\0\0\0\1\xff",
        {"id": 5},
        {"op": "t"},
        change("c", {"id": "x"}, PLAIN)[1],
        b'{"op":"c","after":[]}',
    ]
    good = [change("c", {"id": id, "v": "a"}, PLAIN) for id in (1, 2)]
    inlet.topics.send("t", [good[0], *((None, value) for value in bad), good[1], (good[0][0], None)])
    inlet.topics.send("transaction", [({"id": "1"}, {"status": "BEGIN"})])
    assert inlet.receive(status=3).counts() == (1, 0, 0, 6)
    causes = sorted(reject["cause"] for reject in inlet.rejects())
    assert "partition 0, offset 1" in causes[0] and "Avro" in causes[1] and "truncated" in causes[3]
    assert inlet.live("id") == [("2",)]


def test_a_table_without_a_key_needs_one_to_change(inlet):
    def keyless(op, row, before=None):
        return None, change(op, row, PLAIN, before=before)[1]

    one, two = {"id": 1, "v": "a"}, {"id": 2, "v": "a"}
    for table in "tu":
        inlet.topics.send(table, [keyless("c", one), keyless("u", two, one), keyless("c", one), keyless("d", one, one)])
    assert inlet.receive("--key", "t.id", status=3).counts("u") == (2, 0, 0, 2)
    assert inlet.live("id") == [("2",)]


def test_types_only_grow_and_options_are_checked_first(inlet):
    inlet.topics.send("t", [change("c", {"id": 1, "n": 2**40}, {"id": "int32", "n": "int64"})])
    assert "no chosen table has the column m" in inlet.receive("--mask", "m=null", status=2).err
    inlet.receive()
    inlet.topics.send("t", [change("c", {"id": 2, "n": 1}, {"id": "int32", "n": "int16"})], partition=1)
    inlet.receive()
    inlet.topics.send("t", [change("c", {"id": 3, "n": 0.5}, {"id": "int32", "n": "double"})])
    inlet.receive()
    assert inlet.live("n") == [("0.5",), ("1",), (str(2**40),)]


@pytest.mark.parametrize("point", ["before-positions", "before-commit", "after-commit"])
def test_offsets_commit_with_the_rows(inlet, point):
    for count in (1, 2):
        inlet.topics.send("t", [(None, change("c", {"id": count, "v": "a"}, PLAIN)[1])])
        finish(inlet.start_receiving(env={"SYNCLINE_CRASH_AT": point}), -9)
        inlet.receive()
        assert inlet.target.count("t") == count


def test_two_followers_share_the_partitions_and_see_new_topics(inlet):
    def send(table, ids):
        for id in ids:
            inlet.topics.send(table, [change("c", {"id": id, "v": "a"}, PLAIN)], partition=id % 4 * spread)
        wait_until(lambda: table in inlet.target.tables() and inlet.target.count(table) == ids[-1] + 1, "the rows")

    spread = int(not hasattr(inlet.topics.server, "admin"))  # a real broker gives a new topic one partition
    inlet.topics.address += "?session.timeout.ms=6000"
    followers = [inlet.start_receiving("--follow") for _ in range(2)]
    send("t", range(8))
    send("u", range(8))
    followers[0].terminate()
    first = finish(followers[0])
    send("t", range(8, 12))
    followers[1].terminate()
    assert first.counts()[0] + finish(followers[1]).counts()[0] == 20


def test_a_message_under_another_key_is_a_reject(inlet):
    inlet.topics.send("t", [*(change("c", {"id": id, "v": "a"}) for id in (1, 2)), ({"v": "a"}, None)])
    assert inlet.receive(status=3).counts() == (2, 0, 0, 1)
    inlet.topics.send("t", [({"uid": 3}, change("c", {"id": 3, "uid": 3})[1])])
    assert inlet.receive(status=3).counts() == (0, 0, 0, 2)
    assert inlet.live("id") == [("1",), ("2",)]
