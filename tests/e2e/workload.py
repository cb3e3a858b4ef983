"""Seeded tables and changes, with a model that knows what each run must count."""

import contextlib
import threading
import uuid

WORDS = ["ant", "Bee", "cat ", "Dog", "_x", "é", "🦊", "", "O'Neil", "a\\b", "tab\there", "line\nbreak", "NULL", "\\N"]


def key_kinds(engine):
    """For each kind of key: its columns, and a function from a random source and a serial number to its values."""
    binary = {"postgres": "bytea", "mysql": "varbinary(20)", "sqlite": "BLOB"}[engine]
    uuid_type = "char(36)" if engine == "mysql" else "uuid"
    return {
        "integer": (["integer"], lambda rng, n: (n - 40,)),
        "sparse": (
            ["bigint"],
            lambda rng, n: (rng.choice([1, -1]) * (rng.getrandbits(rng.choice([8, 50])) << 13 | n),),
        ),
        "text": (["varchar(30)"], lambda rng, n: (f"{rng.choice(WORDS)}{n}",)),
        "uuid": ([uuid_type], lambda rng, n: (str(uuid.UUID(int=rng.getrandbits(128))),)),
        "binary": ([binary], lambda rng, n: (rng.randbytes(rng.randrange(4)) + n.to_bytes(4, "big"),)),
        "composite": (["integer", "varchar(30)"], lambda rng, n: (rng.randrange(2000), f"{rng.choice(WORDS)}{n}")),
    }


class KeyedTable:
    def __init__(self, db, name, kind, rng):
        self.db, self.name, self.rng = db, name, rng
        types, self.make_key = key_kinds(db.engine)[kind]
        self.key = [f"k{i}" for i in range(len(types))]
        self.rows, self.synced, self.gone, self.serial = {}, {}, [], 0
        columns = "".join(f"{name} {declared} NOT NULL, " for name, declared in zip(self.key, types))
        db.run(f"CREATE TABLE {name} ({columns}n integer, s varchar(40), PRIMARY KEY ({', '.join(self.key)}))")

    def values(self):
        return self.rng.choice([None, self.rng.randrange(1000)]), self.rng.choice([None, *WORDS])

    def insert(self, count):
        """Some of the new rows take keys that were deleted earlier."""
        new = []
        for _ in range(count):
            self.serial += 1
            key = self.gone.pop() if self.gone and self.rng.random() < 0.3 else self.make_key(self.rng, self.serial)
            self.rows[key] = self.values()
            new.append(key + self.rows[key])
        self.db.insert(self.name, new)

    def change(self, updates, deletes):
        statements = []
        for at, key in enumerate(self.rng.sample(list(self.rows), updates + deletes)):
            where = " AND ".join(f"{name} = {self.db.literal(value)}" for name, value in zip(self.key, key))
            if at < updates:
                n, s = self.rows[key] = self.values()
                statements.append(
                    f"UPDATE {self.name} SET n = {self.db.literal(n)}, s = {self.db.literal(s)} WHERE {where}"
                )
            else:
                del self.rows[key]
                self.gone.append(key)
                statements.append(f"DELETE FROM {self.name} WHERE {where}")
        self.db.run(";".join(["BEGIN", *statements, "COMMIT"]))

    def expected(self):
        """The counts of a run made now."""
        now, before, self.synced = self.rows, self.synced, dict(self.rows)
        updated = sum(before[key] != values for key, values in now.items() if key in before)
        return len(now.keys() - before.keys()), updated, len(before.keys() - now.keys()), 0


def fill(db, rows, table="t", key="integer"):
    """A table of about 130 bytes a row."""
    declared, expression = {
        "integer": ("integer PRIMARY KEY", "n"),
        "text": ("varchar(30) NOT NULL PRIMARY KEY", "'k' || (n * 7919 % 1000003)"),
        "none": ("integer", "n - n % 2"),
    }[key]
    db.run(
        f"CREATE TABLE {table} (id {declared}, n integer, s varchar(200));"
        f"INSERT INTO {table} SELECT {expression}, n - n % 2, '{'x' * 100}' FROM {db.series(rows)}"
    )


@contextlib.contextmanager
def writing(work):
    stop, failures = threading.Event(), []

    def loop():
        try:
            while not stop.wait(0.02):
                work()
        except Exception as error:
            failures.append(error)

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    assert not failures
