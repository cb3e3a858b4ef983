"""CSV, TSV and JSON Lines as sources."""

import gzip
import os
import signal
import subprocess

import pytest
from program import BINARY, finish, start, wait_for_pause

from harness.servers import wait_until

engines = pytest.mark.parametrize("desk", ["postgres", "mysql", "sqlite"], indirect=True)
on_postgres = pytest.mark.parametrize("desk", ["postgres"], indirect=True)

CLEAN = "id,name,price,sold,zip\n1,Müller,1234.50,2025-04-03,01067\n2,Ng,0.25,2025-12-31,10115\n"
TABLE = [("1", "Müller", "1234.50", "2025-04-03", "01067"), ("2", "Ng", "0.25", "2025-12-31", "10115")]
GERMAN = CLEAN.replace(",", ";").replace("1234.50", "1.234,50").replace("0.25", "0,25")


def dated(first, second):
    return CLEAN.replace("2025-04-03", first).replace("2025-12-31", second)


SAVED = {
    "mark": b"\xef\xbb\xbf" + CLEAN.encode(),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16-be": b"\xfe\xff" + CLEAN.encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no-last-break": CLEAN.rstrip(),
    "semicolons": GERMAN,
    "sep-line": "sep=;\n" + GERMAN,
    "bars": CLEAN.replace(",", "|"),
    "title": "Price list\n" + CLEAN,
    "padded-title": "Price list,,,,\nMade by: sales,2025,,,\n,,,,\n" + CLEAN,
    "empty-rows": "\n" + CLEAN.replace("\n", "\n\n,,,,\n"),
    "all-quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", ", "),
    "last-delimiter": CLEAN.replace("\n", ",\n"),
    "header-again": CLEAN.replace("\n2", "\nid,name,price,sold,zip\n2"),
    "thousands": CLEAN.replace("1234.50", '"1,234.50"'),
    "dots": dated("03.04.2025", "31.12.2025"),
    "day-first": dated("3/4/2025", "31/12/2025"),
    "month-first": dated("4/3/2025", "12/31/2025"),
    "year-first": dated("2025/04/03", "2025/12/31"),
    "month-names": dated("03-Apr-2025", '"December 31, 2025"'),
    "gzip": gzip.compress(CLEAN[:30].encode()) + gzip.compress(CLEAN[30:].encode()),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it(desk, way):
    desk.read(SAVED[way], "--key", "id")
    assert desk.rows() == TABLE
    assert desk.columns() == {"id": "integer", "name": "text", "price": "text", "sold": "date", "zip": "text"}


@engines
def test_only_changes_are_sent_again(desk):
    assert desk.read(CLEAN, "--key", "id").counts() == (2, 0, 0, 0) and desk.rows() == TABLE
    assert desk.load("t.csv").counts() == (0, 0, 0, 0)
    later = CLEAN.replace("1,Müller", "3,Müller").replace("Ng", "Wu")
    assert desk.read(later, "--dry-run").counts() == (1, 1, 1, 0) and desk.rows() == TABLE
    assert desk.load("t.csv", command="verify", status=4).table()["missing"] == 1
    assert desk.load("t.csv").counts() == (1, 1, 1, 0) and desk.db.count("t") == 3
    desk.load("t.csv", command="verify")
    desk.load("t.csv", command="detach")
    assert desk.db.tables() == ["t"]


