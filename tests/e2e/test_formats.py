"""What each release stored must open whole in this one.

A folder of tests/fixtures has what one release wrote. SYNCLINE_NEW_FIXTURES=FOLDER makes these tests write another
first, which is due whenever a format changes. None is ever written again.
"""

import os
import re
import shutil
import socket
import sqlite3
import subprocess
from pathlib import Path

import pytest
from chain import ITEMS, Chain
from program import ROOT, Route, syncline

from harness.backups import Backup
from harness.databases import Sqlite

NEW = os.environ.get("SYNCLINE_NEW_FIXTURES")
RELEASES = [Path(NEW).resolve()] if NEW else sorted((ROOT / "tests/fixtures").iterdir())
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
PRAGMAS = ("application_id", "user_version")
MASK = {"SYNCLINE_MASK_KEY": "the key of the fixtures"}


def places(databases):
    """What differs from one machine to the next."""
    found = {}
    for number, db in enumerate(databases):
        if isinstance(db, Sqlite):
            found[f"@PATH{number}@"] = str(db.path.resolve())
        else:
            found |= {f"@FOLDER{number}@": str(db.server.folder), "@HOST@": socket.gethostname()}
            found |= {f"@PORT{number}@": str(db.server.port), f"@NAME{number}@": db.name}
    return found


def dump_of(db):
    if isinstance(db, Sqlite):
        with db.connect() as connection:
            marks = [(name, *connection.execute(f"PRAGMA {name}").fetchone()) for name in PRAGMAS]
            return "\n".join([*(f"PRAGMA {name} = {value};" for name, value in marks), *connection.iterdump(), ""])
    return re.sub(r"^(--|\\(un)?restrict|/\*M!999999|$).*\n", "", Backup(db).dump, flags=re.M)


def save(release, name, *databases):
    release.mkdir(parents=True, exist_ok=True)
    for number, db in enumerate(databases):
        text = dump_of(db)
        for mark, value in places(databases).items():
            text = re.sub(rf"(?<![\w.]){re.escape(value)}\b", mark, text)
        (release / f"{name}-{number}-{db.engine}.sql").write_text(text)


def load(release, name, *databases):
    for number, db in enumerate(databases):
        if db.engine == "mysql" and not db.server.is_mariadb:
            pytest.skip("the fixtures are MariaDB's")
        text = (release / f"{name}-{number}-{db.engine}.sql").read_text()
        for mark, value in places(databases).items():
            text = text.replace(mark, value)
        if db.engine == "mysql":
            subprocess.run([each for each in db.client() if each != "--binary-mode"], input=text.encode(), check=True)
        else:
            db.run(text)


@pytest.mark.parametrize(
    "source, target, mode",
    [
        each.split()
        for each in ["sqlite postgres scan", "sqlite mysql scan", "mysql sqlite scan", "postgres sqlite cursor"]
        + ["mysql postgres stamp", "postgres mysql trigger", "mysql sqlite trigger", "sqlite sqlite trigger"]
        + ["mysql postgres log"]
    ],
)
def test_one_way(release, database, source, target, mode):
    name = f"{mode}-{source}-{target}"
    if NEW:
        route = Route(database(source), database(target))
        route.source.run(f"{ITEMS} INSERT INTO t SELECT n, 'a' || n, 'b', n FROM {route.source.series(6)}")
        route.source.run("INSERT INTO t VALUES (90000, 'far', 'b', 1)")
        options = [
            "--capture",
            mode,
            "--mask",
            "b=hash",
            "--type",
            "n=smallint",
            *["--cursor", "n"] * (mode == "cursor"),
        ]
        route.sync(*options, env=MASK)
        route.source.run("DELETE FROM t WHERE id = 2; INSERT INTO t (id, a, n) VALUES (7, 'large', 100000)")
        route.sync(env=MASK, status=None)
        route.source.run("UPDATE t SET a = 'unsent', n = 9 WHERE id = 3")
        save(release, name, route.source, route.target)
    route = Route(database(source), database(target))
    load(release, name, route.source, route.target)
    rejects = [reject["key"] for reject in route.rejects()]
    assert rejects == [{"id": 7}] * (target != "sqlite")
    assert len(syncline("status", route.target.address, "--json").json["tables"]) == 1
    hashed = route.target.value("SELECT b FROM t WHERE id = 1")

    result = route.sync(env=MASK, status=3 if rejects else 0)
    assert result.counts() == (0, 1, 0, len(rejects)) and result.table()["capture"] == mode
    assert route.target.query("SELECT a, b FROM t WHERE id = 3") == [("unsent", hashed)]
    assert route.target.query("SELECT a FROM t WHERE _syncline_deleted_at IS NOT NULL") == [("a2",)]
    route.source.run("UPDATE t SET n = 10 WHERE id = 7")
    route.sync(env=MASK)
    route.command("verify", env=MASK)
    route.command("detach")
    assert route.source.tables() == route.target.tables() == ["t"]


