"""Commands for DuckDB, which ./dev bench fetches with its database scanners."""


import shlex
import sys


from harness.databases import Database, Postgres

from harness.servers import PEERS

FOLDER = PEERS / "duckdb"


def command(db: Database, *statements: str) -> str:
    """Runs the statements with the database attached as `db`."""
    extensions = list(FOLDER.glob(f"*/**/{db.engine}_scanner.duckdb_extension"))
    if not extensions:
        return "echo it is not installed; false"
    kind = "postgres" if isinstance(db, Postgres) else db.engine
    setup = [f"LOAD '{extensions[0]}'", f"ATTACH '{db.address}' AS db (TYPE {kind})"]
    program = "import duckdb, sys; duckdb.execute(sys.argv[1])"
    script = ";".join([*setup, *statements])
    return f"PYTHONPATH={shlex.quote(str(FOLDER))} " + shlex.join([sys.executable, "-c", program, script])