@on_postgres
def test_types_are_inferred_without_loss(desk):
    cases = {
        "bigint": ("9007199254740993", "-1"),
        "numeric(22,2)": ("1.50", "-0.25"),
        "numeric(20,0)": ("18446744073709551616", "1"),
        "numeric": ("1.10", "1.1"),
        "double precision": ("1e-07", "0.5"),
        "boolean": ("TRUE", "false"),
        "timestamp without time zone": ("2025-01-02T03:04:05.678", "1/31/2025 3:04 PM"),
        "timestamp with time zone": ("2025-01-02T03:04:05Z", "2025-01-02 03:04:05 +0200"),
        "time without time zone": ("03:04:05", "23:59:59.5"),
        "uuid": ("123e4567-e89b-12d3-a456-426614174000", ""),
    }
    texts = [("+4930123", "1"), ("007", "1"), ("NaN", ""), ("12:30", "1:2"), ("2025-02-30", "2025-01-01")]
    texts += [("2025-01-02 03:04:05.123456789", ""), ("3/4/25", "4/5/25"), ("192.168.100.200", "10.100.200.250")]
    columns = [*cases.values(), *texts]
    lines = [[f"c{i}" for i in range(len(columns))], *zip(*columns)]
    desk.read("".join(",".join(line) + "\n" for line in lines))
    assert list(desk.columns().values()) == [*cases, *["text"] * len(texts)]
    assert {row[len(cases) :] for row in desk.rows()} == {tuple(text or None for text in row) for row in zip(*texts)}
    assert desk.db.count("t", "c0 = 9007199254740993 AND c3::text = '1.10' AND c7 = '2025-01-02 03:04:05+00'") == 1
    assert desk.db.count("t", "c6 = '2025-01-31 15:04' AND c7 = '2025-01-02 01:04:05+00'") == 1


@pytest.mark.parametrize(
    "content, cause, option, value",
    [
        ("id,d\n1,03/04/2025\n2,05/06/2025\n", "03/04/2025", ("--date-order", "mdy"), "2025-03-04"),
        ("id,d\n1,03/04/2025\n", "--date-order", ("--type", "d=text"), "03/04/2025"),
        ("id;n\n1;1.234\n", "--decimal-mark", ("--decimal-mark", "comma"), "1234"),
        ("id;n\n1;1,234\n", "1,234", ("--decimal-mark", "comma"), "1.234"),
        ("1,Ada\n2,Bob\n", "--header-line", ("--header-line", "0"), "Ada"),
        ("Staff\nname,town\nAda,Ulm\nBob,Hof\n", "--header-line", ("--header-line", "2"), "Ulm"),
        ("id,name\n1,Müller\n".encode("cp1252"), "line 2", ("--encoding", "windows-1252"), "Müller"),
        ("id,name\n1,Ada\n".encode("utf-16-le"), "--encoding", ("--encoding", "utf-16le"), "Ada"),
    ],
)
def test_what_is_ambiguous_names_its_option(desk, content, cause, option, value):
    assert cause in desk.read(content, status=2).err and not desk.db.path.exists()
    desk.load("t.csv", *option)
    assert desk.rows()[0][1] == value and desk.load("t.csv").counts() == (0, 0, 0, 0)


def test_a_later_file_is_read_as_the_first_was(desk):
    desk.read("id,code,day\n1,A1,25/04/2025\n2,12,03/04/2025\n", "--key", "id")
    assert desk.read("id,code,day\n2,12,03/04/2025\n").counts() == (0, 0, 1, 0)
    assert desk.db.typed("SELECT code, day FROM t WHERE id = 2") == [("12", "2025-04-03")]


def test_repeated_and_blank_headings(desk):
    desk.read(",a,a,a_2, b \n1,2,3,4,5\n")
    assert list(desk.columns()) == ["c1", "a", "a_3", "a_2", "b"]


@engines
def test_h58_codes_stay_and_a_late_misfit_widens(desk):
    desk.read("code,qty\n00731,1\n1e3,2\n", "--key", "code")
    assert desk.rows() == [("00731", "1"), ("1e3", "2")] and "int" in desk.columns()["qty"]
    desk.read("code,qty\n00731,1\n" + "".join(f"c{i},{i}\n" for i in range(100_000)) + "last,n/a\n")
    assert (
        desk.db.count("t", "qty IN ('n/a', '99999')") == 2
        and desk.db.value("SELECT qty FROM t WHERE code = '1e3'") == "2"
    )


