"""Backups, made and restored with each engine's own tools."""

import contextlib
import sqlite3
from pathlib import Path

from harness.databases import Database, Mysql, Postgres, Sqlite, run_client
from harness.servers import program


class Backup:
    def __init__(self, db: Database) -> None:
        if isinstance(db, Sqlite):
            self.image = sqlite3.connect(":memory:")
            with db.connect() as connection:
                connection.backup(self.image)
        elif isinstance(db, Postgres):
            self.dump = run_client([program("pg_dump", db.server.programs), db.address], "")
        else:
            assert isinstance(db, Mysql)
            dumper = str(Path(db.server.client).with_name("mysqldump"))
            options = f"--no-defaults -h127.0.0.1 -uroot -P{db.server.port} --hex-blob --single-transaction {db.name}"
            limit = db.value("SELECT @@global.sql_select_limit")  # it would cut the dump short
            db.run("SET GLOBAL sql_select_limit = DEFAULT")
            self.dump = run_client([dumper, *options.split()], "")
            db.run(f"SET GLOBAL sql_select_limit = {limit}")

    def restore(self, db: Database) -> None:
        """Into the database that it was made from, or into another of that engine, which becomes a clone."""
        if isinstance(db, Sqlite):
            with contextlib.closing(sqlite3.connect(db.path)) as connection:
                self.image.backup(connection)
            return
        db.drop()
        if isinstance(db, Postgres):
            db.psql(f"CREATE DATABASE {db.name}", "postgres")
            db.run(self.dump)
        else:
            assert isinstance(db, Mysql)
            run_client(
                db.client("mysql"), f"CREATE DATABASE {db.name} CHARACTER SET utf8mb4; USE {db.name};{self.dump}"
            )
