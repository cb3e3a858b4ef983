"""A bank whose every transaction keeps each account equal to the sum of its entries."""

import contextlib
import itertools
import threading
import time

from judge import DELETED_AT

from harness.sessions import Session

ACCOUNTS = 60
SCHEMA = """
CREATE TABLE accounts (id integer NOT NULL, balance bigint NOT NULL, touched bigint, PRIMARY KEY (id));
CREATE TABLE entries (id varchar(30) NOT NULL, payer integer, payee integer, amount integer, touched bigint,
                      memo varchar(200), PRIMARY KEY (id));
"""
# It has no key, so a row that came twice would show.
VISITS = "CREATE TABLE visits (account integer, touched bigint);"
SERIALS = itertools.count()


def open_bank(db, schema=SCHEMA):
    db.run(f"{schema} INSERT INTO accounts SELECT n, 0, 0 FROM {db.series(ACCOUNTS)}")


def imbalance(soft=False):
    """One statement, and so one snapshot. It counts the accounts that differ from their entries."""
    live = f"WHERE {DELETED_AT} IS NULL" * soft
    return (
        f"SELECT count(*) FROM (SELECT id FROM (SELECT id, balance AS amount FROM accounts {live}"
        f" UNION ALL SELECT payer, amount FROM entries {live} UNION ALL SELECT payee, -amount FROM entries {live}) a"
        " GROUP BY id HAVING sum(amount) <> 0) b"
    )


class Client:
    """Repeats `step` on a connection of its own, which it opens again after any error."""

    pause_seconds = 0.015

    def __init__(self, db):
        self.db, self.session, self.thread = db, None, None
        self.stopping, self.steps = threading.Event(), 0

    def start(self):
        self.stopping.clear()
        self.thread = threading.Thread(target=self.loop, daemon=True)
        self.thread.start()

    def stop(self):
        self.stopping.set()
        self.thread.join(90)
        assert not self.thread.is_alive(), f"the application is stuck on {self.db.engine}"

    def loop(self):
        while not self.stopping.wait(self.pause_seconds):
            try:
                self.session = self.session or Session(self.db)
                self.step()
                self.steps += 1
            except RuntimeError:
                self.hang_up()
                self.stopping.wait(0.1)
        self.hang_up()

    def hang_up(self):
        if self.session is not None:
            with contextlib.suppress(BrokenPipeError):
                self.session.close()
        self.session = None


class Teller(Client):
    """Makes transfers, takes some of its own back, and abandons others. A few take their time."""

    def __init__(self, db, rng, has_visits=False):
        super().__init__(db)
        self.rng, self.has_visits = rng, has_visits
        self.recent, self.committed = [], set()

    def forget(self):
        """After a restore, its entries may be gone."""
        self.recent, self.committed = [], set()

    def step(self):
        rng, now = self.rng, time.time_ns() // 1000
        takes_back = self.recent and rng.random() < 0.25
        if takes_back:
            key, payer, payee, amount = self.recent.pop(rng.randrange(len(self.recent)))
            self.committed.discard(key)
            amount, statement = -amount, f"DELETE FROM entries WHERE id = '{key}'"
        else:
            key, amount = f"e{next(SERIALS)}", rng.randrange(1, 1000)
            payer, payee = sorted(rng.sample(range(1, ACCOUNTS + 1), 2))
            values = f"'{key}', {payer}, {payee}, {amount}, {now}, '{'é' * rng.randrange(90)}'"
            statement = f"INSERT INTO entries (id, payer, payee, amount, touched, memo) VALUES ({values})"
        self.session.run("BEGIN IMMEDIATE" if self.db.engine == "sqlite" else "BEGIN", statement)
        for account, change in ((payer, -amount), (payee, amount)):
            touch = f", touched = {now}" * self.has_visits
            self.session.run(f"UPDATE accounts SET balance = balance + {change}{touch} WHERE id = {account}")
        if self.has_visits and rng.random() < 0.2:
            self.session.run(f"INSERT INTO visits (account, touched) VALUES ({payer % 3}, 1)")
        if rng.random() < 0.02:
            time.sleep(0.3)
        abandons = rng.random() < 0.05
        self.session.run("ROLLBACK" if abandons else "COMMIT")
        if not takes_back and not abandons:
            self.recent.append((key, payer, payee, amount))
            self.committed.add(key)


class Migrator(Client):
    """Adds and drops columns and indexes, widens a column, and makes tables."""

    pause_seconds = 1.5

    def __init__(self, db, rng):
        super().__init__(db)
        self.rng, self.columns, self.done = rng, [], []

    def step(self):
        name, table = f"x{next(SERIALS)}", self.rng.choice(["accounts", "entries"])
        width = 200 + int(name[1:]) // 50
        choices = [
            [f"ALTER TABLE {table} ADD COLUMN {name} integer DEFAULT 7"],
            [f"CREATE INDEX {name} ON {table} (touched)", f"DROP INDEX {name}" + f" ON {table}" * self.is_mysql()],
            [
                f"CREATE TABLE {name} (id integer NOT NULL, touched bigint, PRIMARY KEY (id))",
                f"INSERT INTO {name} (id, touched) VALUES (1, 1), (2, 2)",
            ],
        ]
        if self.db.engine != "sqlite":
            widening = "MODIFY memo" if self.is_mysql() else "ALTER memo TYPE"
            choices.append([f"ALTER TABLE entries {widening} varchar({width})"])
        statements = self.rng.choice(choices) if self.rng.random() < 0.5 else []
        if statements is choices[0]:
            self.columns.append((table, name))
        if len(self.columns) > 2:
            statements = ["ALTER TABLE {} DROP COLUMN {}".format(*self.columns.pop(0)), *statements]
        if self.db.engine == "postgres":
            self.session.run("SET lock_timeout = '1s'")
        elif self.is_mysql():
            self.session.run("SET lock_wait_timeout = 1")
        for statement in statements:
            self.done.append(statement)
            self.session.run(statement)

    def repeat(self):
        """The schema changes that a restore has lost. One that failed at the time may fail again."""
        with Session(self.db) as session:
            for statement in self.done:
                with contextlib.suppress(RuntimeError):
                    if not statement.startswith("INSERT"):
                        session.run(statement)

    def is_mysql(self):
        return self.db.engine == "mysql"


class Auditor(Client):
    pause_seconds = 0.04

    def __init__(self, db, soft=False):
        super().__init__(db)
        self.query, self.findings = imbalance(soft), []

    def step(self):
        if (accounts := self.session.ask(self.query)) != "0":
            self.findings.append((time.strftime("%T"), accounts))
