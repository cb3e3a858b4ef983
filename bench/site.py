"""The servers and the folder that a benchmark works in."""

import argparse
import contextlib
import tempfile
from pathlib import Path
from typing import Callable

from harness.databases import Database, Mysql, Postgres, Sqlite
from harness.servers import LOG_SETTINGS, MysqlServer, PostgresServer

ENGINES = ("postgres", "mysql", "sqlite")
SYNCLINE = Path(__file__).resolve().parents[1] / "build/bin/syncline"

# Room for the data, and nothing that trades durability for time.
POSTGRES_SETTINGS = ["shared_buffers=1GB", "max_wal_size=16GB", "checkpoint_timeout=1h", "autovacuum=off"]
MYSQL_SETTINGS = ["innodb-buffer-pool-size=3G", "innodb-log-file-size=2G", "max-allowed-packet=64M"]


class Site:
    def __init__(self, with_logs: bool = False) -> None:
        with contextlib.ExitStack() as stack:
            self.postgres = PostgresServer(POSTGRES_SETTINGS + LOG_SETTINGS["postgres"] * with_logs)
            stack.callback(self.postgres.remove)
            self.mysql = MysqlServer(MYSQL_SETTINGS + LOG_SETTINGS["mysql"] * with_logs)
            stack.callback(self.mysql.remove)
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="syncline-bench-")))
            self.stack = stack.pop_all()

    def make(self, engine: str) -> Database:
        if engine == "postgres":
            return Postgres(self.postgres)
        return Mysql(self.mysql) if engine == "mysql" else Sqlite(self.folder)

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *failure: object) -> None:
        self.stack.close()


def run_lines(
    name: str, description: str, lines: dict[str, Callable[[Site, int], None]], with_logs: bool = False
) -> None:
    parser = argparse.ArgumentParser(f"./dev bench {name}", description=description)
    parser.add_argument("--lines", nargs="+", choices=lines, default=list(lines))
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is shown")
    arguments = parser.parse_args()
    with Site(with_logs) as site:
        for line in arguments.lines:
            lines[line](site, arguments.runs)
