"""Runs the program under test."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness.servers import wait_until
from judge import assert_equal
from tracked import Tracked, ripen

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("SYNCLINE_BINARY", str(ROOT / "build/bin/syncline"))


def crash_points(folder):
    return {
        name
        for path in ROOT.glob(f"{folder}/**/*.cpp")
        for name in re.findall(r'crash_point\("(.*)"\)', path.read_text())
    }


def environment(extra=None):
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("PG", "MYSQL_"))}
    return {**clean, "HOME": "/nonexistent", "TZ": "Pacific/Chatham", **(extra or {})}


def start(*arguments, env=None, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.Popen([BINARY, *map(str, arguments)], env=environment(env), text=True, errors="replace", **pipes)


def wait_for_pause(process):
    def stopped():
        assert process.poll() is None, process.communicate()
        return Path(f"/proc/{process.pid}/stat").read_text().rsplit(") ", 1)[1][0] == "T"

    wait_until(stopped, "the run to pause")


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def table(self, name="t"):
        return next(table for table in self.json["tables"] if table["name"] == name)

    def counts(self, name=None):
        """Inserted, updated, deleted and rejected, of one table or of all."""
        tables = [self.table(name)] if name else self.json["tables"]
        return tuple(sum(table[count] for table in tables) for count in ("inserted", "updated", "deleted", "rejected"))


def finish(process, status=0):
    try:
        out, err = process.communicate(timeout=240)
    finally:
        process.kill()
    assert status is None or process.returncode == status, f"exit {process.returncode}\n{err[-3000:]}\n{out[:3000]}"
    return Result(process.returncode, out, err)


def syncline(*arguments, status=0, **options):
    return finish(start(*arguments, **options), status)


@dataclass
class Route:
    source: object
    target: object
    is_on_the_log: bool = False

    def start(self, *arguments, **options):
        mode = self.source.prepare() if isinstance(self.source, Tracked) else []
        return start("sync", self.source.address, self.target.address, "--json", *mode, *arguments, **options)

    def sync(self, *arguments, status=0, **options):
        result = finish(self.start(*arguments, **options), status)
        assert not self.is_on_the_log or not any(table["compared_in_full"] for table in result.json["tables"])
        return result

    def define(self, statements):
        """Creates tables. Under `log`, every row after this must come through the log, and not by a comparison."""
        self.source.run(statements)
        if getattr(self.source, "mode", None) == "log":
            self.settle()
            self.is_on_the_log = True

    def command(self, name, *arguments, as_json=True, **options):
        return syncline(name, self.source.address, self.target.address, *["--json"] * as_json, *arguments, **options)

    def rejects(self):
        return syncline("rejects", self.target.address, "--json").json["rejects"]

    def check(self, table=None, **options):
        assert_equal(self.source, self.target, table, **options)

    def step(self, statements, *arguments, status=0):
        """Changes the source, syncs, and checks the copy unless rejects are expected. Gives the counts."""
        self.source.run(statements)
        counts = self.sync(*arguments, status=status).counts()
        if status == 0:
            self.check()
        return counts

    def settle(self, *arguments, **options):
        """Syncs until the next run can do without comparing any table."""
        self.sync(*arguments, **options)
        if self.source.engine == "mysql":
            ripen(self.source)
            self.sync(*arguments, **options)

    def track(self, statements, loosely=False, **options):
        """As `step`, and no tracked table may need a comparison. With no statements, the copy is not checked."""
        if statements:
            self.source.run(statements)
        result = self.sync(**options)
        tracked = [table for table in result.json["tables"] if table["capture"] != "scan"]
        assert tracked and (loosely or [table["notes"] for table in tracked if table["compared_in_full"]] == [])
        if statements:
            self.check()
        return result.counts()

    def live(self, columns="*", table="t"):
        return self.target.query(f"SELECT {columns} FROM {table} WHERE _syncline_deleted_at IS NULL ORDER BY 1")