def test_digests_are_read_and_not_made_again(release, database):
    route = Route(database("sqlite"), database("postgres"))
    load(release, "scan-sqlite-postgres", route.source, route.target)
    route.source.run("UPDATE t SET a = 'a3', n = 3 WHERE id = 3")
    route.target.run("UPDATE t SET a = 'only a comparison would find this' WHERE id = 90000")
    assert route.sync(env=MASK, status=3).counts() == (0, 0, 0, 1)
    assert route.command("verify", "--repair", env=MASK, status=3).counts() == (0, 1, 0, 1)


@pytest.mark.parametrize("head, branch", [("postgres", "sqlite"), ("mysql", "postgres"), ("sqlite", "mysql")])
def test_two_way(release, database, head, branch):
    name = f"two-way-{head}"
    if NEW:
        chain = Chain(Route(database(head), database(branch)))
        chain.open("--on-conflict", "t.n=sum", "--on-conflict", "t.a=manual")
        for db in (chain.head, chain.b):
            db.run(f"UPDATE t SET a = '{db.engine}' WHERE id = 1")
        chain.publish(status=3)
        for db in (chain.head, chain.b):
            db.run("UPDATE t SET n = n + 1 WHERE id = 2")
        save(release, name, chain.head, chain.b)
    chain = Chain(Route(database(head), database(branch)))
    chain.sites["b"] = chain.b
    load(release, name, chain.head, chain.b)
    chain.publish(status=3)
    (conflict,) = chain.conflicts("--waiting")
    chain.run("conflicts", "--settle", conflict["id"], "--keep", "subscriber")
    chain.settle()
    assert (chain.cell("a", 1), chain.cell("n", 2)) == (branch, "12")

    chain.head.run("UPDATE _syncline_publication SET version = version + 1")
    assert "Upgrade Syncline" in chain.run("publish", status=None).err


def test_what_a_writer_script_has_been_sent(release, desk):
    def send(rows):
        with desk.put("rows.csv", "id,a\n" + rows).open() as text:
            return desk.run("sync", "-", "script:tell.js", "--key", "id", "--format", "csv", stdin=text).err

    desk.put("tell.js", "function write(all) { for (const each of all) console.log(each.status, each.get('id')); }")
    kept = release / "beside-a-script"
    if NEW:
        send("1,a\n2,b\n3,c\n")
        (state,) = desk.folder.glob(".syncline/**/state.db")
        desk.db.path = state
        save(kept, "state", desk.db)
        desk.db.drop()
        shutil.copytree(desk.folder / ".syncline", kept / "files")
        shutil.rmtree(desk.folder / ".syncline")
    shutil.copytree(kept / "files", desk.folder / ".syncline")
    desk.db.path = next(desk.folder.glob(".syncline/**/*.keys")).with_name("state.db")
    load(kept, "state", desk.db)
    told = re.findall(r"(added|modified|deleted) (\d)", send("1,a\n2,new\n4,d\n"))
    assert sorted(told) == [("added", "4"), ("deleted", "3"), ("modified", "2")]


def test_the_state_of_a_server(release, serve, database, tmp_path):
    source, state = database("sqlite"), database("sqlite")
    source.run(ITEMS)
    config = {"jobs": {"copy": {"source": source.address, "target": "copy.db"}}, "server": {"state": state.address}}
    if NEW:
        server = serve(jobs=config["jobs"])
        server.run("copy")
        server.call("POST jobs/copy/pause")
        server.stop()
        written = Sqlite(tmp_path)
        written.path = server.folder / ".syncline/state.db"
        save(release, "server", written)
        (release / "server-token.txt").write_text(server.token)
    load(release, "server", state)
    server = serve(token=(release / "server-token.txt").read_text(), **config)
    assert server.job("copy")["paused"] and [run["status"] for run in server.call("GET runs")["runs"]] == ["done"]
    server.stop()

    with sqlite3.connect(state.path) as connection:
        connection.execute("PRAGMA user_version = 99")
    assert "later release" in syncline("token", "list", cwd=server.folder, status=1).err
