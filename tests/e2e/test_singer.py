"""singer: with taps of our own, the conformance tests that a tap can take, and two published taps."""

import json
import os
import sys
from pathlib import Path

import pytest
import test_conformance
from program import Route, syncline

from harness.databases import Mysql
from harness.servers import MysqlServer

pytestmark = [pytest.mark.modes("scan"), pytest.mark.routes(source="sqlite")]
TAPS = f"singer:{sys.executable} {Path(__file__).with_name('taps.py')}"
SHARED = """tables_larger_than_memory soft_deletes_keep_values_and_rows_come_back
hard_deletes_add_no_column_and_are_remembered ignored_deletes_keep_rows a_new_column_is_added_and_filled
an_empty_table_is_used_as_it_is a_table_that_was_emptied_or_dropped_in_the_target_is_copied_again
rejects_are_tried_again_and_cleared"""
globals().update({f"test_{name}": getattr(test_conformance, f"test_{name}") for name in SHARED.split()})


@pytest.fixture
def route(route):
    route.source.address = f"{TAPS} sqlite {route.source.path}"
    return route


class Tap:
    def __init__(self, folder, target):
        self.folder, self.target, self.catalog = folder, target, None
        self.address = f"{TAPS} play {folder}/script.json"

    def sync(self, lines, *arguments, errors="", exits=0, **options):
        script = {"catalog": self.catalog, "lines": lines, "errors": errors, "status": exits}
        (self.folder / "script.json").write_text(json.dumps(script))
        return Route(self, self.target).sync(*arguments, **options)

    def given(self, name):
        return json.loads((self.folder / "given.json").read_text()).get(name)

    def ids(self, table="t"):
        return [int(id) for id, in Route(self, self.target).live("id", table)]


@pytest.fixture
def tap(tmp_path, database):
    return Tap(tmp_path, database("postgres"))


def schema(stream="t", key=("id",), **properties):
    properties = {"id": {"type": "integer"}, **properties}
    return {"type": "SCHEMA", "stream": stream, "schema": {"properties": properties}, "key_properties": key}


def records(*ids, stream="t", **more):
    return [{"type": "RECORD", "stream": stream, "record": {"id": id}, **more} for id in ids]


def state(value):
    return {"type": "STATE", "value": value}


def activate(version):
    return {"type": "ACTIVATE_VERSION", "stream": "t", "version": version}


def test_types_come_from_the_schema_and_numbers_stay_exact(tap):
    moment = {"anyOf": [{"type": "string", "format": "date-time"}, {"type": "null"}]}
    head = schema(
        n={"type": "number"}, big={"type": "integer"}, at=moment, code={"type": "string"}, o={"type": "object"}
    )
    record = '{"id":1,"n":0.1234567890123456789012,"big":123456789012345678901234,"at":"2024-01-01T01:00:00+01:00",'
    tap.sync(
        [head, '{"type":"RECORD","stream":"t","record":' + record + '"code":"2024-01-01","o":{"x":1.10},"new":true}}']
    )
    assert tap.target.query("SELECT n, big, at, o, new FROM t") == [
        ("0.1234567890123456789012", "123456789012345678901234", "2024-01-01 00:00:00+00", '{"x":1.10}', "t")
    ]
    assert tap.target.columns("t")["code"] == "text"


def test_state_commits_with_the_records_before_it(tap):
    tap.sync([schema(key=[]), *records(1), '{"type":"STATE","value":{"at":1.000000000000000000001}}'])
    assert tap.given("state") is None
    failed = tap.sync(
        [schema(key=[]), *records(2), state({"at": 2}), *records(3)], errors="a\nout of quota", exits=7, status=1
    )
    assert tap.given("state") == '{"at":1.000000000000000000001}'
    assert "status 7" in failed.err and "out of quota" in failed.err
    for point, status in [("before-commit", -9), ("none", 0)]:
        tap.sync([schema(key=[]), *records(3), state({"at": 3})], env={"SYNCLINE_CRASH_AT": point}, status=status)
        assert json.loads(tap.given("state")) == {"at": 2}
    assert tap.target.query("SELECT id FROM t ORDER BY 1") == [("1",), ("2",), ("3",)]
    tap.target.run("DELETE FROM t")
    tap.sync([schema(key=[]), *records(1)])
    assert tap.given("state") is None


