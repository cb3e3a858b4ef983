"""Lets a test that was written for `scan` run under another capture mode."""

import re
import time

CURSOR = "touched"
UNSEEN = (CURSOR, "_syncline_stamp")


class Tracked:
    """A source whose stamps, cursors and history the test does not see."""

    def __init__(self, db, mode):
        self.__dict__.update(db=db, mode=mode, engine=db.engine)

    def __getattr__(self, name):
        return getattr(self.db, name)

    def __setattr__(self, name, value):
        setattr(self.db, name, value)

    def tables(self):
        return [
            table for table in self.db.tables() if not re.match("_syncline_(capture|changes|queue|readers)$", table)
        ]

    def columns(self, table):
        return {name: kind for name, kind in self.db.columns(table).items() if name not in UNSEEN}

    def run(self, statements):
        """SQLite wants a value for every column, and PostgreSQL fills them in order."""

        def listed(match):
            known = match[1] in self.db.tables() and set(self.db.columns(match[1])) & set(UNSEEN)
            names = ", ".join(map(self.db.quote, self.columns(match[1]))) if known else ""
            return f"INSERT INTO {match[1]} ({names}) {match[2]}" if known else match[0]

        plain = self.engine == "mysql" or self.mode in ("trigger", "log")
        seen = {}
        self.db.run(
            statements
            if plain
            else re.sub(
                r"INSERT INTO (\w+) (VALUES|SELECT)",
                lambda m: seen.get(m[0]) or seen.setdefault(m[0], listed(m)),
                statements,
            )
        )

    def insert(self, table, rows):
        type(self.db).insert(self, table, rows)

    def prepare(self):
        """Gives the options of the mode."""
        if self.mode != "cursor":
            return ["--capture", self.mode]
        for table in self.tables():
            if not table.startswith("_syncline") and CURSOR not in self.db.columns(table):
                add_cursor(self.db, table)
        return ["--cursor", CURSOR, "--drop-columns", CURSOR]


def add_cursor(db, name):
    """A last-modified column in whole seconds, which starts far in the past."""
    table = db.quote(name)
    if db.engine == "mysql":
        db.run(
            f"ALTER TABLE {table} ADD {CURSOR} datetime INVISIBLE DEFAULT now() ON UPDATE now();"
            f"UPDATE {table} SET {CURSOR} = '2020-01-01' + INTERVAL FLOOR(RAND(1) * 1000000) SECOND"
        )
    elif db.engine == "postgres":
        db.run(
            f"ALTER TABLE {table} ADD {CURSOR} timestamptz(0);"
            f"UPDATE {table} SET {CURSOR} = timestamptz '2020-01-01' + random() * interval '10 days';"
            "CREATE OR REPLACE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS"
            f" 'BEGIN NEW.{CURSOR} := now(); RETURN NEW; END';"
            f"CREATE TRIGGER touch BEFORE INSERT OR UPDATE ON {table} FOR EACH ROW EXECUTE FUNCTION touch()"
        )
    else:
        touch = f"ON {table} BEGIN UPDATE {table} SET {CURSOR} = datetime('now') WHERE rowid = NEW.rowid; END;"
        db.run(
            f"ALTER TABLE {table} ADD {CURSOR} DATETIME;"
            f"UPDATE {table} SET {CURSOR} = datetime('2020-01-01', abs(random() % 1000000) || ' seconds');"
            f'CREATE TRIGGER "new {name}" AFTER INSERT {touch} CREATE TRIGGER "old {name}" AFTER UPDATE {touch}'
        )


def ripen(db):
    """MySQL dates a definition only to the second, so a small table from this second is compared again next time."""
    young = (
        "SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND CREATE_TIME > NOW(6) - INTERVAL"
        " 1100000 MICROSECOND"
    )
    while db.engine == "mysql" and db.query(young):
        time.sleep(0.1)


def installed(db):
    """All that a source holds besides its rows."""
    listing = {
        "postgres": (
            "SELECT relname::text FROM pg_class WHERE relnamespace = 'public'::regnamespace UNION ALL SELECT"
            " tgname::text FROM pg_trigger WHERE NOT tgisinternal UNION ALL SELECT proname::text FROM pg_proc WHERE"
            " pronamespace = 'public'::regnamespace UNION ALL SELECT pubname::text FROM pg_publication UNION ALL SELECT"
            " slot_name::text FROM pg_replication_slots WHERE database = current_database()"
        ),
        "mysql": "SELECT TRIGGER_NAME FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = DATABASE()",
        "sqlite": "SELECT name FROM sqlite_schema",
    }[db.engine]
    db = getattr(db, "db", db)
    return sorted(db.query(listing)), {table: db.columns(table) for table in db.tables()}


def history(db):
    """The number of entries."""
    return db.count("_syncline_changes") + (db.count("_syncline_queue") if db.engine == "mysql" else 0)
