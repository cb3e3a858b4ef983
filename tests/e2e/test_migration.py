"""--ddl full, foreign keys and cutover."""

import random

import pytest
from program import ROOT, Route, syncline
from workload import writing

routes = pytest.mark.routes
FULL = ("--ddl", "full")
COUNTER = {
    "postgres": "serial PRIMARY KEY",
    "mysql": "int unsigned AUTO_INCREMENT PRIMARY KEY",
    "sqlite": "INTEGER PRIMARY KEY AUTOINCREMENT",
}
UNCHECKED = {
    "postgres": "SET session_replication_role = replica;",
    "mysql": "SET foreign_key_checks = 0;",
    "sqlite": "",
}


def refuses(db, statement):
    with pytest.raises(Exception, match="(?i)foreign key|unique|duplicate"):
        db.run("PRAGMA foreign_keys = ON;" * (db.engine == "sqlite") + statement)


def company(db):
    """A cycle, a self-reference, a cascade two deep and a unique column."""
    later = "ALTER TABLE dept ADD FOREIGN KEY (boss) REFERENCES staff (id);"
    at_once = ", FOREIGN KEY (boss) REFERENCES staff (id)" if db.engine == "sqlite" else ""
    db.run(
        f"CREATE TABLE dept (id integer PRIMARY KEY, boss integer NOT NULL{at_once});CREATE TABLE staff (id integer"
        " PRIMARY KEY, dept integer NOT NULL, mentor integer, desk integer NOT NULL UNIQUE, FOREIGN KEY (dept)"
        " REFERENCES dept (id) ON DELETE CASCADE, FOREIGN KEY (mentor) REFERENCES staff (id));CREATE TABLE task (id"
        " integer PRIMARY KEY, owner integer NOT NULL, FOREIGN KEY (owner) REFERENCES staff (id) ON DELETE CASCADE);"
        + ("" if at_once else later)
    )


def reorganise(db, rng):
    """Replaces departments, and deals mentors and desks anew. Tasks of those who stay are untouched."""
    depts, staff = rng.sample(range(1, 9), 3), [1, 2, 3, *rng.sample(range(4, 40), 25)]
    desks = rng.sample(range(28), 28)
    people = [f"({id}, {rng.choice(depts)}, {rng.choice(staff)}, {desk})" for id, desk in zip(staff, desks)]
    db.run(
        f"{UNCHECKED[db.engine]} BEGIN; DELETE FROM task; DELETE FROM staff; DELETE FROM dept;"
        f"INSERT INTO dept VALUES {', '.join(f'({id}, {rng.choice(staff)})' for id in depts)};"
        f"INSERT INTO staff VALUES {', '.join(people)}; INSERT INTO task VALUES (1, 1), (2, 2), (3, 3); COMMIT"
    )


def orphans(db):
    links = [
        ("dept", "boss", "staff"),
        ("staff", "dept", "dept"),
        ("staff", "mentor", "staff"),
        ("task", "owner", "staff"),
    ]
    return sum(db.count(child, f"{column} NOT IN (SELECT id FROM {parent})") for child, column, parent in links)


@pytest.mark.parametrize("made_by", ["syncline", "user"])
def test_h22_foreign_keys_hold_whatever_the_order_of_changes(route, made_by):
    rng = random.Random(11)
    company(route.source)
    if route.target.engine == "postgres":  # no superuser
        role = f"owner_{route.target.name}"
        route.target.run(f"CREATE ROLE {role} LOGIN PASSWORD 'pw'; GRANT ALL ON SCHEMA public TO {role}")
        route.target.address = route.target.address.replace("postgres@", f"{role}:pw@")
    if made_by == "user":
        company(route.target)
        if route.target.engine == "postgres":
            route.target.run("".join(f"ALTER TABLE {table} OWNER TO {role};" for table in route.target.tables()))
    reorganise(route.source, rng)
    route.step("SELECT 1", *FULL)
    for turn in range(6):
        reorganise(route.source, rng)
        route.sync(
            env={"SYNCLINE_CRASH_AT": rng.choice(["rows-written:2", "before-commit:2", "after-commit"])}, status=-9
        )
        assert orphans(route.target) == 0
        reorganise(route.source, rng)
        route.step("SELECT 1")
    assert [table["statements"] + table["notes"] for table in route.sync().json["tables"]] == [[]] * 3
    refuses(route.target, "INSERT INTO task VALUES (9, 999)")
    refuses(route.target, "UPDATE staff SET desk = 5")


