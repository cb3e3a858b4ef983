"""Public sample databases, which are kept outside the project, in ../shared/data."""

import random
import re
import shutil

import pytest
from program import ROOT, Route

DATA = ROOT.parent / "shared/data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the sample databases in ../shared/data are not here")


def load(db, sample):
    if db.engine == "sqlite":
        shutil.copyfile(
            DATA / {"chinook": "chinook/Chinook_Sqlite.sqlite", "sakila": "sakila-sqlite/sakila.db"}[sample], db.path
        )
    elif sample == "pagila":
        db.run((DATA / "pagila/pagila-schema.sql").read_text() + (DATA / "pagila/pagila-data.sql").read_text())
    else:
        script = (DATA / f"chinook/Chinook_{'MySql' if db.engine == 'mysql' else 'PostgreSql'}.sql").read_text(
            "utf-8-sig"
        )
        db.run(re.split(r"\\c chinook;|USE `Chinook`;", script)[1])


def change_at_random(db, rng):
    """Moves some keys, deletes some rows and edits some text, in each table that starts with a number."""
    statements = {
        "postgres": ["SET session_replication_role = replica"],
        "mysql": ["SET foreign_key_checks = 0"],
        "sqlite": (
            [f"DROP TRIGGER {name}" for name, in db.query("SELECT name FROM sqlite_schema WHERE type = 'trigger'")]
            if db.engine == "sqlite"
            else []
        ),
    }[db.engine]
    for table in db.tables():
        types = db.columns(table)
        first, name = db.quote(next(iter(types))), db.quote(table)
        statements.append(
            f"UPDATE {name} SET {first} = {first} + 30000 WHERE {first} % 53 = {rng.randrange(53)} AND {first} < 2000"
        )
        statements.append(f"DELETE FROM {name} WHERE {first} % 31 = {rng.randrange(31)}")
        for column in [c for c, t in types.items() if re.match("text|n?varchar|character varying", t)][:1]:
            statements.append(f"UPDATE {name} SET {db.quote(column)} = 'édited' WHERE {first} % 7 = {rng.randrange(7)}")
    db.run(";".join(statements))


def key_columns(db, table):
    if db.engine == "sqlite":
        return [int(row[0]) for row in db.query(f"PRAGMA table_info({db.quote(table)})") if row[5] != "0"]
    if db.engine == "mysql":
        return [at for at, row in enumerate(db.query(f"SHOW COLUMNS FROM {db.quote(table)}")) if row[3] == "PRI"]
    return [
        int(n) - 1
        for n, in db.query(
            f"SELECT unnest(conkey) FROM pg_constraint WHERE contype = 'p' AND conrelid = '{table}'::regclass"
        )
    ]


def expected_counts(db, table, before):
    after, key = set(db.query(f"SELECT * FROM {db.quote(table)}")), key_columns(db, table)
    came, went = (
        {tuple(row[at] for at in key) if key else row for row in rows} for rows in (after - before, before - after)
    )
    return len(came - went), len(came & went), len(went - came), 0


@pytest.mark.parametrize("target", ["postgres", "mysql", "sqlite"])
@pytest.mark.parametrize(
    "sample, source",
    [
        ("chinook", "postgres"),
        ("chinook", "mysql"),
        ("chinook", "sqlite"),
        ("pagila", "postgres"),
        ("sakila", "sqlite"),
    ],
)
def test_sample(database, sample, source, target):
    route = Route(database(source), database(target))
    db = route.source
    load(db, sample)
    assert route.sync().counts()[0] > 15_000
    route.check()
    before = {table: set(db.query(f"SELECT * FROM {db.quote(table)}")) for table in db.tables()}
    change_at_random(db, random.Random(sample))
    result = route.sync()
    assert {table: result.counts(table) for table in before} == {
        t: expected_counts(db, t, rows) for t, rows in before.items()
    }
    assert min(result.counts()[:3]) > 50
    route.check()
