"""Filters, names, masks, several sources, and the way to a source."""

import getpass
import os
import subprocess
import time

import pytest
from program import Route, syncline
from workload import fill

from harness.servers import free_port, wait_until

routes = pytest.mark.routes
KEY = {"SYNCLINE_MASK_KEY": "a long secret"}
PEOPLE = (
    "CREATE TABLE t (id integer PRIMARY KEY, mail varchar(30) NOT NULL, pay integer NOT NULL, note varchar(30), pin"
    " varchar(30));INSERT INTO t VALUES (1, 'secret1@x', 1987654301, 'secret note', 'secret pin'), (2, 'secret2@x',"
    " 1987654302, NULL, NULL), (3, 'secret3@x', 1987654303, 'secret', 'secret');CREATE TABLE u (mail text); INSERT INTO"
    " u VALUES ('secret1@x');"
)
MASKS = ("--mask", "mail=hash", "--mask", "t.pay=null", "--mask", "note=constant:hidden", "--drop-columns", "pin")


def assert_no_secret(db, *results):
    seen = str([db.query(f"SELECT * FROM {table}") for table in db.tables() if table != "_syncline_streams"]) + str(
        results
    )
    if db.engine == "sqlite":
        seen += db.path.read_bytes().decode("latin1")
    assert "secret" not in seen and "198765430" not in seen


def test_a_row_that_leaves_the_filter_is_a_delete(route):
    fill(route.source, 2000)
    assert route.sync("--where", "n < 100 OR id > 1990 -- recent").counts() == (109, 0, 0, 0)
    route.source.run("UPDATE t SET n = 500 WHERE id = 1; UPDATE t SET n = 5 WHERE id = 1000")
    assert route.sync().counts() == (1, 0, 1, 0)
    route.check("t", where="n < 100 OR id > 1990")
    route.command("verify")
    assert "--where" in route.sync("--where", "nope = 1", status=2).err
    assert route.step("SELECT 1", "--where", "") == (1891, 0, 0, 0)


def test_names_and_types(route):
    route.source.run(
        'CREATE TABLE "OrderLines" ("OrderID" integer PRIMARY KEY, "Unit Price" integer, "HTTPCode" integer, x'
        ' integer);INSERT INTO "OrderLines" VALUES (1, 2, 3, 4)'
    )
    options = (
        "--names",
        "snake",
        "--rename",
        "HTTPCode=status",
        "--type",
        "Unit Price=varchar(12)",
        "--columns",
        "OrderID,Unit Price,HTTPCode",
    )
    route.sync(*options, "--deletes", "hard")
    columns = route.target.columns("order_lines")
    assert list(columns) == ["order_id", "unit_price", "status"] and "(12)" in columns["unit_price"]
    assert route.sync("--rename", "HTTPCode=code", "--type", "Unit Price=bigint").counts()[2:] == (0, 0)
    assert route.target.query("SELECT order_id, unit_price + 1, code FROM order_lines") == [("1", "3", "3")]
    assert "another name" in route.sync("--target-table", "lines", status=2).err
    route.command("verify")


def test_several_sources_feed_one_target(route, database):
    other = Route(database("sqlite"), route.target)
    fill(route.source, 3)
    fill(other.source, 5)
    route.sync("--target-schema", "north")
    other.sync("--target-table", "south")
    north = "north." if route.target.engine == "postgres" else "north__"
    fill(route.source, 2, "later")
    assert (route.sync().counts(), other.sync().counts()) == ((2, 0, 0, 0), (0, 0, 0, 0))
    assert [route.target.count(name) for name in (north + "t", north + "later", "south")] == [3, 2, 5]
    assert len(route.command("detach").json["tables"]) == 2
    assert [table["target"] for table in syncline("status", route.target.address, "--json").json["tables"]] == ["south"]


def test_masked_and_dropped_values_never_arrive(route):
    route.source.run(PEOPLE)
    assert "SYNCLINE_MASK_KEY" in route.sync(*MASKS, status=2).err
    assert "Did you mean mail?" in route.sync("--mask", "mial=null", status=2).err
    if route.target.engine != "sqlite":
        assert "does not fit" in route.sync("--table", "t", "--mask", "pay=constant:x", status=2).err
    first = route.sync(*MASKS, env=KEY)
    assert route.target.query("SELECT id, pay, note FROM t JOIN u USING (mail)") == [("1", None, "hidden")]
    assert "pin" not in route.target.columns("t")
    route.source.run("UPDATE t SET mail = 'secret9@x' WHERE id = 2; UPDATE t SET pay = 1987654309")
    second = route.sync("--mask", "note=null", env=KEY)  # the other masks stay
    route.command("verify", env=KEY)
    assert_no_secret(route.target, first, second)


def test_adding_a_mask_scrubs_marked_rows_and_rejects(route):
    route.step(PEOPLE)
    route.step("DELETE FROM t WHERE id = 3")
    route.target.run("CREATE UNIQUE INDEX mine ON t (note)")
    route.step("INSERT INTO t VALUES (4, 'secret4@x', 1987654304, 'secret note', 'secret')", status=3)
    result = route.sync(*MASKS, "--mask", "note=hash", env=KEY, status=3)
    assert route.target.count("t", "id = 3") == 1 and len(route.rejects()) == 1
    assert_no_secret(route.target, result)


