"""H56: a publisher or a subscriber that went back in time, or was cloned."""

import signal
import time

import pytest
from program import finish

from harness.backups import Backup
from harness.servers import wait_until
from harness.sessions import Session

pytestmark = pytest.mark.modes("scan", spread=True)


def insert(*keys):
    return "INSERT INTO t VALUES " + ", ".join(f"({key}, 'a', 'b', 1)" for key in keys)


def keys(db):
    return [int(key) for key, in db.query("SELECT id FROM t ORDER BY id")]


def test_h56_a_restored_subscriber(chain, database, tmp_path):
    chain.open("--on-conflict", "t.n=sum", rows=2)
    chain.add(name="c", db=database("sqlite"))
    chain.publish()
    backup = Backup(chain.b)
    chain.b.run(f"{insert(11)}; DELETE FROM t WHERE id = 2; UPDATE t SET n = n - 1 WHERE id = 1")
    chain.settle()
    backup.restore(chain.b)
    for statement in (insert(12), insert(13), "UPDATE t SET n = n - 2 WHERE id = 1"):
        chain.b.run(statement)
    chain.head.run(insert(14))
    hook = f'echo "$SYNCLINE_SUBSCRIBER: $SYNCLINE_REASON" >> {tmp_path}/locks'
    for _ in range(2):
        result = chain.run("publish", "--on-service-lock", hook, status=5)
        assert "subscriber was restored" in result.err and "recover" in result.err
    assert (tmp_path / "locks").read_text().count("b: ") == 1
    assert "restored" in chain.b.value("SELECT service_lock FROM _syncline_site")
    assert keys(chain.b) == [1, 2, 12, 13] and keys(chain.sites["c"]) == [1, 11, 14]
    assert "dry run" in chain.run("subscriber recover", "b", "--dry-run").out and keys(chain.b) == [1, 2, 12, 13]
    chain.run("subscriber recover", "b")
    chain.settle()
    assert keys(chain.head) == [1, 11, 12, 13, 14] and chain.cell("n", 1) == "7"
    assert not chain.b.value("SELECT service_lock FROM _syncline_site")


def test_h56_a_restored_publisher(chain):
    chain.open("--on-conflict", "t.n=sum", rows=3)
    backup = Backup(chain.head)
    chain.head.run(f"{insert(11)}; DELETE FROM t WHERE id = 2")
    chain.b.run(f"{insert(12)}; DELETE FROM t WHERE id = 3; UPDATE t SET n = n - 1 WHERE id = 1")
    chain.settle()
    chain.b.run(insert(13))
    backup.restore(chain.head)
    for key in (14, 15, 16):
        chain.head.run(insert(key))
    assert "publisher was restored" in chain.run("publish", status=5).err
    assert 13 in keys(chain.head) and 14 not in keys(chain.b) and not chain.listed()["active"]
    finish(chain.start("subscriber recover", "b", env={"SYNCLINE_CRASH_AT": "brought-back:1"}), -signal.SIGKILL)
    chain.run("subscriber recover", "b")
    chain.settle()
    assert keys(chain.head) == [1, 11, 12, 13, 14, 15, 16] and chain.cell("n", 1) == "9"


def test_h56_a_clone(chain, database):
    chain.open(rows=1)
    other = database(chain.b.engine)
    chain.add(name="c", db=other)
    chain.publish()
    Backup(chain.b).restore(other)
    other.run(insert(2))
    chain.b.run(insert(3))
    outcomes = chain.publish(status=5)
    assert (outcomes["b"]["status"], outcomes["c"]["status"]) == ("done", "locked")
    chain.run("subscriber recover", "c")
    chain.settle()
    assert keys(chain.head) == [1, 2, 3]


def test_rebuild_saves_what_it_discards(chain):
    chain.open(rows=2)
    backup = Backup(chain.b)
    chain.head.run(insert(3))
    chain.publish()
    backup.restore(chain.b)
    chain.b.run(insert(4))
    chain.publish(status=5)
    chain.run("subscriber recover", "b", "--rebuild")
    chain.settle()
    assert keys(chain.b) == [1, 2, 3]
    assert [(each["kind"], each["subscriber_row"]["id"]) for each in chain.conflicts()] == [("discarded", 4)]


@pytest.mark.routes(source="postgres", target="sqlite")
def test_a_relayed_sum_that_commits_during_another_export_is_still_awaited(chain, database):
    chain.open("--on-conflict", "t.n=sum", rows=2)
    origin = database("sqlite")
    chain.add(name="c", db=origin)
    chain.publish()
    backups = [(Backup(db), db) for db in (chain.head, origin)]
    run = chain.start("publish", "--every", "50ms")
    try:
        with Session(chain.head) as session:  # it holds up the import after that has dated its arrivals
            session.run("BEGIN", "LOCK _syncline_arrivals IN SHARE MODE")
            origin.run("UPDATE t SET n = n - 3 WHERE id = 1")
            wait_until(
                lambda: chain.head.count("pg_locks", "NOT granted AND relation = '_syncline_arrivals'::regclass"), "it"
            )
            chain.head.run("UPDATE t SET a = 'x' WHERE id = 2")
            wait_until(lambda: chain.b.count("t", "a = 'x'"), "an export")
        wait_until(lambda: chain.b.count("t", "n = 7"), "the sum")
    finally:
        run.terminate()
    finish(run, None)
    for backup, db in backups:
        backup.restore(db)
    chain.publish(status=5)
    chain.run("subscriber recover", "b", status=3)


@pytest.mark.parametrize("origin_is_restored", [False, True])
def test_a_relayed_sum_waits_until_its_own_subscriber_brings_it_back(chain, database, origin_is_restored):
    chain.open("--on-conflict", "t.n=sum", rows=1)
    origin = database("sqlite")
    chain.add(name="c", db=origin)
    time.sleep(2 if chain.head.engine == "mysql" else 0)  # a table that is just made is exported whole
    chain.publish()
    backups = [(Backup(db), db) for db in ([chain.head, origin] if origin_is_restored else [chain.head])]
    origin.run("UPDATE t SET n = n - 3")
    chain.settle()
    for backup, db in backups:
        backup.restore(db)
    chain.publish(status=5)
    chain.run("subscriber recover", "b", status=3)
    if origin_is_restored:
        chain.publish(status=3)
        chain.run("conflicts", "--settle", str(chain.conflicts()[0]["id"]), "--keep", "subscriber")
    else:
        chain.run("subscriber recover", "c")
    chain.settle()
    assert chain.cell("n", 1) == "7" and chain.conflicts("--waiting") == []
