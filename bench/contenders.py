"""The shell commands that are timed beside Syncline's first load. Each builds the primary key too."""

import shlex
import subprocess
from pathlib import Path

from bench.shapes import Shape
from harness.databases import Database, Mysql, Postgres, Sqlite

FLOORS = ("target alone", "binary COPY pipe")
OUR_COLUMNS = {
    "postgres": "_syncline_deleted_at timestamptz, _syncline_synced_at timestamptz DEFAULT now()",
    "mysql": "_syncline_deleted_at datetime(6), _syncline_synced_at datetime(6) DEFAULT now(6)",
    "sqlite": "_syncline_deleted_at TIMESTAMPTZ, _syncline_synced_at DEFAULT '2026-01-01 00:00:00.123456+00:00'",
}


def client(db: Database, *statements: str) -> str:
    if isinstance(db, Postgres):
        return shlex.join([*db.client(), *(part for statement in statements for part in ("-c", statement))])
    if isinstance(db, Mysql):
        return shlex.join([*db.client(), "--local-infile", *(["-e", ";".join(statements)] if statements else [])])
    return shlex.join(["sqlite3", db.address, *statements])


def names(shape: Shape) -> str:
    return ", ".join(column.name for column in shape.columns("postgres"))


def create(shape: Shape, engine: str, key: str = ", PRIMARY KEY (id)") -> str:
    return f"CREATE TABLE t0 ({shape.definition(engine)}, {OUR_COLUMNS[engine]}{key})"


def copy_in(shape: Shape, target: Database) -> str:
    copy = f"COPY t0 ({names(shape)}) FROM STDIN (FORMAT binary)"
    return client(target, create(shape, "postgres", key=""), copy, "ALTER TABLE t0 ADD PRIMARY KEY (id)")


def pgloader(source: Database, target: Database, folder: Path) -> str:
    address = f"sqlite://{source.address}" if isinstance(source, Sqlite) else source.address
    script = folder / "copy.load"
    rename = f" ALTER SCHEMA '{source.name}' RENAME TO 'public'" if isinstance(source, Mysql) else ""
    script.write_text(
        f"LOAD DATABASE FROM {address} INTO {target.address} WITH create tables, create indexes, workers = 4,"
        " concurrency = 1, batch rows = 25000, prefetch rows = 25000, on error stop"
        f" SET maintenance_work_mem to '256MB'{rename};"
    )
    return f"pgloader --quiet --root-dir {folder} {script}"


def dump(db: Database) -> str:
    if isinstance(db, Mysql):
        login = f"--no-defaults -h127.0.0.1 -P{db.server.port} -uroot"
        return f"mariadb-dump {login} --single-transaction --hex-blob {db.name}"
    return f"pg_dump {db.address}" if isinstance(db, Postgres) else client(db, ".dump")


def from_debian(shape: Shape, source: Database, target: Database, folder: Path) -> dict[str, str]:
    if source.engine != target.engine:
        return {"pgloader": pgloader(source, target, folder)} if isinstance(target, Postgres) else {}
    name = {"postgres": "pg_dump | psql", "mysql": "mariadb-dump | mariadb", "sqlite": ".dump | sqlite3"}[source.engine]
    commands = {name: f"{dump(source)} | {client(target)} >/dev/null"}
    if isinstance(source, Postgres) and shape.tables == 1:
        commands[
            "binary COPY pipe"
        ] = f"{client(source, 'COPY t0 TO STDOUT (FORMAT binary)')} | {copy_in(shape, target)}"
    return commands


def repairers(shape: Shape, source: Database, target: Database) -> dict[str, str]:
    if not (isinstance(source, Mysql) and isinstance(target, Mysql) and shape.tables == 1):
        return {}
    place = f"h=127.0.0.1,P={source.server.port},u=root,t=t0,D={source.name} D={target.name}"
    options = "--execute --no-version-check --no-check-slave --chunk-size 1000 --transaction"
    # It exits 2 when it has mended something.
    return {"pt-table-sync": f"pt-table-sync {options} --columns {names(shape).replace(' ', '')} {place}; test $? = 2"}


def all_tables_alone(shape: Shape, twin: Database, target: Database, folder: Path) -> str:
    """One session replays a dump of the tables, in one transaction where the engine allows it."""
    script = folder / f"{twin.engine}.sql"
    if not script.exists():
        with script.open("w") as output:
            subprocess.run(dump(twin), shell=True, check=True, stdout=output)
    return f"{client(target)} {'-1 -f -' * isinstance(target, Postgres)} < {script} >/dev/null"


def target_alone(shape: Shape, twin: Database, target: Database, folder: Path) -> str:
    """Loads the same rows, with Syncline's two columns, from files in the form that the target reads fastest.

    `twin` is the source database of the target's engine.
    """
    if shape.tables > 1:
        return all_tables_alone(shape, twin, target, folder)
    if isinstance(twin, Postgres):
        rows = folder / "rows.copy"
        if not rows.exists():
            twin.run(f"\\copy t0 TO '{rows}' (FORMAT binary)")
        return f"{copy_in(shape, target)} < {rows}"
    if isinstance(twin, Mysql):
        halves = [twin.server.folder / f"{twin.name}-{half}.tsv" for half in (0, 1)]
        if not halves[0].exists():
            size = twin.count("t0") // 2
            for half, path in enumerate(halves):
                twin.run(
                    f"SET sql_mode = ''; SELECT * FROM t0 LIMIT {half * size}, {size + half} INTO OUTFILE '{path}'"
                )
        loads = [
            client(target, f"LOAD DATA LOCAL INFILE '{path}' INTO TABLE t0 CHARACTER SET binary ({names(shape)})")
            for path in halves
        ]
        return f"{client(target, create(shape, 'mysql'))} && {{ {loads[0]} & {loads[1]}; wait; }}"
    insert = f"INSERT INTO t0 ({names(shape)}) SELECT * FROM twin.t0"
    return client(target, create(shape, "sqlite"), f"ATTACH '{twin.address}' AS twin", insert)
