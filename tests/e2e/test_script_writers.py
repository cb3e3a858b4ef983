"""Scripts as targets, and --transform."""

import json
import random
import shutil
import signal

import pytest
from program import ROOT
from test_types import create, replace, tables_for

ITEMS = "CREATE TABLE t (id integer PRIMARY KEY, s text); INSERT INTO t VALUES (1, 'a'), (2, 'b');"
LOGGER = """
function openWriter(payload) { out = new BufferedWriter(new FileWriter(payload || "log", true)); }
function write(set) {
  for (var i = 0; i < set.size(); i++) out.println([set.table, set.get(i).getStatus(), ...set.get(i)].join(" "));
  out.flush();
  if (set.get(0).get("s") === "fail") throw new Error("refused");
}
function closeWriter() { out.write("closed"); out.newLine(); out.close(); }
"""


def send(desk, *arguments, **options):
    desk.put("w.js", LOGGER)
    desk.put("log", "")
    desk.export("script:w.js", *arguments, **options)
    return desk.text("log").splitlines()


def test_only_changes_are_written(desk):
    desk.db.run(ITEMS + "CREATE TABLE u (s text); INSERT INTO u VALUES ('x'), ('x')")
    assert send(desk, "--dry-run") == []
    assert send(desk) == ["t added 1 a", "t added 2 b", "u added x", "u added x", "closed"]
    assert send(desk) == []
    desk.db.run("UPDATE t SET s = 'c' WHERE id = 1; DELETE FROM t WHERE id = 2; DELETE FROM u WHERE rowid = 1")
    assert send(desk, command="verify", status=4) == []
    assert send(desk) == ["t modified 1 c", "t deleted 2 ", "u deleted x", "closed"]
    desk.export("script:w.js", "--payload", "other")
    assert desk.text("other") == "t added 1 c\nu added x\nclosed\n"


def test_a_failed_write_comes_again(desk):
    desk.db.run(ITEMS + "UPDATE t SET s = 'fail' WHERE id = 1")
    assert send(desk, status=1)[-1] == "closed"
    desk.db.run("UPDATE t SET s = 'a' WHERE id = 1")
    assert send(desk) == ["t added 1 a", "t added 2 b", "closed"]


@pytest.mark.parametrize("point", ["changes-sent", "delivered"])
def test_a_change_that_is_undone_after_a_kill_is_still_written(desk, point):
    desk.db.run(ITEMS)
    send(desk)
    desk.db.run("UPDATE t SET s = 'c' WHERE id = 1; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (3, 'd')")
    assert len(send(desk, env={"SYNCLINE_CRASH_AT": point}, status=-signal.SIGKILL)) >= 3
    desk.db.run("DROP TABLE t;" + ITEMS)
    assert send(desk) == ["t modified 1 a", "t modified 2 b", "t deleted 3 ", "closed"]
    assert send(desk) == []


@pytest.mark.parametrize("desk", ["postgres"], indirect=True)
def test_the_example_of_a_webhook(desk, api):
    desk.db.run(
        "CREATE TABLE t (id bigint PRIMARY KEY, d numeric, y bytea, at timestamp, j jsonb); INSERT INTO t VALUES"
        """ (9007199254740993, 0.10000000000000000001, 'ab', '2025-01-02 03:04:05.000001', '{"k": 9007199254740995}')"""
    )
    server = api(lambda request: (500, {}, "") if len(server.requests) == 1 else "")
    desk.export("script:" + shutil.copy(ROOT / "examples/scripts/webhook.js", desk.folder), "--payload", server.url)
    row = {"id": 2**53 + 1, "d": "0.10000000000000000001", "y": "YWI=", "at": "2025-01-02T03:04:05.000001"}
    assert json.loads(server.requests[1].body, parse_float=str) == {
        "table": "t",
        "changes": [{"status": "added", "row": {**row, "j": {"k": 2**53 + 3}}}],
    }


@pytest.mark.modes("scan", spread=True)
def test_every_type_passes_a_transform_unchanged(route, tmp_path):
    tables = tables_for(route.source)
    create(route.source, tables)
    replace(route.source, tables, random.Random(7), range(100))
    (tmp_path / "f.js").write_text("const transform = (row) => ({ ...row });")
    route.sync()
    assert route.sync("--transform", tmp_path / "f.js").counts() == (0, 0, 0, 0)
    route.check()


@pytest.mark.modes("scan", spread=True)
def test_a_transform_maps_and_drops(route, tmp_path):
    route.source.run("CREATE TABLE t (id integer PRIMARY KEY, s varchar(2), secret varchar(9), n varchar(5))")
    route.source.run("INSERT INTO t VALUES (1, 'a', 'x', '7'), (2, 'b', 'y', '8'), (3, 'c', 'z', '9')")
    (tmp_path / "f.js").write_text(
        """function transform({ secret, ...row }, table) {
      return row.s === "b" ? null : { ...row, s: row.s.repeat(3), n: Number(row.n), origin: table }; }"""
    )
    assert route.sync("--transform", "f.js", "--where", "id < 3", cwd=tmp_path).counts() == (1, 0, 0, 0)
    assert route.live("id, s, n + 1, origin") == [("1", "aaa", "8", "t")] and "secret" not in route.target.columns("t")
    route.command("verify")
    route.source.run("UPDATE t SET s = CASE id WHEN 1 THEN 'b' ELSE 'd' END")
    route.command("verify", status=4)
    assert route.sync().counts() == (1, 0, 1, 0)
    (tmp_path / "f.js").write_text("function transform(row) {\n row.s = 'forgot to return'; }")
    assert "must return the row" in route.sync(status=1).err and route.live("id") == [("2",)]


def test_a_transform_of_a_file_and_of_an_incremental_read(desk):
    desk.put("f.js", "const transform = (row) => (row.n < 0 ? null : { id: row.id, twice: row.n * 2 });")
    assert desk.read("id,n\n1,2\n2,-1\n3,4,5\n", "--transform", "f.js", "--key", "id", status=3).counts() == (
        1,
        0,
        0,
        1,
    )
    assert desk.rows() == [("1", "4")]
    script = "function* read() { state.x = 1; yield new RecordSet('u').add({ id: 1, n: Number(params.n) }); }"
    assert desk.script(script, "--transform", "f.js", "--key", "id", "--param", "n=1").counts() == (1, 0, 0, 0)
    assert desk.script(script, "--param", "n=-1").counts() == (0, 0, 1, 0)
