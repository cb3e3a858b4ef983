"""A bank at work under random faults. `./dev test torture` sets how many each test survives, and the seed."""

import contextlib
import os
import random
import sqlite3
import time

import pytest
from bank import SCHEMA, VISITS, Auditor, Migrator, Teller, imbalance, open_bank
from chain import KEY
from faults import Host, Supervised
from judge import assert_equal
from program import syncline

FAULTS = int(os.environ.get("SYNCLINE_TORTURE_FAULTS", "0"))
SEED = os.environ.get("SYNCLINE_TORTURE_SEED", "1")
PATIENCE_SECONDS = 120


def eventually(check):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return check()
        except (AssertionError, RuntimeError, KeyError, OSError, sqlite3.Error):
            if time.monotonic() > deadline:
                raise
        time.sleep(0.3)


def assert_same(db, copy):
    """Their tables and columns are the first's; what it has dropped stays in the other."""
    for table in db.tables():
        if not table.startswith("_syncline"):
            assert_equal(db, copy, table, skipped=["_syncline_stamp"])


class Ordeal:
    def __init__(self, request, stack, tmp_path):
        self.rng, self.stack = random.Random(SEED + request.node.name), stack
        self.log = stack.enter_context((tmp_path / "log").open("a", buffering=1))
        self.survived = request.node.user_properties
        self.hosts, self.writers, self.auditors = [], [], []

    def chance(self):
        return random.Random(self.rng.random())

    def host(self, engine):
        self.hosts.append(Host(engine, self.stack))
        return self.hosts[-1]

    def supervise(self, *arguments):
        self.process = Supervised(arguments, self.log, {**KEY, "TMPDIR": str(self.hosts[-1].disk.path)})
        self.stack.callback(self.process.close)

    @contextlib.contextmanager
    def working(self, clients):
        with contextlib.ExitStack() as stack:
            for client in clients:
                client.start()
                stack.callback(client.stop)
            yield

    def tell(self, text):
        print(f"=== {time.strftime('%T')} {text}", file=self.log)

    def back_up(self):
        for host in self.hosts:
            host.back_up(self.rng)
        self.writers[-1].done = []

    def run(self, settle, restore):
        """Faults come a few at a time, since a later comparison could mend what an earlier fault lost."""
        rng, faults = self.rng, []
        self.back_up()
        while len(faults) < (FAULTS or 6):
            with self.working(self.auditors):
                with self.working(self.writers):
                    for _ in range(rng.randint(2, 5)):
                        time.sleep(rng.uniform(0, 0.7))
                        host = rng.choice(self.hosts)
                        fault = rng.choice([self.process.kill, self.process.kill, self.process.pause, *host.faults()])
                        self.tell(f"{fault.__name__}, at host {self.hosts.index(host)}")
                        fault(self.chance())
                        faults.append(fault.__name__)
                    time.sleep(rng.uniform(0, 0.3))
                self.tell("settle")
                eventually(settle)
            assert [auditor.findings for auditor in self.auditors] == [[]] * len(self.auditors)
            assert self.process.deaths == []
            if rng.random() < 0.4:
                host = rng.choice(self.hosts)
                self.tell(f"restore, at host {self.hosts.index(host)}")
                restore(host)
                faults.append("restore")
                self.back_up()
        assert all(client.steps > 0 for client in self.auditors) and self.writers[0].steps > len(faults)
        self.survived += [("fault", name) for name in faults]
        if not self.hosts[0].disk.can_fill:
            pytest.skip("the other faults passed, but a full disk needs the right to mount one")


@pytest.fixture
def ordeal(request, tmp_path):
    with contextlib.ExitStack() as stack:
        yield Ordeal(request, stack, tmp_path)


def cases(quick, others):
    return [tuple(each.split()) for each in quick + others * bool(FAULTS)]


@pytest.mark.parametrize(
    "source, target, mode",
    cases(
        ["postgres mysql log", "mysql sqlite trigger", "sqlite postgres cursor"],
        ["postgres postgres scan", "mysql sqlite scan", "postgres sqlite cursor", "mysql postgres stamp"]
        + ["sqlite mysql stamp", "postgres postgres trigger", "sqlite mysql trigger", "mysql postgres log"]
        + ["postgres sqlite log", "mysql mysql log"],
    ),
)
def test_one_way(ordeal, source, target, mode):
    source, target = ordeal.host(source), ordeal.host(target)
    open_bank(source.db, SCHEMA + VISITS)
    tellers = [Teller(source.db, ordeal.chance(), has_visits=True) for _ in range(2)]
    ordeal.writers = [*tellers, Migrator(source.db, ordeal.chance())]
    if mode in ("trigger", "log"):
        ordeal.auditors = [Auditor(target.db, soft=True)]
    # A restore of the source takes more rows away than the guard allows.
    options = ["--capture", mode, "--max-delete", "100%", "--reconcile-every", "1s"]
    options += ["--cursor", "touched"] * (mode == "cursor")
    ordeal.supervise("sync", source.address, target.address, "--follow", *options)

    def settle():
        assert source.db.value(imbalance()) == "0"
        assert_same(source.db, target.db)

    def restore(host):
        host.restore()
        for teller in tellers:
            teller.forget()
        eventually(settle)

    eventually(settle)
    ordeal.run(settle, restore)


@pytest.mark.parametrize(
    "head, north, south",
    cases(["postgres sqlite mysql"], ["mysql postgres sqlite", "sqlite mysql postgres"]),
)
def test_two_way(ordeal, head, north, south):
    head, *branches = [ordeal.host(engine) for engine in (head, north, south)]
    open_bank(head.db)

    def run(command, *arguments, status=None):
        return syncline(*command.split(), head.db.address, *arguments, "--json", env=KEY, status=status)

    for name, branch in zip(("north", "south"), branches):
        run("subscriber add", name, branch.address, "--on-conflict", "accounts.balance=sum", status=0)
    tellers = [Teller(host.db, ordeal.chance()) for host in ordeal.hosts]
    ordeal.writers = [*tellers, Migrator(head.db, ordeal.chance())]
    ordeal.auditors = [Auditor(host.db) for host in ordeal.hosts]
    ordeal.supervise("publish", head.address, "--every", "100ms")

    def settle():
        for branch in branches:
            assert_same(head.db, branch.db)
        assert head.db.value(imbalance()) == "0"
        assert set().union(*(teller.committed for teller in tellers)) <= entries()

    def entries():
        return {key for key, in head.db.query("SELECT id FROM entries")}

    def restore(host):
        """All had been sent, so all must come back. The steps are those of docs/recovery.md."""
        before = entries()
        with ordeal.process.stopped():
            host.restore()
            if host is head:
                ordeal.writers[-1].repeat()
            run("publish")
            for each in run("subscriber list").json["subscribers"]:
                if each["service_lock"]:
                    run("subscriber recover", each["name"], status=0)
        eventually(settle)
        assert entries() == before

    eventually(settle)
    ordeal.run(settle, restore)
