"""Files as targets, and the way back from them."""

import csv
import gzip
import io
import json
import random
import signal

import pytest
from judge import assert_equal
from outside import FORMATS, needs_parquet
from test_types import create, replace, tables_for

ITEMS = "CREATE TABLE t (id integer PRIMARY KEY, s text); INSERT INTO t VALUES (1, 'a'), (2, 'b');"
on_postgres = pytest.mark.parametrize("desk", ["postgres"], indirect=True)
TEXTS = ["", "007", "12", "1,234", "'1,234", "=1+1", "'=1", "+x", "-", "@a", "\t=a", "'", '"', "a\r\nb", " a ", "NULL"]
TEXTS += ["true", "03/04/2025", "Apr 3, 2025", "2025-01-02T03:04:05Z", "\\x00", "12:00:00", "NaN", "s", "sep=;", "😀"]


@pytest.mark.parametrize("ending", FORMATS)
@pytest.mark.parametrize("desk", ["postgres", "mysql", "sqlite"], indirect=True)
def test_every_type_comes_back_as_from_the_database(desk, database, ending):
    """Into the tables that a direct copy gets."""
    tables = tables_for(desk.db)
    create(desk.db, tables)
    replace(desk.db, tables, random.Random(5), range(100))
    desk.export(f"out/*.{ending}")
    again = database("sqlite" if desk.db.engine == "postgres" else "postgres")
    desk.export(again.address, "--deletes", "hard")
    again.run("".join(f"DELETE FROM {name};" for name in tables))
    desk.export(again.address, command="detach")
    desk.run("sync", "out", again.address, "--deletes", "hard")
    for name in tables:
        assert_equal(desk.db, again, name)


@pytest.mark.parametrize("ending", FORMATS)
@on_postgres
def test_common_types_are_found_again(desk, database, ending):
    desk.db.run(
        "CREATE TABLE t (i bigint, d numeric(22,2), f float8, b boolean, s text, y bytea, day date, at timestamp, z"
        " timestamptz, tm time, u uuid); INSERT INTO t VALUES (-9007199254740993, -1.50, 1e-300, true, '01', '\\x00ff',"
        " '0044-03-15 BC', 'infinity', '2025-01-02 03:04:05.000001+05', '24:00', gen_random_uuid()), (1, 0, 'NaN',"
        " false, '', '', '2025-01-01', '2025-01-01', '-infinity', '00:00:00.5', NULL); INSERT INTO t (i) VALUES (NULL)"
    )
    desk.export(f"t.{ending}")
    back = database("postgres")
    desk.run("sync", f"t.{ending}", back.address)
    assert back.columns("t") == desk.db.columns("t")
    assert_equal(desk.db, back)


@pytest.mark.parametrize("ending", FORMATS[:3])
def test_text_reads_back_exactly(desk, database, ending):
    """Each value alone in its table, where nothing else shows that it is text; and as a heading."""
    for number, text in enumerate(TEXTS):
        desk.db.run(
            f"CREATE TABLE t{number} (s text); CREATE TABLE h{number} ({desk.db.quote(text or 'x')} text, n int)"
        )
        desk.db.insert(f"t{number}", [[text], [None]])
        desk.db.insert(f"h{number}", [[text, 1]])
    desk.export("out/", "--format", ending)
    back = database("sqlite")
    desk.run("sync", "out/", back.address)
    assert_equal(desk.db, back)


def test_csv_is_safe_in_a_spreadsheet(desk):
    desk.db.run('CREATE TABLE t ("=h" text, n integer)')
    desk.db.insert("t", [[text, -1] for text in TEXTS])
    desk.export("t.csv")
    rows = list(csv.reader(io.StringIO(desk.text("t.csv"), newline="")))
    assert not [text for text, _ in rows if text.startswith(tuple("=+-@\t\r"))] and {n for _, n in rows} == {"n", "-1"}
    assert ["1,234", "-1"] in rows and ["a\r\nb", "-1"] in rows


@on_postgres
def test_h04_through_json_lines(desk, database):
    desk.db.run(
        "CREATE TABLE t (id bigint PRIMARY KEY, j jsonb); INSERT INTO t VALUES (9007199254740992, 'null'),"
        """ (9007199254740993, '{"k":9007199254740995}'), (1, NULL), (2, '"12"')"""
    )
    desk.export("t.jsonl")
    rows = [{"id": 2**53, "j": None}, {"id": 2**53 + 1, "j": {"k": 2**53 + 3}}, {"id": 1}, {"id": 2, "j": "12"}]
    assert list(map(json.loads, desk.text("t.jsonl").splitlines())) == rows
    back = database("postgres")
    desk.run("sync", "t.jsonl", back.address)
    assert_equal(desk.db, back)