@engines
def test_h59_nulls_and_ragged_rows(desk):
    assert desk.read('id,s\n1,\n2,""\n3,NULL\n4,a,b\n', status=3).counts() == (3, 0, 0, 1)
    assert desk.db.query("SELECT id, length(s) FROM t ORDER BY id") == [("1", None), ("2", "0"), ("3", "4")]
    (reject,) = desk.rejects()
    assert "line 5" in reject["cause"] and "4,a,b" in str(reject)
    assert desk.read('id,s\n1,\n2,""\n3,NULL\n4,a\n').counts() == (1, 0, 0, 0) and desk.rejects() == []


def test_a_row_that_cannot_be_read_is_not_deleted(desk):
    desk.read("id,s\n1,a\n2,b\n3,c\n", "--key", "id")
    assert desk.read("id,s\nx,1,a\n2,b\n", status=3).counts() == (0, 0, 0, 1)
    assert desk.read("id,s\n1,a\n2;b\n", status=3).counts() == (0, 0, 0, 1)
    assert desk.read("id,s\n1,a\n").counts() == (0, 0, 2, 0)


def test_a_ragged_row_does_not_show_a_masked_value(desk):
    desk.read("id,card\n1,4111,x\n2,4222\n", "--key", "id", "--mask", "card=null", status=3)
    assert "4111" not in str(desk.rejects()).replace(str(desk.folder), "")


@pytest.mark.parametrize("memory, threads", [("4MB", "1"), ("5MB", "3"), ("64MB", "2")])
@on_postgres
def test_h60_line_breaks_in_quotes(desk, memory, threads):
    content = "n,s\r\n" + "".join(f'{i},"x\n8,y""é"\r\n' for i in range(100_000))
    desk.read(content, "--memory", memory, "--parallel", threads)
    assert desk.db.query("SELECT count(DISTINCT n), count(*), min(s), max(s) FROM t") == [
        ("100000", "100000", 'x\n8,y"é', 'x\n8,y"é')
    ]


@pytest.mark.parametrize("name, content", [("t.csv", ""), ("t.csv", "id,s\n"), ("t.jsonl", "\n")])
def test_h34_an_empty_file_meets_the_guard(desk, name, content):
    desk.read("id,s\n1,a\n" if name == "t.csv" else '{"id":1,"s":"a"}\n', "--key", "id", name=name)
    assert "--max-delete" in desk.read(content, name=name, status=5).err and desk.rows() == [("1", "a")]
    assert desk.load(name, "--max-delete", "100%").counts() == (0, 0, 1, 0)


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("t.csv", 'id,s\n1,a\n2,"b\n3,c\n', "line 3: a quote"),
        ("t.csv", 'id,s\n1,"a\n2,"b"\n', "line 2: a quote"),
        ("t.csv.gz", gzip.compress(b"id,s\n1,a\n" * 1000)[:-9], "cut short"),
        ("t.csv", b"id,s\n1," + b"x" * (65 << 20), "longer than 64 MB"),
        ("t.csv", ",".join(f"c{i}" for i in range(2001)), "more than 2000 columns"),
        ("t.jsonl", '{"a":' + "[" * 100_000 + "]" * 100_000 + "}", "nested more than 256"),
    ],
    ids=["unclosed", "swallowing", "gzip", "long", "wide", "deep"],
)
def test_a_broken_file_changes_nothing(desk, name, content, cause):
    assert cause in desk.read(content, name=name, status=1).err and not desk.db.path.exists()


def test_a_repeated_key_is_a_reject(desk):
    assert desk.read("id,s\n1,a\n2,b\n1,c\n", "--key", "id", status=3).counts() == (1, 0, 0, 2)


@engines
def test_an_existing_table_says_how_values_are_read(desk):
    desk.db.run("CREATE TABLE t (id integer PRIMARY KEY, day date, note varchar(20))")
    result = desk.read("ID,day,note\n1,25.04.2025,1.50\n2,soon,2.5\n", "--names", "lower", status=3)
    assert result.counts() == (1, 0, 0, 1) and desk.rows() == [("1", "2025-04-25", "1.50")]
    assert "line 3: column day" in desk.rejects()[0]["cause"]


@engines
def test_h19_names_that_collide(desk):
    desk.read('{"id":1,"a b":1,"a-b":2,"Qty":3,"qty":4}\n', "--names", "snake", name="t.jsonl")
    assert desk.rows() == [("1", "1", "2", "3", "4")]