def test_only_a_version_or_a_mark_deletes(tap):
    tap.sync([schema(), *records(1, 2, 3, version=1), activate(1)])
    assert tap.sync([schema(), activate(1), *records(4, version=1)]).counts() == (1, 0, 0, 0)
    for exits, lines in [
        (1, [*records(1, version=2), activate(2), state(1)]),
        (1, [activate(2)]),
        (0, records(1, version=2)),
    ]:
        tap.sync([schema(), *lines], exits=exits, status=exits)
        assert tap.ids() == [1, 2, 3, 4]
    other = [schema("u", key=[]), *records(9, stream="u")]
    assert tap.sync([schema(), *other, *records(1, 2, version=3), activate(3)], "--mask", "u.id=null").counts() == (
        1,
        0,
        2,
        0,
    )
    gone = {"type": "RECORD", "stream": "t", "record": {"id": 2, "_sdc_deleted_at": "2024-01-01T00:00:00Z"}}
    tap.sync([schema(), gone])
    assert tap.ids() == [1] and "_sdc_deleted_at" not in tap.target.columns("t")


def test_discovery_selects_streams_and_their_replication(tap):
    def entry(name, **metadata):
        return {**schema(name, key=[], at={"type": "string"}), "metadata": [{"breadcrumb": [], "metadata": metadata}]}

    tap.catalog = {"streams": [entry("t", **{"table-key-properties": ["id"]}), entry("u"), entry("left_out")]}
    tap.sync([*records(1), *records(1, 1, stream="u"), *records(1, stream="left_out")], "--exclude", "left_out")
    assert tap.sync([*records(2), *records(1, 2, stream="u")]).counts() == (2, 0, 1, 0)
    assert tap.ids() == [1, 2] and "left_out" not in tap.target.tables()
    tap.sync([], "--table", "t", "--cursor", "at")
    chosen = [stream["metadata"][0]["metadata"] for stream in json.loads(tap.given("catalog"))["streams"]]
    assert [each["selected"] for each in chosen] == [True, False, False]
    assert (chosen[0]["replication-method"], chosen[0]["replication-key"]) == ("INCREMENTAL", "at")
    assert len(syncline("inspect", tap.address, "--json").json["tables"]) == 3


def test_the_config_is_private(tap):
    options = ["--payload", '{"n": 1, "password": "hunter22"}', "--param", "site=x", "--secret", "API_KEY"]
    failed = tap.sync([], *options, env={"API_KEY": "s3cret!!"}, errors="s3cret!! hunter22 refused", exits=1, status=1)
    assert json.loads(tap.given("config")) == {"n": 1, "password": "hunter22", "site": "x", "api_key": "s3cret!!"}
    assert tap.given("modes") == [0, 0] and not os.path.exists(tap.given("folder"))
    assert "refused" in failed.err and not {"s3cret!!", "hunter22"} & set((failed.err + failed.out).split())


@pytest.mark.parametrize(
    "line", ["Traceback", '{"type":"RECORD","stream":"t","record":{"id":', {"type": "BATCH"}, *records(2, type="ROW")]
)
def test_a_line_that_is_no_message_fails_the_run(tap, line):
    assert "no message" in tap.sync([schema(), *records(1), line, state(1)], status=1).err
    assert "t" not in tap.target.tables()


def test_a_changed_key_loses_no_row(tap):
    tap.sync([schema(), *records(1, 2), state(1)])
    wider = [schema(key=["id", "site"], site={"type": "string"}), {**records(1)[0], "record": {"id": 3, "site": "x"}}]
    assert "--reload" in tap.sync([*wider, state(2)], status=1).err
    assert "changes the key" in tap.sync([schema(), *records(4), *wider], status=1).err
    assert tap.ids() == [1, 2]
    tap.sync(wider, "--reload")
    assert tap.ids() == [3]


def test_a_version_that_spans_two_runs_keeps_its_rows(tap):
    tap.sync([schema(), *records(1, 2, 3, version=1), activate(1)])
    tap.sync([schema(), *records(1, 2, version=2), state(2)])
    tap.sync([schema(), *records(3, version=2), activate(2)])
    assert tap.ids() == [1, 2, 3]


@pytest.mark.parametrize(
    "bookmarks, ids",
    [({"since": 5}, [1, 2, 2]), ({"t": {"at": 5}}, [1, 2, 2]), ({"t": {"partitions": [{"context": {"p": 1}}]}}, [2])],
)
def test_a_stream_without_a_key_is_whole_unless_a_bookmark_may_be_its_own(tap, bookmarks, ids):
    tap.catalog = {"streams": [schema(key=[])]}
    for sent in ((1, 2), (2,)):
        tap.sync([*records(*sent), state({"bookmarks": bookmarks})])
    assert sorted(int(id) for id, in tap.target.query("SELECT id FROM t")) == ids