def test_a_row_whose_parent_is_left_out_is_a_reject(route):
    company(route.source)
    route.source.run(
        UNCHECKED[route.source.engine]
        + "INSERT INTO dept VALUES (1, 1); INSERT INTO staff VALUES (1, 1, NULL, 1), (2, 1, 1, 2);"
        "INSERT INTO task VALUES (1, 1), (2, 2)"
    )
    route.sync(*FULL)
    assert "Sync both tables" in route.sync("--table", "staff", "--where", "id = 1", status=1).err
    route.source.run(UNCHECKED[route.source.engine] + "DELETE FROM staff WHERE id = 2")
    for _ in range(2):
        assert route.sync(status=3).counts("task") == (0, 0, 0, 1)
        assert orphans(route.target) == 0 and "refers to a row" in route.rejects()[0]["cause"]
    assert route.step("INSERT INTO staff VALUES (2, 1, 1, 2)") == (2, 0, 0, 0)


@pytest.mark.parametrize("first", [FULL, ()])
def test_h52_cutover_leaves_a_database_that_an_application_can_write(route, first):
    reference = "int unsigned" if route.source.engine == "mysql" else "smallint"
    route.source.run(
        f"CREATE TABLE t (id {COUNTER[route.source.engine]}, s varchar(9) NOT NULL DEFAULT 'it''s', n decimal(5,2)"
        " DEFAULT -1.5, flag boolean DEFAULT true, made timestamp DEFAULT CURRENT_TIMESTAMP, code integer UNIQUE,"
        f" CHECK (n < 100));CREATE TABLE c (id integer PRIMARY KEY, t_id {reference}, FOREIGN KEY (t_id) REFERENCES t"
        " (id));INSERT INTO t (code) VALUES (1), (2), (3); INSERT INTO t (id) VALUES (70); INSERT INTO c VALUES (1,"
        " 70);CREATE VIEW recent AS SELECT id FROM t"
    )
    route.step("SELECT 1", *first)
    route.step("DELETE FROM t WHERE id = 2")
    route.source.run("DELETE FROM t WHERE id = 3")
    result = route.command("cutover")
    assert result.table()["erased"] == (0 if first else 1)
    assert "view recent" in result.json["not_carried_over"] and "check" in str(result.json["not_carried_over"])
    assert route.target.tables() == ["c", "t"] and list(route.target.columns("t")) == list(route.source.columns("t"))
    route.check()
    route.target.run("INSERT INTO t (code) VALUES (4)")
    [(id, s, n)] = route.target.query("SELECT id, s, n FROM t WHERE code = 4 AND made > '2020-01-01' AND flag = '1'")
    assert (int(id) > 70, s, float(n)) == (True, "it's", -1.5)
    refuses(route.target, "INSERT INTO t (code) VALUES (4)")
    refuses(route.target, "INSERT INTO c VALUES (2, 2)")


def test_counters_pass_keys_that_the_source_has_used_and_deleted(route):
    route.source.run(f"CREATE TABLE t (id {COUNTER[route.source.engine]}, n integer); INSERT INTO t (n) VALUES (1)")
    route.sync(*FULL)
    route.step("INSERT INTO t (n) VALUES (2), (3); DELETE FROM t WHERE n > 1")
    route.target.run("INSERT INTO t (n) VALUES (9)")
    assert int(route.target.value("SELECT id FROM t WHERE n = 9")) > 3


def test_constraints_follow_the_source(route):
    route.step(
        (
            "CREATE TABLE p (id integer PRIMARY KEY); CREATE TABLE t (id integer PRIMARY KEY, p integer, FOREIGN KEY"
            " (p) REFERENCES p (id));CREATE UNIQUE INDEX one ON t (p); INSERT INTO p VALUES (1); INSERT INTO t VALUES"
            " (1, 1)"
        ),
        *FULL,
    )
    route.step(
        "DROP TABLE t; DROP TABLE p; CREATE TABLE p (id bigint PRIMARY KEY); INSERT INTO p VALUES (1),"
        " (5000000000);CREATE TABLE t (id integer PRIMARY KEY, p bigint, FOREIGN KEY (p) REFERENCES p (id)); INSERT"
        " INTO t VALUES (1, 1), (2, 1)"
    )
    refuses(route.target, "INSERT INTO t VALUES (3, 7)")
    route.step("DROP TABLE t; CREATE TABLE t (id integer PRIMARY KEY, p bigint); INSERT INTO t VALUES (1, 7)")


@routes(source="sqlite", target="postgres")
def test_a_cutover_that_finds_a_fault_keeps_the_bookkeeping(route):
    route.step("CREATE TABLE t (id INTEGER PRIMARY KEY, s TEXT); INSERT INTO t VALUES (1, 'a')", *FULL)
    assert "hard deletes" in route.sync("--deletes", "soft", status=2).err
    route.target.run("UPDATE t SET s = 'b'")
    route.command("cutover", status=4)
    route.source.run("UPDATE t SET s = char(0)")
    route.command("cutover", status=3)
    assert len(route.rejects()) == 1


