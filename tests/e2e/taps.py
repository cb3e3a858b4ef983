"""Two taps for the tests, as commands.

taps.py play FILE prints what the file says, and notes beside it what it was given.
taps.py sqlite FILE sends a database's tables in full, each as a new version.
"""

import json
import sqlite3
import sys
import time
from pathlib import Path


def play(path):
    given = {
        flag[2:]: Path(name)
        for flag, name in zip(sys.argv, sys.argv[1:])
        if flag in ("--config", "--catalog", "--state")
    }
    script = json.loads(path.read_text())
    if "--discover" in sys.argv:
        sys.exit(2 if script["catalog"] is None else print(json.dumps(script["catalog"])))
    modes = [file.stat().st_mode & 0o077 for file in (given["config"], given["config"].parent)]
    seen = {name: file.read_text() for name, file in given.items()} | {
        "modes": modes,
        "folder": str(given["config"].parent),
    }
    path.with_name("given.json").write_text(json.dumps(seen))
    for line in script["lines"]:
        print(line if isinstance(line, str) else json.dumps(line))
    print(script["errors"], file=sys.stderr)
    sys.exit(script["status"])


def sqlite(path):
    db = sqlite3.connect(path)
    streams = []
    for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
        columns = db.execute("SELECT name, lower(type), pk FROM pragma_table_info(?)", [name]).fetchall()
        kinds = {
            column: "integer" if "int" in kind else "number" if "double" in kind else "string"
            for column, kind, _ in columns
        }
        schema = {"properties": {column: {"type": [kind, "null"]} for column, kind in kinds.items()}}
        streams.append(
            {"stream": name, "schema": schema, "key_properties": [column for column, _, pk in columns if pk]}
        )
    if "--discover" in sys.argv:
        return print(json.dumps({"streams": streams}))
    version = time.time_ns()
    for stream in streams:
        about = {"stream": stream["stream"], "version": version}
        print(json.dumps({"type": "SCHEMA", **stream}))
        for row in db.execute(f'SELECT * FROM "{stream["stream"]}"'):
            print(json.dumps({"type": "RECORD", **about, "record": dict(zip(stream["schema"]["properties"], row))}))
        print(json.dumps({"type": "ACTIVATE_VERSION", **about}))


if __name__ == "__main__":
    {"play": play, "sqlite": sqlite}[sys.argv[1]](Path(sys.argv[2]))