@needs_parquet
@on_postgres
def test_h02_unbounded_numbers_in_parquet(desk, database):
    desk.db.run("CREATE TABLE t (n numeric); INSERT INTO t VALUES (0.00000042), (1 / 7.0), (1e45), ('NaN')")
    desk.db.run("CREATE TABLE u (n numeric(5,2)); INSERT INTO u VALUES ('NaN')")
    assert "--type 'n=decimal'" in desk.export("out/*.parquet", status=1).err
    desk.export("out/*.parquet", "--table", "u", "--type", "n=decimal")
    back = database("postgres")
    desk.run("sync", "out", back.address)
    assert_equal(desk.db, back)
    assert back.columns("t") == {"n": "numeric"}


def test_later_runs_count_changes_and_verify(desk):
    desk.db.run(ITEMS)
    assert desk.export("t.csv", "--dry-run").counts() == (2, 0, 0, 0) and not list(desk.folder.glob("*[.]*c*"))
    assert desk.export("t.csv", "--mask", "s=constant:x").counts() == (2, 0, 0, 0)
    before = (desk.folder / "t.csv").stat()
    assert desk.export("t.csv").counts() == (0, 0, 0, 0) and (desk.folder / "t.csv").stat().st_ino == before.st_ino
    desk.db.run("DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (3, 'c')")
    found = desk.export("t.csv", command="verify", status=4).table()
    assert (found["missing"], found["extra"]) == (1, 1)
    assert desk.export("t.csv").counts() == (1, 0, 1, 0) and desk.text("t.csv") == 'id,s\n2,"x"\n3,"x"\n'
    desk.export("t.csv", command="verify")
    assert desk.run("status", "t.csv", "--json").table()["position"]["rows"] == 2
    desk.export("t.csv", command="detach")
    assert not (desk.folder / ".syncline").exists()


def test_no_file_of_another_is_replaced(desk, database):
    desk.db.run(ITEMS)
    desk.put("t.csv", "mine")
    assert "did not write it" in desk.export("t.csv", status=2).err and desk.text("t.csv") == "mine"
    desk.export("t.csv", "--adopt")
    edited = desk.put("t.csv", desk.text("t.csv").replace("a", "A")).read_text()
    assert "has been changed" in desk.export("t.csv", status=2).err and desk.text("t.csv") == edited
    desk.export("t.csv", command="verify", status=4)
    desk.export("t.csv", "--repair", command="verify")
    other = database("sqlite")
    other.run(ITEMS)
    assert "another source" in desk.run("sync", other.address, "t.csv", status=2).err


@pytest.mark.parametrize("point", ["draft-written", "before-replace", "after-replace", "before-commit", "delivered"])
def test_output_appears_whole_or_not_at_all(desk, point):
    desk.db.run(ITEMS)
    desk.export("t.csv")
    old = desk.text("t.csv")
    desk.db.run("UPDATE t SET s = 'new'")
    desk.export("t.csv", env={"SYNCLINE_CRASH_AT": point}, status=-signal.SIGKILL)
    assert desk.text("t.csv") in (old, 'id,s\n1,"new"\n2,"new"\n')
    desk.db.run("UPDATE t SET s = iif(id = 1, 'a', 'b')")
    desk.export("t.csv")
    assert desk.text("t.csv") == old


def test_the_guard_keeps_a_file(desk):
    desk.db.run(f"CREATE TABLE t AS SELECT n FROM {desk.db.series(3000)}")
    desk.export("t.jsonl")
    desk.db.run("DELETE FROM t")
    desk.export("t.jsonl", status=5)
    assert len(desk.text("t.jsonl").splitlines()) == 3000


def test_packing_streams_and_names(desk, database):
    desk.db.run(ITEMS)
    assert desk.run("sync", desk.db.address, "-", "--format", "jsonl").out == '{"id":1,"s":"a"}\n{"id":2,"s":"b"}\n'
    desk.export("t.csv.gz")
    assert gzip.decompress((desk.folder / "t.csv.gz").read_bytes()) == b'id,s\n1,"a"\n2,"b"\n'
    desk.run("sync", "t.csv.gz", "t.jsonl.zst")
    assert (desk.folder / "t.jsonl.zst").read_bytes().startswith(b"\x28\xb5\x2f\xfd")
    assert desk.run("sync", "t.jsonl.zst", "-").out == 'id,s\n1,"a"\n2,"b"\n'
    desk.db.run('CREATE TABLE "../a/b" (id integer)')
    assert "holds one table" in desk.export("u.csv", status=2).err
    desk.export("deep/out/")
    assert len(list(desk.folder.glob("deep/out/*.csv"))) == 2 and not list(desk.folder.glob("deep/a*"))


def test_text_that_is_not_utf8_is_a_reject(desk):
    desk.db.run(ITEMS + "UPDATE t SET s = CAST(x'ff' AS text) WHERE id = 1")
    assert desk.export("t.jsonl", status=3).counts() == (1, 0, 0, 1)
    assert "not UTF-8" in desk.run("rejects", "t.jsonl").out


def test_files_take_no_part_in_two_way_replication(desk):
    desk.db.run(ITEMS)
    assert "no database" in desk.run("subscriber", "add", desk.db.address, "b", "t.csv", status=2).err
    assert "needs a database" in desk.export("t.csv", command="cutover", status=2).err