def sakila_in_mariadb(database):
    """The SQLite edition, moved there with its keys, and given back the types that the MySQL edition has."""
    origin, db = database("sqlite"), database("mysql")
    origin.path.write_bytes((ROOT.parent / "shared/data/sakila-sqlite/sakila.db").read_bytes())
    syncline("cutover", origin.address, db.address)
    changes = [
        f"ALTER TABLE {table} MODIFY {table}_id bigint NOT NULL AUTO_INCREMENT;"
        for table in ("actor", "customer", "rental", "payment")
    ]
    db.run(
        "SET foreign_key_checks = 0;"
        + "".join(changes)
        + "ALTER TABLE film MODIFY rating enum('G','PG','PG-13','R','NC-17') DEFAULT 'G';ALTER TABLE rental MODIFY"
        " last_update timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP;CREATE VIEW"
        " actor_names AS SELECT first_name FROM actor; CREATE PROCEDURE report() SELECT 1;CREATE TRIGGER upper_name"
        " BEFORE INSERT ON actor FOR EACH ROW SET NEW.last_name = UPPER(NEW.last_name)"
    )
    return db


@pytest.mark.skipif(
    not (ROOT.parent / "shared/data").is_dir(), reason="the sample databases in ../shared/data are not here"
)
def test_sakila_moves_from_mariadb_to_postgresql_under_writes(database):
    route, rng = Route(sakila_in_mariadb(database), database("postgres")), random.Random(12)
    rent = "INSERT INTO rental (rental_date, inventory_id, customer_id, staff_id) VALUES (NOW(), {}, {}, 1)"

    def work():
        route.source.run(
            f"BEGIN; {rent.format(rng.randint(1, 4000), rng.randint(1, 500))};INSERT INTO payment (customer_id,"
            " staff_id, rental_id, amount, payment_date, last_update) VALUES (1, 1, LAST_INSERT_ID(), 2.99, NOW(),"
            f" NOW());DELETE FROM rental WHERE rental_id = {rng.randint(1, 16000)}; COMMIT"
        )

    with writing(work):
        for _ in range(3):
            route.sync(*FULL)
    left = route.command("cutover").json["not_carried_over"]
    assert {"view actor_names", "routine report", "trigger upper_name on actor"} <= set(
        left
    ) and "foreign key" not in str(left)
    route.check()
    keys = "information_schema.table_constraints", "constraint_type = 'FOREIGN KEY' AND table_schema = '{}'"
    assert (
        route.target.count(keys[0], keys[1].format("public"))
        == route.source.count(keys[0], keys[1].format(route.source.name))
        > 20
    )
    highest = int(route.source.value("SELECT max(rental_id) FROM rental"))
    assert int(route.target.psql(rent.format(1, 1) + " RETURNING rental_id")) > highest
    refuses(route.target, rent.format(99999, 1))


def test_what_the_source_has_dropped_blocks_nothing(route):
    route.step(
        (
            "CREATE TABLE t (id integer PRIMARY KEY, u integer NOT NULL UNIQUE, z integer);"
            "CREATE TABLE c (p integer, FOREIGN KEY (p) REFERENCES t (id));"
            "INSERT INTO t VALUES (1, 10, 5), (2, 20, 6), (3, 30, 7); INSERT INTO c VALUES (3)"
        ),
        *FULL,
    )
    route.step("DROP TABLE c; DELETE FROM t WHERE id = 3; ALTER TABLE t DROP COLUMN z")
    assert route.step("UPDATE t SET u = u + 100; UPDATE t SET u = 130 - u") == (0, 2, 0, 0)
    assert route.target.query("SELECT u, z FROM t ORDER BY id") == [("20", "5"), ("10", "6")]


@routes(source="sqlite")
def test_constraints_that_the_target_lacks_are_added_or_listed(route):
    route.step("CREATE TABLE t (id INTEGER PRIMARY KEY, u INT UNIQUE); INSERT INTO t VALUES (1, 1)", *FULL)
    route.source.run("ALTER TABLE t ADD n INT NOT NULL DEFAULT 3")
    listed = route.command("cutover").json["not_carried_over"]
    if route.target.engine == "sqlite":
        assert listed == ["t: the NOT NULL of column n"]
    else:
        with pytest.raises(RuntimeError, match="(?i)null"):
            route.target.run("INSERT INTO t (n) VALUES (NULL)")
    route.source.run("CREATE UNIQUE INDEX by_n ON t (n)")
    assert "t: the unique key on (n)" in route.command("cutover", "--adopt").json["not_carried_over"]
