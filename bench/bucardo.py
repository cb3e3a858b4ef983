"""Runs Bucardo against the benchmark's own PostgreSQL server."""

import contextlib
import copy
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from bench.timing import Timing
from harness.databases import Postgres
from harness.servers import wait_until
from harness.sessions import Session


class Bucardo:
    def __init__(self, folder: Path, first: Postgres, second: Postgres, tables: list[str], two_way: bool) -> None:
        """The second database must already hold the same rows."""
        self.folder = folder = Path(tempfile.mkdtemp(dir=folder))
        self.first = first
        port = first.server.port
        self.base = ["bucardo", "--no-bucardorc", "--quiet", "--dbhost=127.0.0.1", f"--dbport={port}"]
        first.psql("DROP DATABASE IF EXISTS bucardo WITH (FORCE)", "postgres")
        self.run("install", "--batch", "--dbuser=postgres", "--dbname=postgres", f"--piddir={folder}")
        self.base += ["--dbuser=postgres", "--dbname=bucardo"]
        self.run("set", f"reason_file={folder}/reason", f"warning_file={folder}/warnings", "log_level=terse")
        for name, db in (("a", first), ("b", second)):
            self.run("add", "db", name, f"dbname={db.name}", "host=127.0.0.1", f"port={port}", "user=postgres")
        self.run("add", "table", *tables, "db=a", "relgroup=all_of_them")
        sides = "dbs=a:source,b:source" if two_way else "dbs=a:source,b:target"
        self.run("add", "sync", "s", "relgroup=all_of_them", sides, "autokick=0", "conflict_strategy=bucardo_latest")

    def run(self, *arguments: str) -> None:
        done = subprocess.run([*self.base, *arguments], cwd=self.folder, capture_output=True, text=True, input="")
        if done.returncode != 0:
            raise RuntimeError(done.stdout + done.stderr)

    def __enter__(self) -> "Bucardo":
        """Returns when it has made a first, empty pass, so that its start is not timed."""
        self.run("start", f"--log-destination={self.folder}", "--sendmail=0")
        log = self.folder / "log.bucardo"
        wait_until(lambda: log.exists() and "New kid" in log.read_text(), "Bucardo to start")
        self.run("kick", "s", "60")
        return self

    def drain(self) -> Timing:
        """As `bucardo kick` does it, which looks for the end only once a second. Only the wall time is known."""
        control = copy.copy(self.first)
        control.name = "bucardo"
        os.sync()
        with Session(control) as session:
            session.run("LISTEN bucardo_syncdone_s")
            began = time.perf_counter()
            session.run("NOTIFY bucardo_kick_sync_s")
            wait_until(lambda: "syncdone" in session.ask("SELECT"), "Bucardo", 300)
            return Timing(time.perf_counter() - began, 0, 0)

    def __exit__(self, *failure: object) -> None:
        """Its processes leave our group, and each writes its id into our folder."""
        started = [int(path.read_text().split()[0]) for path in self.folder.glob("bucardo.*.pid")]
        for process in started:
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
