"""syncline.yaml, and the commands that look around."""

import json

import jsonschema
import pytest
import yaml
from program import ROOT, syncline
from workload import fill

JOBS = """# Zoë's shop
connections:
  shop: shop.db
  copy:
    address: ${COPY:-copy.db}
defaults:
  deletes: hard
jobs:
  main:
    source: shop
    target: copy
    exclude: [other]
    overrides:
      t:
        where: id < 3
        rename: {n: no, s: 007}
        type:
          n: text
        mask:
          n: constant:1e3
          s: null
  second:
    source: shop
    target: second.db
    table: other
    deletes: soft
"""


@pytest.fixture
def folder(database, tmp_path):
    db = database("sqlite")
    fill(db, 5)
    fill(db, 1, "other")
    db.path.rename(tmp_path / "shop.db")
    return tmp_path


def copy_in(folder, database):
    db = database("sqlite")
    db.path = folder / "copy.db"
    return db


SAVED = {
    "plain": JOBS.encode(),
    "crlf": JOBS.replace("\n", "\r\n").encode(),
    "cr": JOBS.replace("\n", "\r").encode(),
    "bom": JOBS.encode("utf-8-sig"),
    "utf-16": JOBS.replace("\n", "\r\n").encode("utf-16"),
    "no last newline": JOBS.rstrip().encode(),
    "trailing space": JOBS.replace("\n", " \t\n").encode(),
    "wider": JOBS.replace("  ", "    ").encode(),
    "markers": f"---\n{JOBS}...\n".encode(),
    "anchors": ("x-common: &common {source: shop}\n" + JOBS.replace("source: shop", "<<: *common")).encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_job_file_means_the_same_however_it_was_saved(folder, database, way):
    (folder / "syncline.yaml").write_bytes(SAVED[way])
    result = syncline("sync", "-c", folder / "syncline.yaml", "--json")
    assert [(table["job"], table["name"], table["inserted"]) for table in result.json["tables"]] == [
        ("main", "t", 2),
        ("second", "other", 1),
    ]
    copy = copy_in(folder, database)
    assert list(copy.columns("t")) == ["id", "no", "007"] and copy.query("SELECT * FROM t") == [
        ("1", "1e3", None),
        ("2", "1e3", None),
    ]


def test_names_of_jobs_and_connections_work_in_every_command(folder, database):
    (folder / "syncline.yaml").write_text(JOBS)
    here = {"cwd": folder}
    assert syncline("sync", "-c", "syncline.yaml", "main", "--where", "id < 2", "--json", **here).counts() == (
        1,
        0,
        0,
        0,
    )
    syncline("verify", "shop", "copy", **here)
    syncline("verify", "-c", "syncline.yaml", "main", status=4, **here)
    assert "rows" in syncline("inspect", "shop", **here).out and "done" in syncline("status", "copy", **here).out
    syncline("rejects", "-c", "syncline.yaml", "main", **here)
    # The file says everything, so a setting that leaves it goes back to its default.
    (folder / "syncline.yaml").write_text(JOBS.replace("where: id < 3", ""))
    assert syncline("sync", "-c", "syncline.yaml", "main", "--json", **here).counts() == (4, 0, 0, 0)


def test_a_job_that_fails_stops_no_other(folder):
    (folder / "syncline.yaml").write_text(JOBS)
    result = syncline("sync", "-c", folder / "syncline.yaml", env={"COPY": "nowhere/copy.db"}, status=2)
    assert "job main" in result.err and (folder / "second.db").exists()


@pytest.mark.parametrize(
    "old, new, said",
    [
        (
            "deletes: hard",
            "delete: hard",
            "line 7: unknown key delete in defaults\n  The nearest valid key is deletes.",
        ),
        ("deletes: hard", "deletes: no", "line 7: bad value for deletes, 'no'"),
        ("where: id", "parallel: id", "line 15: unknown key parallel in t"),
        ("target: copy", "target: cpoy", "line 11: not an address: cpoy\n  Did you mean copy?"),
        ("    target: copy\n", "", "line 9: job main has no target"),
        ("  second:", "  main:", "line 22: main is given twice"),
        ("    table: other", "\ttable: other", "line 25"),
        ("table: other", "table: *_log", "line 25: this is not valid YAML"),
        ("table: other", "table:\u00a0other", "Line 25 has a no-break space"),
        ("table: other", "table:", "line 25: table has no value"),
        ("${COPY:-copy.db}", "${COPY}", "line 5: the variable COPY is not set"),
        ("shop: shop.db", "shop: postgres://u:hunter2/x@127.0.0.1:1/d", "line 3: malformed address"),
        ("      t:", "      tt:", "Did you mean t?"),
    ],
)
def test_a_mistake_is_reported_with_its_line(folder, old, new, said):
    (folder / "syncline.yaml").write_text(JOBS.replace(old, new))
    result = syncline("sync", "-c", folder / "syncline.yaml", "main", status=2)
    assert said in result.err and "hunter2" not in result.err and not (folder / "copy.db").exists()


@pytest.mark.parametrize("place", ["{{address: '{url}', password: '${{file:secret}}'}}", "{inline}"])
def test_secrets_come_from_files_and_variables_as_they_are(database, tmp_path, place):
    db = database("postgres")
    fill(db, 1)
    db.run(f"CREATE ROLE u{db.name} LOGIN SUPERUSER PASSWORD 'p@ss/%41 #'")
    url = db.address.replace("postgres@", f"u{db.name}@")
    (tmp_path / "secret").write_bytes(b"p@ss/%41 #\r\n")
    source = place.format(url=url, inline=url.replace("@", ":${SECRET}@"))
    (tmp_path / "jobs.yaml").write_text(f"jobs:\n  a:\n    source: {source}\n    target: a.db\n")
    assert syncline("sync", "-c", tmp_path / "jobs.yaml", "--json", env={"SECRET": "p@ss/%41 #"}).counts()[0] == 1


def test_the_reference_and_the_json_schema_are_current():
    assert (ROOT / "docs/options.md").read_text() == syncline("reference").out, "run ./dev format"
    schema = json.loads((ROOT / "docs/syncline.schema.json").read_text())
    assert schema == syncline("reference", "--json").json
    jsonschema.validate(yaml.safe_load(JOBS), schema)
    for old, new in (("deletes: hard", "deletes: firm"), ("exclude:", "excludes:"), ("    target: copy\n", "")):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(yaml.safe_load(JOBS.replace(old, new)), schema)


@pytest.mark.routes(target="sqlite")
def test_inspect(route):
    fill(route.source, 50)
    route.source.run("ANALYZE TABLE t" if route.source.engine == "mysql" else "ANALYZE")
    table = syncline("inspect", route.source.address, "--json").table()
    assert (table["estimated_rows"], table["key"], table["capture_modes"], table["missing_grants"]) == (
        50,
        ["id"],
        ["scan", "stamp", "trigger"] + ["log"] * (route.source.engine != "sqlite"),
        "",
    )
    route.sync()
    assert [column["maps_to"]["sqlite"].lower() for column in table["columns"]] == list(
        route.target.columns("t").values()
    )[:3]


@pytest.mark.routes(source="sqlite")
def test_status_keeps_a_bounded_history(route):
    fill(route.source, 2000)
    for _ in range(22):
        route.sync()
    route.source.run("DELETE FROM t")
    route.sync(status=5)
    table = syncline("status", route.target.address, "--json").table()
    assert (len(table["runs"]), table["last_run"]["status"], table["rejects"]) == (20, "held", 0)
    assert table["position"] == {"loaded": True, "rows": 2000, "at": None} and table["lag_seconds"] > 0
    assert "2000 of its 2000 rows" in syncline("status", route.target.address).out


@pytest.mark.routes(source="sqlite")
def test_detach_keeps_data_and_marks_even_if_the_source_is_gone(route):
    fill(route.source, 3)
    route.sync()
    route.step("DELETE FROM t WHERE id = 1")
    route.source.drop()
    assert route.command("detach").json["tables"] == [{"name": "t", "has_marks": True, "rejects": 0}]
    assert route.target.tables() == ["t"] and route.live("id") == [("2",), ("3",)] and route.target.count("t") == 3
    assert route.command("detach").json["tables"] == []
