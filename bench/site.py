"""The servers and the folder that a benchmark works in."""

import argparse
import contextlib
import copy
import os
import socket
import tempfile
from pathlib import Path
from typing import Callable, Mapping

from harness.databases import Database, Mysql, Postgres, Sqlite
from harness.relay import DelayingRelay, Relay
from harness.servers import LOG_SETTINGS, MysqlServer, PostgresServer

ENGINES = ("postgres", "mysql", "sqlite")
SYNCLINE = Path(__file__).resolve().parents[1] / "build/bin/syncline"
RESULTS = SYNCLINE.parents[1] / "bench.jsonl"

# Room for the data, and nothing that trades durability for time.
POSTGRES_SETTINGS = ["shared_buffers=1GB", "max_wal_size=16GB", "checkpoint_timeout=1h", "autovacuum=off"]
MYSQL_SETTINGS = ["innodb-buffer-pool-size=3G", "innodb-log-file-size=2G", "max-allowed-packet=64M"]


class Site:
    def __init__(self, with_logs: bool = False, delay_seconds: float = 0) -> None:
        with contextlib.ExitStack() as stack:
            self.postgres = PostgresServer(POSTGRES_SETTINGS + LOG_SETTINGS["postgres"] * with_logs)
            stack.callback(self.postgres.remove)
            self.mysql = MysqlServer(MYSQL_SETTINGS + LOG_SETTINGS["mysql"] * with_logs)
            stack.callback(self.mysql.remove)
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="syncline-bench-")))
            # Some peers have no switch for their version check, so their proxy is a port of ours that refuses.
            closed = stack.enter_context(socket.socket())
            closed.bind(("127.0.0.1", 0))
            os.environ["https_proxy"] = os.environ["HTTPS_PROXY"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
            os.environ["no_proxy"] = "127.0.0.1"
            self.relays: dict[int, Relay] = {}
            for server in (self.postgres, self.mysql) if delay_seconds else ():
                self.relays[server.port] = stack.enter_context(DelayingRelay(server.port, delay_seconds))
            self.stack = stack.pop_all()

    def make(self, engine: str) -> Database:
        if engine == "postgres":
            return Postgres(self.postgres)
        return Mysql(self.mysql) if engine == "mysql" else Sqlite(self.folder)

    def remote(self, db: Database) -> Database:
        """The database as a timed command reaches it."""
        if not isinstance(db, (Postgres, Mysql)) or not self.relays:
            return db
        relay, far = self.relays[db.server.port], copy.copy(db)
        far.address, far.server = relay.address(db.address), copy.copy(far.server)
        far.server.port = relay.port
        return far

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *failure: object) -> None:
        self.stack.close()


def run_lines(
    name: str, description: str, lines: Mapping[str, Callable[[Site, int], None]], with_logs: bool = False
) -> None:
    parser = argparse.ArgumentParser(f"./dev bench {name}", description=description)
    parser.add_argument("--lines", nargs="+", choices=lines, default=list(lines))
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is shown")
    parser.add_argument("--delay", type=float, default=0, help="milliseconds added to each round trip, for lag")
    arguments = parser.parse_args()
    with Site(with_logs, arguments.delay / 1000) as site:
        for line in arguments.lines:
            lines[line](site, arguments.runs)