@engines
def test_h04_json_lines_keep_their_digits(desk):
    lines = ['{"id":9007199254740992,"j":null}', '{"id":9007199254740993,"j":{"k":9007199254740995}}', '{"id":1}']
    desk.read("\n".join(lines), "--key", "id", name="t.jsonl")
    assert desk.rows() == [("1", None), ("9007199254740992", "null"), ("9007199254740993", '{"k":9007199254740995}')]


def test_json_lines_with_faults(desk):
    good = ['{"id":1,"s":"007","n":1}', '{"n":"n/a","id":2,"t":"2025-01-02T03:04:05Z"}']
    bad = ['{"id":3,"x":tru}', '{"id":4,"id":5}', "[1]", '{"id":6} {}', '{"id":7,"s":"\\ud800"}', '{"id":8,"s":[1,]}']
    assert desk.read("\r\n".join(good + [""] + bad), name="t.jsonl", status=3).counts() == (2, 0, 0, 6)
    assert desk.rows() == [("1", "007", "1", None), ("2", None, "n/a", "2025-01-02 03:04:05+00:00")]
    assert sorted(each["cause"].split(":")[0][-1] for each in desk.rejects()) == list("456789")
    assert "one whole object on each line" in desk.read('[{"id":1}]', name="u.jsonl", status=2).err


def test_a_folder_and_a_glob(desk):
    for name, content in {"a.csv": "id\n1\n", "b.jsonl": '{"id":2}', ".c.csv": "id\n3\n", "d.md": "x"}.items():
        desk.put(f"in/{name}", content)
    desk.put("in/e.csv", 'id\n"4\n')
    assert "table e" in desk.load("in", status=1).err and (desk.rows("a"), desk.rows("b")) == ([("1",)], [("2",)])
    assert desk.load("in/", "--exclude", "e").counts() == (0, 0, 0, 0)
    assert desk.load("in/[ab].*", "--target-table", "both", "--key", "id").counts() == (2, 0, 0, 0)
    (desk.folder / "in/a.csv").unlink()
    assert desk.load("in/[ab].*").counts() == (0, 0, 1, 0)
    assert "no such file" in desk.load("in/*.tsv", status=2).err


@pytest.mark.parametrize("content", ["id,s\n1,a\n", '{"id":1,"s":"a"}\n'])
def test_the_standard_input(desk, content):
    with subprocess.Popen(["gzip", "-c", desk.put("in", content)], stdout=subprocess.PIPE) as pipe:
        desk.load("-", "--target-table", "t", stdin=pipe.stdout)
    assert desk.rows() == [("1", "a")]


def test_a_file_that_changes_during_the_run_is_read_again(desk):
    path = desk.put("t.csv", "id,n\n1,1\n")
    run = start("sync", path, desk.db.address, env={"SYNCLINE_PAUSE_AT": "snapshot-taken:1"})
    wait_for_pause(run)
    path.write_text("id,n\n1,1\n2,two\n")
    run.send_signal(signal.SIGCONT)
    finish(run)
    assert desk.rows() == [("1", "1"), ("2", "two")]


def test_following_a_file(desk):
    path = desk.put("t.csv", "id\n1\n")
    desk.load(path)
    run = start("sync", path, desk.db.address, "--follow", "--reconcile-every", "1s")
    desk.put("next", "id\n1\n2\n").rename(path)
    wait_until(lambda: desk.db.count("t") == 2, "the new row")
    run.terminate()
    finish(run)


def test_inspect_and_a_job_file(desk):
    desk.put("in/t.csv", GERMAN)
    assert "decimal(22,2), decimal comma" in desk.run("inspect", "in").out
    desk.put("f.js", "const transform = (row) => ({ id: row.id })")
    job = desk.put("syncline.yaml", f"jobs: {{j: {{source: in, target: '{desk.db.address}', transform: f.js}}}}")
    finish(start("sync", "-c", job, cwd="/"))
    assert desk.rows() == [("1",), ("2",)]


