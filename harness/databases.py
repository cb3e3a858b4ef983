"""Databases, read and written through each engine's own client and never through Syncline."""

import contextlib
import itertools
import os
import re
import sqlite3
import subprocess
from pathlib import Path
from typing import Any, Optional, Sequence

from harness.servers import MysqlServer, PostgresServer, program, wait_until

Row = tuple[Any, ...]
ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "b": "\b", "f": "\f", "v": "\v", "\\": "\\"}
NUMBERS = itertools.count()


def run_client(command: Sequence[str], text: str, environment: Optional[dict[str, str]] = None) -> str:
    done = subprocess.run(command, input=text.encode(), capture_output=True, env=environment)
    if done.returncode != 0:
        raise RuntimeError(done.stderr.decode(errors="replace")[:2000])
    return done.stdout.decode()


def parse_rows(text: str, null: str) -> list[Row]:
    def field(raw: str) -> Optional[str]:
        return None if raw == null else re.sub(r"\\(.)", lambda match: ESCAPES[match[1]], raw)

    return [tuple(map(field, line.split("\t"))) for line in text.split("\n")[:-1]]


class Database:
    """Statements quote names with double quotes on every engine."""

    engine = ""
    address = ""
    odbc = ""  # its address through Debian's driver

    def run(self, statements: str) -> None:
        raise NotImplementedError

    def query(self, select: str) -> list[Row]:
        """Each value as text, or None."""
        raise NotImplementedError

    def tables(self) -> list[str]:
        raise NotImplementedError

    def columns(self, table: str) -> dict[str, str]:
        """Each column's type, in order."""
        raise NotImplementedError

    def drop(self) -> None:
        raise NotImplementedError

    @staticmethod
    def quote(name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def literal(self, value: object) -> str:
        if value is None:
            return "NULL"
        if isinstance(value, bytes):
            return f"x'{value.hex()}'"
        return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)

    def value(self, select: str) -> Any:
        return self.query(select)[0][0]

    def count(self, table: str, where: str = "1 = 1") -> int:
        return int(self.value(f"SELECT count(*) FROM {table} WHERE {where}"))

    def insert(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        tuples = ["(" + ", ".join(map(self.literal, row)) + ")" for row in rows]
        chunks = [",".join(tuples[at : at + 500]) for at in range(0, len(tuples), 500)]
        self.run("BEGIN;" + "".join(f"INSERT INTO {table} VALUES {chunk};" for chunk in chunks) + "COMMIT")

    def series(self, count: int) -> str:
        """A table expression whose column n runs from 1 to `count`."""
        return f"(WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < {count}) SELECT n FROM s) s"


class Postgres(Database):
    engine = "postgres"

    def __init__(self, server: PostgresServer, options: str = "") -> None:
        self.server = server
        self.name = f"d{next(NUMBERS)}"
        self.address = f"postgres://postgres@127.0.0.1:{server.port}/{self.name}"
        place = f"Server=127.0.0.1;Port={server.port};Database={self.name}"
        self.odbc = f"odbc:Driver={{PostgreSQL Unicode}};{place};UID=postgres"
        self.psql(f"CREATE DATABASE {self.name} {options}", "postgres")

    def client(self, database: Optional[str] = None) -> list[str]:
        address = f"postgres://postgres@127.0.0.1:{self.server.port}/{database or self.name}"
        return [program("psql", self.server.programs), "-XqAt", "-v", "ON_ERROR_STOP=1", address]

    def psql(self, text: str, database: Optional[str] = None) -> str:
        settings = "DateStyle=ISO IntervalStyle=iso_8601 TimeZone=UTC extra_float_digits=3 bytea_output=hex"
        options = " ".join(f"-c{each}" for each in settings.split() + ["standard_conforming_strings=on"])
        return run_client(self.client(database), text, {**os.environ, "PGOPTIONS": options, "PGCLIENTENCODING": "UTF8"})

    def run(self, statements: str) -> None:
        self.psql(statements)

    def query(self, select: str) -> list[Row]:
        return parse_rows(self.psql(f"COPY ({select}) TO STDOUT"), r"\N")

    def tables(self) -> list[str]:
        select = "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace"
        return sorted(name for name, in self.query(select + " AND relkind IN ('r', 'p') AND NOT relispartition"))

    def columns(self, table: str) -> dict[str, str]:
        return {
            name: kind
            for name, kind in self.query(
                "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attnum > 0 AND NOT"
                f" attisdropped AND attrelid = {self.literal(self.quote(table))}::regclass ORDER BY attnum"
            )
        }

    def literal(self, value: object) -> str:
        return f"'\\x{value.hex()}'" if isinstance(value, bytes) else super().literal(value)

    def series(self, count: int) -> str:
        return f"generate_series(1::bigint, {count}) s(n)"

    def drop(self) -> None:
        """FORCE does not end a session that holds a slot, and PostgreSQL 12 lacks it."""
        sessions = f"FROM pg_stat_activity WHERE datname = '{self.name}'"
        wait_until(lambda: not self.psql(f"SELECT pg_terminate_backend(pid) {sessions}", "postgres"), "its sessions")
        self.psql(f"DROP DATABASE {self.name}", "postgres")


class Mysql(Database):
    engine = "mysql"
    SESSION = (
        "SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,NO_AUTO_VALUE_ON_ZERO,PIPES_AS_CONCAT,ALLOW_INVALID_DATES',"
        " time_zone = '+00:00', sql_select_limit = 1000000000;\n"
    )

    def __init__(self, server: MysqlServer) -> None:
        self.server = server
        self.name = f"d{next(NUMBERS)}"
        self.address = f"mysql://root@127.0.0.1:{server.port}/{self.name}"
        self.odbc = f"odbc:Driver={{MariaDB Unicode}};Server=127.0.0.1;Port={server.port};Database={self.name};UID=root"
        run_client(self.client("mysql"), f"CREATE DATABASE {self.name} CHARACTER SET utf8mb4")

    def client(self, database: Optional[str] = None) -> list[str]:
        options = "--no-defaults -h127.0.0.1 -uroot --batch -N --binary-mode --default-character-set=utf8mb4"
        return [
            self.server.client,
            *options.split(),
            "--max-allowed-packet=1G",
            f"-P{self.server.port}",
            database or self.name,
        ]

    def run(self, statements: str) -> None:
        run_client(self.client(), self.SESSION + statements)

    def query(self, select: str) -> list[Row]:
        return parse_rows(run_client(self.client(), self.SESSION + select), "NULL")

    def tables(self) -> list[str]:
        return sorted(name for name, kind in self.query("SHOW FULL TABLES") if kind != "VIEW")

    def columns(self, table: str) -> dict[str, str]:
        return {row[0]: row[1] for row in self.query(f"SHOW COLUMNS FROM {self.quote(table)}")}

    def series(self, count: int) -> str:
        if self.server.is_mariadb:
            return f"(SELECT CAST(seq AS SIGNED) n FROM seq_1_to_{count}) s"
        thousand = super().series(1000)[:-1]
        return f"(SELECT a.n * 1000 + b.n - 1000 n FROM {thousand}a, {thousand}b HAVING n <= {count} ORDER BY n) s"

    def drop(self) -> None:
        self.run(f"DROP DATABASE {self.name}")


class Sqlite(Database):
    engine = "sqlite"

    def __init__(self, folder: Path) -> None:
        self.path = folder / f"d{next(NUMBERS)}.db"
        self.address = str(self.path)
        self.odbc = f"odbc:Driver=SQLite3;Database={self.path}"

    def connect(self) -> "contextlib.closing[sqlite3.Connection]":
        connection = sqlite3.connect(self.path, timeout=30, isolation_level=None)
        connection.execute("PRAGMA synchronous = OFF")
        return contextlib.closing(connection)

    def run(self, statements: str) -> None:
        with self.connect() as connection:
            connection.executescript(statements)

    def typed(self, select: str) -> list[Row]:
        """Each value in its storage class."""
        with self.connect() as connection:
            return connection.execute(select).fetchall()

    def query(self, select: str) -> list[Row]:
        return [tuple(None if value is None else str(value) for value in row) for row in self.typed(select)]

    def tables(self) -> list[str]:
        return sorted(
            name
            for name, in self.query("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'")
        )

    def columns(self, table: str) -> dict[str, str]:
        return {row[1]: row[2].lower() for row in self.query(f"PRAGMA table_xinfo({self.quote(table)})")}

    def drop(self) -> None:
        for suffix in ("", "-wal", "-shm", "-journal"):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)
