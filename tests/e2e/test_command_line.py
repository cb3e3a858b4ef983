"""Bad input, and what a person sees."""

import os
import pty
import re

import pytest
from program import finish, start, syncline
from workload import fill

from harness.servers import free_port


@pytest.fixture
def shop(database, tmp_path, monkeypatch):
    db = database("sqlite")
    fill(db, 3, "orders")
    monkeypatch.chdir(tmp_path)
    db.path.rename("shop.db")
    (tmp_path / "notes.db").write_text("not a database, but long enough to have a header " * 5)
    return tmp_path


@pytest.mark.parametrize(
    "line, status, said",
    [
        ("", 2, "name a command"),
        ("snyc a b", 2, "Did you mean sync?"),
        ("sync shop.db", 2, "TARGET are required"),
        ("sync shop.db out.db --tabel x", 2, "Did you mean --table?"),
        ("sync shop.db out.db --password=hunter2", 2, "unknown option"),
        ("sync shop.db out.db hunter2", 2, "more arguments"),
        ("sync shop.db out.db --deletes maybe", 2, "soft, hard, ignore"),
        ("sync shop.db out.db --parallel 0", 2, "from 1 to 64"),
        ("sync shop.db out.db --memory lots", 2, "256MB"),
        ("sync shop.db out.db --max-delete 101%", 2, "100%"),
        ("sync shop.db out.db --table order", 2, "Did you mean orders?"),
        ("sync shop.db out.db --exclude Orders", 2, "Did you mean orders?"),
        ("sync shop.db out.db --key nope", 2, "id, n, s"),
        ("sync shpo.db out.db", 2, "no such file"),
        ("sync notes.db out.db", 2, "not a database"),
        ("sync shop.db notes.db", 2, "not a database"),
        ("sync shop.db nowhere/out.db", 2, "folder does not exist"),
        ("sync shop.db sqlite:./shop.db", 2, "same database"),
        ("sync shop.db out.txt", 2, "not an address"),
        ("sync u:hunter2@host/db out.db", 2, "not an address"),
        ("sync oracle://u:hunter2@127.0.0.1/db out.db", 2, "unknown kind"),
        ("sync postgres://u:hunter2/x@127.0.0.1/db out.db", 2, "%2F"),
        ("sync postgres://u:hunter2?x@127.0.0.1/db out.db", 2, "malformed"),
        ("sync postgres://u:hunter2@127.0.0.1:port/db out.db", 2, "port"),
        ("sync postgres://u:hunter2%@127.0.0.1/db out.db", 2, "%25"),
        ("sync postgres://u:hunter2@127.0.0.1:{port}/db?colour=red out.db", 2, "colour"),
        ("sync postgres://u:hunter2@127.0.0.1:{port}/db?sslmode=perhaps out.db", 2, "sslmode"),
        ("sync postgres://u@127.0.0.1:{port}/db?sslmode=disable?password=hunter2 out.db", 2, "malformed"),
        ("sync mysql://u@127.0.0.1:{port}/db&password=hunter2 out.db", 2, "malformed"),
        ("sync mysql://u:hunter2@127.0.0.1:{port} out.db", 2, "no database"),
        ("sync mysql://u:hunter2@127.0.0.1:{port}/db?ssl-mode=perhaps out.db", 2, "VERIFY_CA"),
        ("sync postgres://u:hunter2@x@127.0.0.1:{port}/db out.db", 1, "server is running"),
        ("sync shop.db mysql://u@127.0.0.1:{port}/db?password=hunter2", 1, "server is running"),
        ("rejects out.db", 2, "has not written"),
    ],
)
def test_bad_input_gets_one_clear_message_and_does_no_damage(shop, line, status, said):
    before = {path: path.read_bytes() for path in shop.iterdir()}
    arguments = line.format(port=free_port()).split()
    result = syncline(*arguments, status=status)
    assert said in result.err and result.err.count("syncline: ") == 1 and result.out == ""
    if arguments:
        as_json = syncline(*arguments, "--json", status=status)
        assert as_json.json["error"]["message"] in result.err and "hunter2" not in as_json.out
    assert "hunter2" not in result.err
    assert {path: path.read_bytes() for path in shop.iterdir()} == before


@pytest.mark.parametrize("engine", ["postgres", "mysql"])
def test_a_server_database_is_not_its_own_target(database, engine):
    db = database(engine)
    fill(db, 1)
    assert "same database" in syncline("sync", db.address, db.address.replace("127.0.0.1", "localhost"), status=2).err
    assert "nope" in syncline("sync", db.address, db.address + "nope", status=1).err
    assert db.tables() == ["t"]


@pytest.mark.routes(source="sqlite", target="sqlite")
def test_the_summary_and_the_list_of_rejects(route):
    fill(route.source, 1200)
    route.target.run("CREATE TABLE t (id INTEGER PRIMARY KEY, n INT CHECK (n >= 0), s TEXT)")
    first = syncline("sync", route.source.address, route.target.address)
    assert re.search(r"^t +1,200 +0 +0 +0 +[\d.]+ m?s +[\d,]+$", first.out, re.M)
    assert first.err.startswith("t: 1,200 changes in") and "\r" not in first.err
    route.source.run("DELETE FROM t WHERE id = 1; UPDATE t SET n = -1, s = char(27) || '[2J' WHERE id = 2")
    second = syncline("sync", route.source.address, route.target.address, status=3)
    assert "WHERE _syncline_deleted_at IS NULL" in second.out and "syncline rejects" in second.out
    listed = syncline("rejects", route.target.address).out
    assert 't {"id":2}' in listed and "CHECK" in listed and "\x1b" not in listed


@pytest.mark.routes(source="sqlite", target="sqlite")
def test_a_terminal_gets_live_progress(route):
    fill(route.source, 3000)
    ours, theirs = pty.openpty()
    finish(
        start(
            "sync",
            "--table",
            "t",
            route.source.address,
            route.target.address,
            "--max-rate",
            "5000",
            stderr=theirs,
            env={"TERM": "xterm"},
        )
    )
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    assert re.search(r"\r\x1b\[K0/1 tables, about [\d.]+ s left \| copying t [\d,]+ \(\d+%\)", shown)


@pytest.mark.routes(source="sqlite", target="sqlite")
def test_bookkeeping_of_a_later_release_is_refused(route):
    route.step("CREATE TABLE t (id INTEGER PRIMARY KEY)")
    route.target.run("UPDATE _syncline_format SET version = 99")
    assert "Upgrade" in route.sync(status=1).err


@pytest.mark.routes(source="sqlite", target="sqlite")
def test_a_damaged_checkpoint_leads_to_a_full_comparison(route):
    fill(route.source, 1000)
    route.sync()
    route.target.run("UPDATE _syncline_streams SET checkpoint = x'00'; INSERT INTO t (id) VALUES (-70000)")
    assert route.step("SELECT 1") == (0, 0, 1, 0)
