"""The benchmark's tables. Each is made in PostgreSQL, MySQL and SQLite by that engine's own SQL."""

from dataclasses import dataclass
from typing import Callable

from harness.databases import Database


@dataclass(frozen=True)
class Column:
    name: str
    declared: str
    value: str  # an expression over n
    check: str  # a whole number that depends on the value, and is the same on every engine


@dataclass(frozen=True)
class Shape:
    columns: Callable[[str], list[Column]]  # of the engine
    rows: int
    tables: int = 1

    def table_names(self) -> list[str]:
        return [f"t{number}" for number in range(self.tables)]

    def definition(self, engine: str) -> str:
        return ", ".join(f"{column.name} {column.declared}" for column in self.columns(engine))

    def create(self, db: Database, rows: int) -> None:
        columns = self.columns(db.engine)
        values = ", ".join(column.value for column in columns)
        db.run(
            "".join(
                f"CREATE TABLE {name} ({self.definition(db.engine)}, PRIMARY KEY ({columns[0].name}));"
                f"INSERT INTO {name} SELECT {values} FROM {db.series(rows)};"
                for name in self.table_names()
            )
        )
        db.run({"postgres": "VACUUM ANALYZE", "mysql": "ANALYZE TABLE t0", "sqlite": "SELECT 1"}[db.engine])

    def change(self, db: Database, amount: int) -> None:
        """Adds a multiple of 100 to one row in a hundred, scattered over the table."""
        column = next(each.name for each in self.columns(db.engine)[1:] if each.declared == "integer")
        update = f"SET {column} = {column} + {amount} WHERE {column} % 100 = 7"
        db.run("".join(f"UPDATE {name} {update};" for name in self.table_names()))
        if db.engine == "postgres":
            db.run("VACUUM")

    def damage(self, db: Database) -> None:
        """Changes about 200 scattered rows of the first table."""
        column = next(each.name for each in self.columns(db.engine)[1:] if each.declared == "integer")
        db.run(f"UPDATE t0 SET {column} = {column} + 1 WHERE {self.columns(db.engine)[0].check} % 10007 = 8")

    def checksum(self, db: Database) -> list[int]:
        sums = ", ".join(f"sum({column.check})" for column in self.columns(db.engine))
        live = " WHERE _syncline_deleted_at IS NULL" if "_syncline_deleted_at" in db.columns("t0") else ""
        selects = [f"SELECT count(*), {sums} FROM {name}{live}" for name in self.table_names()]
        rows = db.query(" UNION ALL ".join(selects))
        return [int(float(cell) if "." in cell else cell) for row in rows for cell in (each or "-1" for each in row)]


def number(name: str, declared: str, value: str) -> Column:
    return Column(name, declared, value, f"{name} % 1000003")


def words(name: str, declared: str, value: str) -> Column:
    return Column(name, declared, value, f"coalesce(length(replace({name}, '1', '')), 7)")


def key(engine: str) -> Column:
    return number("id", "INTEGER" if engine == "sqlite" else "bigint", "n")


def orders(engine: str) -> list[Column]:
    day, moment, seconds = {
        "postgres": (
            "date '2020-01-01' + (n % 1500)::int",
            "timestamp '2020-01-01' + n * interval '37.000123 s'",
            "floor(extract(epoch FROM {}))",
        ),
        "mysql": (
            "'2020-01-01' + INTERVAL n % 1500 DAY",
            "TIMESTAMP '2020-01-01 00:00:00' + INTERVAL n * 37000123 MICROSECOND",
            "TIMESTAMPDIFF(SECOND, '1970-01-01', {})",
        ),
        "sqlite": (
            "date('2020-01-01', (n % 1500) || ' days')",
            "datetime('2020-01-01', (n * 37000123 / 1000000) || ' seconds') || printf('.%06d', n * 123 % 1000000)",
            "unixepoch(substr({}, 1, 19))",
        ),
    }[engine]
    return [
        key(engine),
        number("customer_id", "integer", "n * 7919 % 100000"),
        words("status", "varchar(20)", "CASE n % 4 WHEN 0 THEN 'new' WHEN 1 THEN 'paid' ELSE 'delivered' END"),
        words("email", "varchar(80)", "'customer.' || (n * 7919 % 100000) || '@example.com'"),
        Column("total", "decimal(12,2)", "n * 31 % 1000000 / 100.0", "round(total * 100)"),
        Column("weight", "double precision", "n * 17 % 100000 / 1000.0", "round(weight * 1000)"),
        Column("gift", "boolean", "n % 3 = 0", "CAST(gift AS integer)" if engine == "postgres" else "gift"),
        Column("due", "date", day, seconds.format("due") + " % 1000003"),
        Column(
            "created",
            "datetime(6)" if engine == "mysql" else "timestamp",
            moment,
            seconds.format("created") + " % 1009",
        ),
        words(
            "note",
            "text",
            "CASE WHEN n % 5 > 0 THEN 'Please leave parcel ' || n || ' with the neighbour at the back door' END",
        ),
    ]


def narrow(engine: str) -> list[Column]:
    return [key(engine), number("a", "integer", "n % 1000"), number("b", "integer", "n * 7919 % 1000003")]


def wide(engine: str) -> list[Column]:
    return [key(engine)] + [
        (
            number(f"c{i}", "integer", f"n * {i} % 100003")
            if i % 2
            else words(f"c{i}", "varchar(20)", f"'v' || (n * {i} % 9973)")
        )
        for i in range(1, 100)
    ]


def blobs(engine: str) -> list[Column]:
    declared, value = {
        "postgres": (
            "bytea",
            "(SELECT string_agg(sha512(int8send(n * 20000 + i)), '') FROM generate_series(1, 16384) i)",
        ),
        "mysql": ("longblob", "REPEAT(RANDOM_BYTES(1024), 1024)"),
        "sqlite": ("BLOB", "randomblob(1048576)"),
    }[engine]
    return [key(engine), Column("data", declared, value, "length(data)"), number("a", "integer", "n")]


def text_key(engine: str) -> list[Column]:
    scattered = "(n * 2654435761 % 4294967296) || '-' || (n * 40503 % 65536) || '-order'"
    return [words("id", "varchar(40) NOT NULL", scattered), *orders(engine)[1:]]


SHAPES = {
    "orders": Shape(orders, 2_000_000),
    "narrow": Shape(narrow, 5_000_000),
    "wide": Shape(wide, 200_000),
    "blobs": Shape(blobs, 300),
    "text-key": Shape(text_key, 2_000_000),
    "many": Shape(orders, 100, tables=500),
    "tiny": Shape(orders, 100),
}
