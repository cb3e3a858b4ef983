"""The two-way scenarios over HTTPS, whichever end dials, and what a site may not do."""

import inspect
import signal

import pytest
import test_conflicts
import test_publish
import test_publish_schema
import test_restores
from chain import ITEMS
from program import syncline
from remote_chain import RemoteChain

from harness.servers import wait_until

pytestmark = pytest.mark.modes("scan", spread=True)
routes = pytest.mark.routes
# These are about a database's own address, or kill the process that has it open.
LOCAL = ("Relay", "socket", "hunter2", "subscriber remove", "schema-changed")
# These act on the process of `publish`, so that must be the end that dials.
BY_COMMAND = ("SYNCLINE_", "chain.start(", "--on-service-lock")


@pytest.fixture
def chain(request, route, serve, tmp_path):
    """The cases of a test take turns at which end dials."""
    turn = ["postgres", "mysql", "sqlite"].index(route.source.engine) + len(request.node.originalname)
    by_command = any(word in inspect.getsource(request.function) for word in BY_COMMAND)
    chain = RemoteChain(route, serve, tmp_path, sites_dial=turn % 2 == 0 and not by_command)
    yield chain
    chain.close()


globals().update(
    (name, test)
    for module in (test_publish, test_conflicts, test_restores, test_publish_schema)
    for name, test in vars(module).items()
    if name.startswith("test_") and not any(word in inspect.getsource(test) for word in LOCAL)
)


def test_a_row_enters_and_leaves_a_filter(chain):
    """In the place of its namesake: a remote site may not move a row out."""
    chain.open("--where", "t=n = 10")
    chain.head.run("UPDATE t SET n = 11 WHERE id = 1; INSERT INTO t VALUES (6, 'a', 'b', 11)")
    assert chain.moved() == {"b": (0, 1)}
    chain.head.run("UPDATE t SET n = 10 WHERE id = 6")
    assert chain.moved() == {"b": (0, 1)} and chain.head.count("t") == 6 and chain.b.count("t", "id > 1") == 5


def test_a_large_backlog_crosses_a_link_that_keeps_breaking(chain):
    chain.open("--on-conflict", "t.n=sum", rows=60_000)
    for db in (chain.head, chain.b):
        db.run("UPDATE t SET n = n + 1")
    chain.settle()
    assert chain.head.count("t", "n = 12") == 60_000
    while chain.relays["b"].cuts < 5:
        assert chain.moved() == {"b": (0, 0)}


def test_either_server_may_be_killed_between_cycles(chain):
    chain.open("--on-conflict", "t.n=sum")
    for server in (chain.ends["b"], chain.hub):
        chain.b.run("UPDATE t SET n = n + 1")
        server.stop(signal.SIGKILL)
        server.start()
        wait_until(lambda: chain.publish(status=None)["b"]["status"] == "done", "the link")
    assert chain.cell("n", 1) == "12"


@routes(target="sqlite")
def test_a_revoked_site_is_shut_out_until_it_has_a_new_token(chain):
    chain.open()
    listener, dialler = (chain.hub, chain.ends["b"]) if chain.sites_dial else (chain.ends["b"], chain.hub)
    used = dialler.config["sites"]["b"]["token"]
    listener.call("POST sites/b/join", {"credential_hash": "0" * 64}, status=401, token=used)
    syncline("token", "revoke", "site:b", cwd=listener.folder)
    chain.head.run("DELETE FROM t WHERE id = 1")
    assert chain.publish(status=1)["b"]["status"] == "unreachable" and chain.b.count("t") == 5
    dialler.config["sites"]["b"]["token"] = listener.add_token("site:b")
    dialler.reload(**dialler.config)
    wait_until(lambda: chain.publish(status=None)["b"]["status"] == "done", "the link")
    assert chain.b.count("t") == 4 and used not in dialler.log + listener.log


@routes(target="sqlite")
def test_a_removed_site_loses_its_credential(chain):
    chain.open()
    if chain.sites_dial:
        notes = chain.hub.call("DELETE publishers/all/subscribers/b")["notes"]
    else:
        notes = chain.run("subscriber remove", "b").json["notes"]
    assert "revoke" in notes[-1] and "site:b" not in syncline("token", "list", cwd=chain.hub.folder).out


def test_the_publisher_holds_a_site_to_its_own_rows(chain):
    chain.head.run(
        ITEMS + "INSERT INTO t VALUES (1, 'north', 'b', 1), (2, 'south', 'private', 1), (5, 'north', 'b', 1)"
    )
    chain.add("--where", "t=a = 'north'")
    chain.publish()
    before = chain.head.query("SELECT * FROM t ORDER BY id")
    chain.b.run(
        "INSERT INTO t VALUES (2, 'north', 'taken', 9), (3, 'south', 'planted', 9), (4, 'north', 'fine', 1);"
        "UPDATE t SET a = 'south' WHERE id = 5"
    )
    for _ in range(2):
        chain.publish(status=3)
    assert chain.head.query("SELECT * FROM t WHERE id <> 4 ORDER BY id") == before and chain.cell("b", 4) == "fine"
    assert sorted(each["key"]["id"] for each in chain.conflicts("--waiting")) == [2, 3, 5]
    chain.head.run("UPDATE t SET b = 'private too' WHERE id = 2")
    chain.publish(status=3)
    assert "private" not in str([chain.b.query("SELECT b FROM t")])


@routes(source="sqlite", target="sqlite")
def test_a_certificate_that_is_not_trusted_gets_no_token(chain):
    chain.head.run(ITEMS)
    chain.add()
    dialler = chain.ends["b"] if chain.sites_dial else chain.hub
    del dialler.config["sites"]["b"]["certificate-authority"]
    dialler.reload(**dialler.config)
    wait_until(lambda: "certificate" in (dialler.log if chain.sites_dial else chain.run("publish", status=1).err), "it")
