"""Public sample files, which are kept outside the project, in ../shared/data; and an independent reader of Parquet."""

import csv
import datetime
import decimal
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from outside import needs_parquet
from program import BINARY, ROOT

DATA = ROOT.parent / "shared/data"
PARQUET = DATA / "parquet-testing"
needs_samples = pytest.mark.skipif(not DATA.is_dir(), reason="the sample files in ../shared/data are not here")


def library(name):
    """One that ./dev has fetched."""
    folders = os.environ.get("SYNCLINE_TEST_PYTHON_PATH", "").split(":")
    sys.path += [folder for folder in folders if Path(folder, name).is_dir() and folder not in sys.path]
    return pytest.importorskip(name, reason=f"{name} comes with ./dev test interop")


def as_objects(desk, path):
    return [json.loads(line) for line in desk.run("sync", path, "-", "--format", "jsonl").out.splitlines()]


@needs_samples
def test_csv_spectrum(desk):
    desk.load(DATA / "csv-spectrum/csvs")
    for path in (DATA / "csv-spectrum/json").iterdir():
        names = list(desk.columns(path.stem))
        rows = [dict(zip(names, row)) for row in desk.db.query(f'SELECT * FROM "{path.stem}"')]
        expected = json.loads(path.read_text())
        if path.stem == "location_coordinates":  # its two files disagree about the phone number
            expected = [{**expected, "Contact Phone Number": "2095257564"}]
        assert rows == expected, path.name
    assert len(desk.db.tables()) == 12 + 5


@needs_samples
@needs_parquet
@pytest.mark.parametrize(
    "name", ["binary_packed", "byte_array", "encoding_optional_column", "encoding_required_column"]
)
def test_parquet_with_expected_values(desk, name):
    desk.load(PARQUET / f"delta_{name}.parquet")
    expected = list(csv.reader((PARQUET / f"delta_{name}_expect.csv").open()))[1:]
    assert [[value or "" for value in row] for row in desk.db.query(f"SELECT * FROM delta_{name}")] == expected


@needs_samples
@needs_parquet
def test_parquet_with_far_timestamps_and_nesting(desk):
    times = [row["a"] for row in as_objects(desk, PARQUET / "int96_from_spark.parquet")]
    assert times[::2] == ["2024-01-01T20:34:56.123456", "9999-12-31T03:00:00", None]
    assert times[5] == "290000-12-30T23:00:00"
    assert as_objects(desk, PARQUET / "list_columns.parquet")[1] == {"int64_list": [None, 1]}
    assert as_objects(desk, PARQUET / "nested_maps.snappy.parquet")[0]["a"] == {"a": {"1": True, "2": False}}


def spelled(value):
    """As our JSON Lines has it."""
    if isinstance(value, (list, dict)):
        return [*map(spelled, value)] if isinstance(value, list) else {str(k): spelled(v) for k, v in value.items()}
    if isinstance(value, datetime.datetime):
        return value.isoformat(timespec="microseconds").rstrip("0").rstrip(".")
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    return float(value) if isinstance(value, decimal.Decimal) else "NaN" if value != value else value


@needs_samples
@needs_parquet
def test_interop_each_sample_reads_as_in_duckdb(desk):
    duckdb = library("duckdb")
    for path in sorted(set(PARQUET.glob("*.parquet")) - {PARQUET / "int96_from_spark.parquet"}):
        result = duckdb.execute("SELECT * FROM read_parquet(?)", [str(path)])
        names, rows = [column[0] for column in result.description], result.fetchall()
        assert [[row.get(name) for name in names] for row in as_objects(desk, path)] == [
            spelled(list(row)) for row in rows
        ], path.name


@needs_parquet
@pytest.mark.parametrize("desk", ["postgres"], indirect=True)
def test_interop_duckdb_reads_our_parquet(desk):
    duckdb = library("duckdb")
    select = (
        "SELECT n::int4 AS i, n * -9007199254740993 AS l, (n * 1.25)::decimal(9,2) AS d,"
        " n * -123456789012345678901234.5678::decimal(30,4) AS wide, n * 0.1::float8 AS f, (n * 0.5)::float4 AS r,"
        " n % 2 = 0 AS b, nullif('é' || n % 7, 'é0') AS s, 'ab'::bytea AS y, DATE '1969-12-30' + n::int4 AS day,"
        " TIMESTAMP '1969-12-31 23:59:59.999999' AS t, TIMESTAMPTZ '2025-01-02 03:04:05+05' AS z,"
        " TIME '01:02:03.000004' AS tm, DATE 'infinity' AS never FROM generate_series(1::int8, 1000) g(n)"
    )
    desk.db.run(f"CREATE TABLE t AS {select}; ALTER TABLE t ALTER wide TYPE decimal(38,4)")
    desk.export("t.parquet")
    ours = f"SELECT * FROM '{desk.folder}/t.parquet'"
    assert duckdb.sql(f"({ours} EXCEPT ALL {select}) UNION ALL ({select} EXCEPT ALL {ours})").fetchall() == []
    assert [str(kind) for kind in duckdb.sql(ours).types][:4] == ["INTEGER", "BIGINT", "DECIMAL(9,2)", "DECIMAL(38,4)"]


@needs_parquet
def test_interop_we_read_the_parquet_of_duckdb(desk):
    library("duckdb").sql(
        "COPY (SELECT 18446744073709551615::ubigint AS u, '2025-01-02 03:04:05.123456789'::timestamp_ns AS ns,"
        " '123e4567-e89b-12d3-a456-426614174000'::uuid AS id, 0.00000001::decimal(18,8) AS d, '[1]'::json AS j,"
        f" {{'a': [1.5::decimal(2,1)], 'b': DATE '2025-01-02'}} AS s) TO '{desk.folder}/t.parquet'"
    )
    assert (
        desk.run("sync", "t.parquet", "-", "--format", "jsonl").out
        == '{"u":18446744073709551615,"ns":"2025-01-02 03:04:05.123456789","id":"123e4567-e89b-12d3-a456-426614174000",'
        '"d":0.00000001,"j":[1],"s":{"a":[1.5],"b":"2025-01-02"}}\n'
    )


@needs_parquet
def test_a_damaged_parquet_file(desk):
    assert "cannot read t.parquet" in desk.read(b"PAR1 and no more", name="t.parquet", status=1).err


def test_without_arrow_a_parquet_address_says_what_to_install(desk):
    alone = shutil.copy(BINARY, desk.put("bin/syncline", ""))
    done = subprocess.run([alone, "sync", desk.put("t.parquet", ""), desk.db.address], capture_output=True, text=True)
    assert done.returncode == 2 and "Apache Arrow" in done.stderr
