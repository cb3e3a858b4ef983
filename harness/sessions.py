"""A connection of an application that stays open, for transactions that take their time."""

import sqlite3
import subprocess
from typing import Optional

from harness.databases import Database, Mysql, Postgres, Sqlite

# MySQL's client goes on after these, and answers nothing more.
LOST_CONNECTION = ("ERROR 2002", "ERROR 2006", "ERROR 2013")


class Session:
    def __init__(self, db: Database) -> None:
        self.connection: Optional[sqlite3.Connection] = None
        self.client: Optional[subprocess.Popen[str]] = None
        if isinstance(db, Sqlite):
            self.connection = sqlite3.connect(db.path, timeout=30, isolation_level=None, check_same_thread=False)
            self.connection.execute("PRAGMA synchronous = OFF")
            return
        assert isinstance(db, (Postgres, Mysql))
        command = db.client() + (["--unbuffered", "--force"] if isinstance(db, Mysql) else ["-v", "ON_ERROR_STOP=0"])
        pipe = subprocess.PIPE
        self.client = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True)
        self.run(db.SESSION.strip(";\n") if isinstance(db, Mysql) else "SET standard_conforming_strings = on")

    def run(self, *statements: str) -> None:
        """Returns when they have run. Raises RuntimeError at the first that fails."""
        for statement in statements:
            self.ask(statement)

    def ask(self, statement: str) -> str:
        """Gives the value of a statement that has one."""
        if self.connection is not None:
            try:
                return "".join(str(row[0]) for row in self.connection.execute(statement))
            except sqlite3.Error as error:
                raise RuntimeError(str(error)) from error
        assert self.client and self.client.stdout
        self.send(f"{statement};\nSELECT 'that is all'")
        output = ""
        while (line := self.client.stdout.readline()) not in ("", "that is all\n"):
            output += line
            if line.startswith(LOST_CONNECTION):
                break
        if "ERROR" in output or not line:
            raise RuntimeError(output)
        return output.strip()

    def send(self, statement: str) -> None:
        """Does not wait for it."""
        assert self.client and self.client.stdin
        try:
            print(f"{statement};", file=self.client.stdin, flush=True)
        except BrokenPipeError as error:
            raise RuntimeError("the client has ended") from error

    def close(self) -> None:
        if self.connection is not None:
            self.connection.close()
        if self.client is not None:
            self.client.kill()
            self.client.communicate()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()
