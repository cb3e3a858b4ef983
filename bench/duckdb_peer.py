"""Commands for DuckDB, which ./dev bench fetches with its database scanners."""


import shlex
import sys
from typing import Optional

from harness.databases import Database
from harness.servers import PEERS

FOLDER = PEERS / "duckdb"


def command(db: Database, *statements: str, source: Optional[Database] = None) -> str:
    """Runs the statements with the databases attached as `db` and `source`."""
    setup = ["SET autoinstall_known_extensions = false", "SET preserve_insertion_order = false"]
    for name, each in {"db": db, **({"source": source} if source else {})}.items():
        extensions = list(FOLDER.glob(f"*/**/{each.engine}_scanner.duckdb_extension"))
        if not extensions:
            return "echo it is not installed; false"
        setup += [f"LOAD '{extensions[0]}'", f"ATTACH '{each.address}' AS {name} (TYPE {each.engine})"]
    program = "import duckdb, sys; duckdb.execute(sys.argv[1])"
    script = ";".join([*setup, *statements])
    return f"PYTHONPATH={shlex.quote(str(FOLDER))} " + shlex.join([sys.executable, "-c", program, script])