def test_rejects_without_a_key_add_up(tap):
    for rejects in (1, 2):
        tap.sync([schema(), *records(1, None), state(rejects)], status=3)
        assert tap.target.count("_syncline_rejects") == rejects


@pytest.mark.parametrize("flag", ['--config "{}"', "--config={}", "-c {}"])
def test_a_secret_in_the_taps_own_config_is_hidden(tap, flag):
    (tap.folder / "own.json").write_text('{"password": "hunter22"}')
    command = "singer:f() { echo first; echo hunter22; exit 1; } >&2; f " + flag.format(tap.folder / "own.json")
    failed = syncline("sync", command.replace("echo hunter22", f"cat {tap.folder}/own.*"), tap.target.address, status=1)
    assert "    first\n" in failed.err and "password" in failed.err and "hunter22" not in failed.err


def published(peers, name):
    return f"singer:PYTHONPATH={peers}/{name} {sys.executable} {peers}/{name}/bin/{name}"


def test_published_tap_postgres(database, peers):
    source = database("postgres")
    route = Route(source, database("postgres"))
    source.run(
        "CREATE TABLE t (id integer PRIMARY KEY, m numeric, at timestamptz);"
        "INSERT INTO t SELECT n, n / 3.0, timestamptz '2024-01-01' + n * interval '1 day' FROM generate_series(1, 50) n"
    )
    config = {
        "sqlalchemy_url": source.address.replace("postgres://postgres", "postgresql://postgres:none"),
        "filter_schemas": ["public"],
    }
    options = ["--payload", json.dumps(config), "--table", "public-t", "--target-table", "t", "--cursor", "at"]
    source.address = published(peers, "tap-postgres")
    assert route.step("SELECT 1", *options) == (50, 0, 0, 0)
    # The first change leaves the cursor alone, so only a full read would see it.
    source.run("UPDATE t SET m = 0 WHERE id = 1; UPDATE t SET m = 1e-30, at = now() WHERE id = 2")
    assert route.sync(*options).counts() == (0, 1, 0, 0)
    assert route.sync(*options, "--reload").counts() == (0, 1, 0, 0)
    route.check()


def test_published_tap_mysql(database, own_server, peers):
    source = Mysql(own_server(MysqlServer))  # the tap needs the usual defaults
    route = Route(source, database("sqlite"))
    source.run(
        "CREATE TABLE t (id integer PRIMARY KEY, n integer, v text); INSERT INTO t VALUES (1, 1, 'é'), (2, 2, '')"
    )
    config = {
        "host": "127.0.0.1",
        "port": source.server.port,
        "user": "root",
        "password": "",
        "filter_dbs": source.name,
    }
    options = ["--payload", json.dumps(config), "--table", "t", "--cursor", "n"]
    source.address = published(peers, "tap-mysql")
    assert route.step("SELECT 1", *options) == (2, 0, 0, 0)
    source.run("UPDATE t SET v = 'unseen' WHERE id = 1; INSERT INTO t VALUES (3, 3, NULL)")
    assert route.sync(*options).counts() == (1, 0, 0, 0)
    assert route.sync(*options, "--reload").counts() == (0, 1, 0, 0)
    route.check()


def test_a_state_serves_only_its_own_config(tap, monkeypatch):
    lines, secret = [schema(), *records(1), state({"at": 1})], ["--secret", "API_KEY"]
    for key in ("the first key", "the second key"):
        monkeypatch.setenv("API_KEY", key)
        tap.sync(lines, "--param", "site=eu", *secret)
    assert "--reload" in tap.sync(lines, "--param", "site=us", *secret, status=2).err
    tap.sync(lines, "--param", "site=us", *secret, "--reload")
    assert not tap.given("state")
    assert "holds a secret" in tap.sync([state({"url": f"?key={key}"})], "--param", "site=us", *secret, status=2).err


def test_a_new_mask_needs_the_old_rows_again(tap):
    lines = [schema(a={"type": "string"}), {"type": "RECORD", "stream": "t", "record": {"id": 1, "a": "x"}}, state(1)]
    tap.sync(lines)
    assert "--reload" in tap.sync([lines[0], *records(2), state(2)], "--mask", "a=constant:y", status=2).err
    assert tap.target.query("SELECT a FROM t") == [("x",)]
    tap.sync(lines, "--mask", "a=constant:y", "--reload")
    assert tap.target.query("SELECT a FROM t") == [("y",)]