@routes(source="sqlite")
def test_a_key_that_becomes_hashed(route):
    route.step("CREATE TABLE t (mail TEXT PRIMARY KEY); INSERT INTO t VALUES ('secret1'), ('secret2')")
    route.step("DELETE FROM t WHERE mail = 'secret2'")
    assert "cannot be left out" in route.sync("--mask", "mail=null", status=2).err
    route.sync("--mask", "mail=hash", env=KEY)
    assert route.target.count("t") == 1
    assert_no_secret(route.target)


@pytest.mark.parametrize("column", ["mail", "pin"])
@routes(source="sqlite", target="sqlite")
def test_a_hidden_column_that_vanishes_stops_its_table(route, column):
    route.source.run(PEOPLE)
    route.sync(*MASKS, env=KEY)
    route.source.run(f"ALTER TABLE t RENAME COLUMN {column} TO other")
    for options in ((), MASKS):
        assert "may have been renamed" in route.sync(*options, env=KEY, status=1).err
    route.sync(
        "--mask",
        "other=null",
        *{"mail": ("--table", "t", "--mask", "mail="), "pin": ("--drop-columns", "")}[column],
        env=KEY,
    )
    assert_no_secret(route.target)


@routes(source="sqlite", target="sqlite")
def test_an_excluded_table_stays_out_of_later_runs(route):
    route.source.run(PEOPLE)
    route.sync("--exclude", "t")
    assert [table["name"] for table in route.sync().json["tables"]] == ["u"]
    route.command("verify")
    route.step("SELECT 1", "--table", "*")


@routes(target="sqlite")
def test_max_rate_paces_the_reads(route):
    fill(route.source, 600)
    began = time.monotonic()
    route.step("SELECT 1", "--max-rate", "1000")
    assert time.monotonic() - began > 0.5  # a lower bound, which no load on the machine can break


@pytest.fixture
def bastion(tmp_path):
    """An sshd on loopback, and an ssh on the PATH that reads this test's configuration."""
    port = free_port()
    for name in ("host", "user", "impostor"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True)
    (tmp_path / "sshd").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nAuthorizedKeysFile {tmp_path}/user.pub\nStrictModes"
        f" no\nPidFile none\nUsePAM {'yes' if os.geteuid() == 0 else 'no'}\n"
    )
    (tmp_path / "config").write_text(
        f"IdentityFile {tmp_path}/user\nUserKnownHostsFile {tmp_path}/known\nBatchMode yes\n"
    )
    (tmp_path / "ssh").write_text(f'#!/bin/sh\nexec /usr/bin/ssh -F {tmp_path}/config "$@"\n')
    (tmp_path / "ssh").chmod(0o755)
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    with subprocess.Popen(["/usr/sbin/sshd", "-D", "-E", tmp_path / "log", "-f", tmp_path / "sshd"]) as server:
        wait_until(
            lambda: (tmp_path / "log").exists() and "listening" in (tmp_path / "log").read_text(), "sshd to start"
        )
        yield port
        server.terminate()


@routes(source="postgres mysql", target="postgres mysql")
def test_ssh_with_its_host_key_checking(route, bastion, tmp_path):
    fill(route.source, 100)
    destination = f"{getpass.getuser()}@127.0.0.1:{bastion}"
    options, env = ("--source-ssh", destination, "--target-ssh", destination), {
        "PATH": f"{tmp_path}:{os.environ['PATH']}"
    }
    (tmp_path / "known").write_text(f"[127.0.0.1]:{bastion} {(tmp_path / 'impostor.pub').read_text()}")
    assert "Host key verification failed" in route.sync(*options, env=env, status=1).err
    (tmp_path / "known").write_text(f"[127.0.0.1]:{bastion} {(tmp_path / 'host.pub').read_text()}")
    assert [route.sync(*options, env=env).counts()[0] for _ in range(2)] == [100, 0]
    assert (tmp_path / "log").read_text().count("Accepted publickey") == 4
    route.check()


@pytest.mark.parametrize(
    "change",
    ["ALTER TABLE t RENAME TO renamed", "ALTER TABLE t RENAME COLUMN mail TO old; ALTER TABLE t ADD mail text"],
)
@routes(source="sqlite", target="sqlite")
def test_no_rename_lets_a_hidden_value_through(route, change):
    route.source.run(PEOPLE + "DROP TABLE u")
    route.sync("--mask", "t.mail=null", "--drop-columns", "t.pin,t.note,t.pay")
    route.source.run(change)
    assert "renamed" in route.sync(status=1).err
    assert_no_secret(route.target)


@routes(source="sqlite", target="postgres mysql")
def test_adopted_rows_and_dropped_columns_are_scrubbed_too(route):
    route.step(PEOPLE + "DROP TABLE u")
    route.step("DELETE FROM t WHERE id = 3")
    route.command("detach")
    route.sync("--adopt", "--mask", "mail=constant:x", "--drop-columns", "pay,pin", env=KEY)
    route.source.run("ALTER TABLE t DROP COLUMN note")
    route.sync(env=KEY)
    route.sync("--mask", "note=null", env=KEY)
    assert_no_secret(route.target)


@routes(source="sqlite", target="sqlite")
def test_a_new_table_gets_the_filters_and_masks_of_its_siblings(route):
    table = "CREATE TABLE {0} (id INT, s TEXT); INSERT INTO {0} VALUES (1, 'secret'), (2, 'secret');"
    route.source.run(table.format("a"))
    route.sync("--where", "id = 1", "--mask", "s=null")
    route.source.run(table.format("b"))
    route.sync()
    assert route.target.query("SELECT * FROM b") == [("1", None)]
