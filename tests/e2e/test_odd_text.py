"""Quotes, markup, formulas and placeholders in every name and value."""

import csv

import pytest
from outside import FORMATS
from program import syncline

ODD = ["""=1+'a"b`c""", "<b>&amp;{0}%s?$1", "x\\'); -- /*;\\", "@a,b;c $$ :n{}"]
TABLE = """-<i>'"`{}%$$\\t"""


def create(db):
    table, (key, *others) = db.quote(TABLE), map(db.quote, ODD)
    columns = "".join(f", {name} varchar(60) DEFAULT {db.literal(ODD[2])}" for name in others)
    db.run(f"CREATE TABLE {table} ({key} varchar(60) NOT NULL PRIMARY KEY{columns})")
    db.run(f"CREATE INDEX {db.quote(ODD[1])} ON {table} ({others[0]})")
    db.insert(table, [[text, *ODD[1:]] for text in ODD])
    return table


def change(db, table):
    key, first = map(db.quote, ODD[:2])
    db.run(f"UPDATE {table} SET {first} = {db.literal(ODD[0])}; DELETE FROM {table} WHERE {key} = {db.literal(ODD[2])}")


@pytest.mark.modes("scan stamp trigger log")
def test_one_way(route):
    table = create(route.source)
    route.settle()
    change(route.source, table)
    assert route.sync().counts() == (0, 3, 1, 0)
    route.check(TABLE)
    assert syncline("inspect", route.source.address, "--json").json["tables"][0]["name"] == TABLE
    assert syncline("status", route.target.address, "--json").json["tables"][0]["name"] == TABLE
    route.command("cutover")
    assert route.target.tables() == [TABLE] and list(route.target.columns(TABLE)) == ODD


@pytest.mark.modes("scan", spread=True)
def test_two_way(chain):
    table = create(chain.head)
    chain.add("--description", ODD[2])
    chain.publish()
    chain.head.run(f"UPDATE {table} SET {chain.head.quote(ODD[1])} = 'head'")
    change(chain.b, table)
    chain.publish()
    assert {conflict["table"] for conflict in chain.conflicts()} == {TABLE}
    chain.settle()
    assert chain.listed()["description"] == ODD[2]


@pytest.mark.parametrize("ending", FORMATS)
def test_files(desk, database, ending):
    create(desk.db)
    desk.export(f"out/*.{ending}")
    (path,) = (desk.folder / "out").glob(f"*.{ending}")
    if ending == "csv":
        assert not [cell for row in csv.reader(path.open()) for cell in row if cell[0] in "=+-@"]
    back = database("sqlite")
    desk.run("sync", f"out/*.{ending}", back.address, "--deletes", "hard", "--target-table", "t")
    assert list(back.columns("t")) == ODD
    assert sorted(back.query("SELECT * FROM t")) == sorted((text, *ODD[1:]) for text in ODD)
