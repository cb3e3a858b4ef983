"""Times CSV, JSON Lines and Parquet into and out of PostgreSQL, and a reader script into SQLite."""

import shlex
import shutil
from functools import partial
from typing import Callable

from bench import duckdb_peer
from bench.comparison import HEADER, ORDERS, compare, load, sync
from bench.contenders import client, target_alone
from bench.shapes import SHAPES
from bench.site import Site, run_lines
from bench.timing import Timing, timed
from harness.databases import Database

FORMATS = {"csv": "csv", "jsonl": "json", "parquet": "parquet"}  # as DuckDB names them
RECORDS = 1_000_000
READER = """
let n = 0;
function read() {
  const set = new RecordSet("t0", [new FieldInfo("id", "bigint", true), "name", "price"]);
  for (let i = 0; i < 1000 && n < %d; ++i, ++n) {
    const record = new Record();
    record.add(n);
    record.add("part " + n);
    record.add((n %% 10000) / 100);
    set.add(record);
  }
  return set;
}
"""
# The same calls, and nothing is handed over.
ENGINE_ALONE = "for (const own = read; own().size() > 0; ); read = () => null;"


def time_format(site: Site, source: Database, ending: str, runs: int) -> None:
    expected = ORDERS.checksum(source)
    folder = site.folder / ending
    path = folder / f"t0.{ending}"
    create = f"CREATE TABLE t0 ({ORDERS.definition('postgres')})"
    add_key = "ALTER TABLE t0 ADD PRIMARY KEY (id)"
    loaders: dict[str, Callable[[Database], str]] = {
        "Syncline": lambda db: sync(path, db.address, "--key", "id"),
        "DuckDB": lambda db: duckdb_peer.command(
            db, f"CREATE TABLE db.t0 AS FROM '{path}'", f"CALL postgres_execute('db', '{add_key}')"
        ),
    }
    writers = {
        "Syncline": sync(source.address, path),
        "DuckDB": duckdb_peer.command(source, f"COPY db.t0 TO '{path}' (FORMAT {FORMATS[ending]})"),
    }
    if ending == "csv":
        loaders["\\copy"] = lambda db: client(db, create, f"\\copy t0 FROM '{path}' CSV HEADER", add_key)
        writers["\\copy"] = client(source, f"\\copy t0 TO '{path}' CSV HEADER")

    def write(command: str) -> Timing:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        timing = timed(f"{command} && sync {shlex.quote(str(path))}")  # ours is durable when it ends
        load(site, expected, loaders.get("\\copy", loaders["Syncline"]))
        return timing

    exports = {name: partial(write, command) for name, command in writers.items()}
    alone = client(source, "COPY t0 TO STDOUT (FORMAT binary)") + " >/dev/null"
    compare(f"PostgreSQL to {ending}", runs, exports | {"source alone": partial(timed, alone)})
    write(writers["Syncline"])
    loaders["target alone"] = lambda db: target_alone(ORDERS, source, db, site.folder)
    loads = {name: partial(load, site, expected, loader) for name, loader in loaders.items()}
    compare(f"{ending} to PostgreSQL", runs, loads)


def files(site: Site, runs: int) -> None:
    source = site.make("postgres")
    ORDERS.create(source, ORDERS.rows)
    for ending in FORMATS:
        time_format(site, source, ending, runs)


def script(site: Site, runs: int) -> None:
    def run(text: str, rows: int) -> Timing:
        (site.folder / "reader.js").write_text(text)
        target = site.make("sqlite")
        timing = timed(sync(f"script:{site.folder}/reader.js", target.address))
        assert rows == 0 or target.query("SELECT count(*), sum(id) FROM t0") == [(str(rows), str(sum(range(rows))))]
        target.drop()
        return timing

    reader = READER % RECORDS
    contenders = {"Syncline": lambda: run(reader, RECORDS), "the engine alone": lambda: run(reader + ENGINE_ALONE, 0)}
    compare("a script to SQLite", runs, contenders)


def tiny(site: Site, runs: int) -> None:
    source = site.make("sqlite")
    ORDERS.create(source, SHAPES["tiny"].rows)

    def run(address: str) -> Timing:
        target = site.make("sqlite")
        timing = timed(sync(address, target.address))
        assert target.count("t0") == SHAPES["tiny"].rows
        return timing

    (site.folder / "tiny.js").write_text(READER % SHAPES["tiny"].rows)
    addresses = {"SQLite": source.address, "a script": f"script:{site.folder}/tiny.js"}
    for ending in FORMATS:
        addresses[ending] = f"{site.folder}/t0.{ending}"
        timed(sync(source.address, addresses[ending]))
    for name, address in addresses.items():
        compare(f"100 rows, {name} to SQLite", runs, {"Syncline": lambda: run(address)})


if __name__ == "__main__":
    print(HEADER)
    run_lines("files", __doc__, {"files": files, "script": script, "tiny": tiny})