def test_memory_does_not_grow_with_the_file(desk, sanitized):
    with open(desk.folder / "t.csv", "w") as file:
        file.write("id,s\n")
        file.writelines(f"k{i},{'x' * 300}\n" for i in range(400_000))
    run = start("sync", desk.folder / "t.csv", desk.db.address, "--key", "id", "--memory", "16MB")
    peaks = [0]
    wait_until(lambda: run.poll() is not None or peaks.append(peak_of(run.pid)), "the end")
    finish(run)
    assert desk.db.count("t") == 400_000 and (sanitized or max(peaks) < 60_000)


def peak_of(pid):
    lines = open(f"/proc/{pid}/status").read().splitlines() if os.path.exists(f"/proc/{pid}") else []
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))


def test_a_line_of_group_headings_is_not_taken_for_the_header(desk):
    content = "Who,,Money\nid,name,price\n1,a,2.5\n2,b,3.5\n"
    assert "--header-line" in desk.read(content, status=2).err
    desk.read(content, "--header-line", "2")
    assert desk.db.query("SELECT sum(id) FROM t") == [("3",)]


def test_a_late_misfit_is_named(desk):
    assert "record 4 is not a number" in str(desk.read("id,s\n1,a\n2,b\n3,c\nTotal,3\n").json)


def test_the_causes_of_rejects_are_shown_where_none_are_kept(tmp_path):
    (tmp_path / "t.csv").write_text("id,s\n1,a\n2,b,c\n")
    done = subprocess.run([BINARY, "sync", tmp_path / "t.csv", "-"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (3, 'id,s\n1,"a"\n')
    assert "line 3: it has 3 fields" in done.stderr and "syncline rejects" not in done.stderr


@pytest.mark.parametrize("key", [(), ("--key", "code")])
def test_a_shifted_key_is_not_trusted(desk, key):
    desk.read("name,code\nAnn,A\nBob,B\n", *key)
    assert desk.read("name,code\nAnn,A\nBob, Jr,B\n", status=3).counts() == (0, 0, 0, 1)


def test_a_quote_between_tabs_swallows_no_row(desk):
    content = 'id\tname\n1\t{}Al\n2\tfoo\n3\tpipe 5"\n4\tz\n'
    desk.read(content.format(""), "--key", "id", name="t.tsv")
    assert desk.read(content.format('"Weird '), name="t.tsv", status=3).counts() == (0, 0, 0, 1)


@pytest.mark.parametrize(
    "content", ["name,city,\n,,\nAnn,Paris,x\nBob,Rome,y\n", "Stock list,ACME\n\nsku,qty\nA,2\nB,4\n"]
)
def test_a_doubtful_title_is_not_guessed(desk, content):
    assert "--header-line" in desk.read(content, status=2).err


def test_a_title_above_text_alone(desk):
    desk.read("Customer list,,\nname,city,country\nAnn,Paris,FR\n")
    assert desk.rows() == [("Ann", "Paris", "FR")]


@pytest.mark.parametrize(
    "first, second, option",
    [
        ("1;03/04/2025\n2;25/04/2025", "1;03/04/2025\n3;04/25/2025", "--date-order"),
        ("1;1,5\n2;1,250", "2;1,250\n3;2.5", "--decimal-mark"),
    ],
)
def test_a_spelling_does_not_flip_between_runs(desk, first, second, option):
    desk.read("id;v\n" + first, "--key", "id")
    assert option in desk.read("id;v\n" + second, status=2).err


def test_dotted_codes_beside_decimal_commas(desk):
    desk.read("id;ip;p\n1;192.168.100.200;1,5\n")
    assert desk.rows() == [("1", "192.168.100.200", "1.5")]


def test_padded_numbers_fit_a_numeric_column(desk):
    desk.db.run("CREATE TABLE t (id integer PRIMARY KEY, n decimal(5,1))")
    assert desk.read("id,n\n001,1\n1,2\n002,+3.5\n", status=3).counts() == (1, 0, 0, 2)
    assert desk.rows() == [("2", "3.5")]
