"""Commands for the peers that ./dev bench fetches from PyPI, with their documented fast settings and no telemetry."""

import json
import shlex
import sys
from pathlib import Path

from bench import duckdb_peer
from bench.contenders import client, names
from bench.shapes import Shape
from harness.databases import Database, Mysql, Postgres, Sqlite
from harness.servers import PEERS, program

DLT = """
import sys, dlt
from dlt.sources.sql_database import sql_database
source, plain_source, target, schema = sys.argv[1:]
rows = sql_database(source, backend="connectorx", chunk_size=100_000, backend_kwargs={"conn": plain_source})
into = dlt.destinations.postgres(target) if target.startswith("postgres") else dlt.destinations.sqlalchemy(target)
kind = "csv" if target.startswith("postgres") else "parquet"
dlt.pipeline("bench", destination=into, dataset_name=schema).run(rows, loader_file_format=kind)
"""


def python(peer: str, folder: Path, *arguments: str) -> str:
    quiet = "RUNTIME__DLTHUB_TELEMETRY=false INGESTR_DISABLE_TELEMETRY=true"
    home = f"HOME=$(mktemp -d -p {folder}) DLT_DATA_DIR=$(mktemp -d -p {folder})"
    return f"{quiet} {home} PYTHONPATH={PEERS / peer} {shlex.join([sys.executable, *arguments])}"


def url(db: Database, driver: str = "") -> str:
    if isinstance(db, Sqlite):
        return f"sqlite:///{db.address}"
    return db.address.replace("postgres://postgres", "postgresql://postgres:none").replace("mysql:", f"mysql{driver}:")


def schema_of(db: Database) -> str:
    return db.name if isinstance(db, Mysql) else "public" if isinstance(db, Postgres) else "main"


def add_keys(shape: Shape, target: Database) -> str:
    """SQLite cannot add a primary key."""
    form = (
        "ALTER TABLE {0} ADD PRIMARY KEY (id)"
        if isinstance(target, Postgres)
        else "CREATE UNIQUE INDEX k{0} ON {0} (id)"
    )
    return client(target, ";".join(form.format(name) for name in shape.table_names()))


def create_all(shape: Shape, target: Database) -> str:
    key = "" if isinstance(target, Postgres) else ", PRIMARY KEY (id)"
    return ";".join(f"CREATE TABLE {name} ({shape.definition(target.engine)}{key})" for name in shape.table_names())


def duckdb(shape: Shape, source: Database, target: Database, folder: Path) -> str:
    script = folder / "create.sql"
    script.write_text(
        create_all(shape, target) if isinstance(target, Mysql) else f"BEGIN;{create_all(shape, target)};END;"
    )
    copies = [f"INSERT INTO db.{name} FROM source.{name}" for name in shape.table_names()]
    load = duckdb_peer.command(target, "BEGIN", *copies, "COMMIT", source=source)
    return f"{client(target)} < {script} && {load}" + (f" && {add_keys(shape, target)}" * isinstance(target, Postgres))


def sling(shape: Shape, source: Database, target: Database, folder: Path) -> str:
    def address(db: Database) -> str:
        return (
            f"sqlite://{db.address}"
            if isinstance(db, Sqlite)
            else db.address + "?sslmode=disable" * isinstance(db, Postgres)
        )

    defaults = {"mode": "full-refresh", "object": schema_of(target) + ".{stream_table}", "primary_key": ["id"]}
    streams: dict[str, None] = {f"{schema_of(source)}.{name}": None for name in shape.table_names()}
    job = folder / "sling.json"
    job.write_text(json.dumps({"source": "FROM_DB", "target": "TO_DB", "defaults": defaults, "streams": streams}))
    settings = {
        "FROM_DB": address(source),
        "TO_DB": address(target),
        "SLING_DISABLE_TELEMETRY": "true",
        "SLING_DIRECT_INSERT": "true",
        "SLING_LOADED_AT_COLUMN": "false",
        "SLING_HOME_DIR": folder / "sling",
        "SQLITE_PATH": program("sqlite3"),
    }
    binary = PEERS / "sling/sling_linux_amd64/bin/sling-linux-amd64"
    command = shlex.join(
        ["env", *(f"{name}={value}" for name, value in settings.items()), str(binary), "run", "-r", str(job)]
    )
    return f"{command} && {add_keys(shape, target)}"


def dlt(shape: Shape, source: Database, target: Database, folder: Path) -> str:
    plain = f"sqlite://{source.address}" if isinstance(source, Sqlite) else url(source)
    command = python(
        "dlt", folder, "-c", DLT, url(source, "+pymysql"), plain, url(target, "+pymysql"), schema_of(target)
    )
    return f"{command} && {add_keys(shape, target)}"


def ingestr(shape: Shape, source: Database, target: Database, folder: Path) -> str:
    def one(table: str) -> str:
        places = [f"--source-uri={url(source)}", f"--source-table={schema_of(source)}.{table}"]
        places += [f"--dest-uri={url(target, '+pymysql')}", f"--dest-table={schema_of(target)}.{table}"]
        fast = ["--sql-backend=pyarrow", "--page-size=100000", "--progress=log", "--yes"]
        return python("ingestr", folder, str(PEERS / "ingestr/bin/ingestr"), "ingest", *places, *fast)

    script = folder / "ingestr.sh"
    script.write_text("\n".join(map(one, shape.table_names())))
    return f"bash -e {script} && {add_keys(shape, target)}"


def loaders(shape: Shape, source: Database, target: Database, folder: Path) -> dict[str, str]:
    peers = {"DuckDB": duckdb, "Sling": sling, "dlt": dlt, "ingestr": ingestr}
    return {name: command(shape, source, target, folder) for name, command in peers.items()}


def verifiers(shape: Shape, source: Database, target: Database, folder: Path) -> dict[str, str]:
    """reladiff has no driver for SQLite, and compares one table a run."""
    if isinstance(source, Sqlite) or isinstance(target, Sqlite) or shape.tables > 1:
        return {}
    columns = [f"--columns={name}" for name in names(shape).split(", ")[1:]]
    fast = ["--algorithm=hashdiff", "--threads=2", "--bisection-factor=4", "--assume-unique-key"]
    return {
        "reladiff": python("reladiff", folder, "-m", "reladiff", url(source), "t0", url(target), "t0", *columns, *fast)
    }
