"""A site whose program has been altered. The test carries each call from the publisher to a real site, and back."""

import hashlib
import json
import threading

import pytest
import zstandard
from chain import ITEMS
from tracked import ripen

pytestmark = pytest.mark.modes("scan", spread=True)


def opened(message):
    line, _, items = zstandard.decompress(message).partition(b"\n")
    return [*json.loads(line), items]


def sealed(head, pieces, items):
    return zstandard.compress(json.dumps([head, pieces]).encode() + b"\n" + items)


class Middle:
    def __init__(self, chain, serve):
        self.hub = serve(publishers={"office": {"database": chain.head.address}})
        self.site = serve(sites={"b": {"database": chain.b.address}})
        for server in (self.hub, self.site):
            body = {"credential_hash": hashlib.sha256(b"b").hexdigest()}
            server.call("POST sites/b/join", body, token=server.add_token("site:b"))
        self.alter_call = self.alter_reply = lambda method, parts: None
        self.seen = b""
        threading.Thread(target=self.carry, daemon=True).start()

    def carry(self):
        ticket, reply = "", b""
        while self.hub.process:
            try:
                _, headers, call = self.hub.request(f"POST sites/b/poll?ticket={ticket}", reply, "b")
                ticket, parts = headers["Syncline-Ticket"], opened(call)
            except (OSError, KeyError, zstandard.ZstdError):
                continue
            method = parts[0]["method"]
            self.seen += parts[2]
            self.alter_call(method, parts)
            parts = opened(self.site.request("POST sites/b/call", sealed(*parts), "b")[2])
            reply = self.alter_reply(method, parts) or sealed(*parts)


@pytest.fixture
def middle(chain, serve):
    tables = ITEMS + ITEMS.replace(" t ", " down_only ") + ITEMS.replace(" t ", " private ")
    chain.head.run(tables + "INSERT INTO t VALUES (1, 'north', 'b', 1), (2, 'south', 'b', 1)")
    options = ("--direction", "down_only=down", "--exclude", "private", "--where", "t=a = 'north'")
    chain.run("subscriber add", "b", "site:b", *options)
    middle = Middle(chain, serve)
    assert middle.hub.run("office")["status"] == "done"
    return middle


def test_it_cannot_write_against_a_direction(chain, middle):
    def both_ways(method, parts):
        for table in parts[0]["argument"]["tables"] if method == "define" else []:
            table["direction"] = 0

    middle.alter_call = both_ways
    middle.hub.run("office")
    chain.b.run("INSERT INTO down_only (id) VALUES (1)")
    assert middle.hub.run("office")["status"] == "attention" and chain.head.count("down_only") == 0


def test_it_cannot_write_to_a_table_that_it_lacks(chain, middle):
    def redirect(method, parts):
        for table, _ in parts[1]:
            table["name"] = "private"

    middle.alter_reply = redirect
    chain.b.run("INSERT INTO t VALUES (3, 'north', 'b', 1)")
    middle.hub.run("office")
    assert chain.head.count("private") == 0 and [each["table"] for each in chain.conflicts()] == ["private"]


def test_it_hears_nothing_of_other_rows(chain, middle):
    ripen(chain.head)
    middle.hub.run("office")
    chain.head.run("UPDATE t SET b = 'x' WHERE id = 2; INSERT INTO t VALUES (7, 'south', 'b', 1)")
    chain.head.run("INSERT INTO private (id) VALUES (1)")
    assert b"north" in middle.seen and b"south" not in middle.seen
    middle.seen = b""
    assert middle.hub.run("office")["status"] == "done" and middle.seen == b""


@pytest.mark.routes(source="sqlite", target="sqlite")
def test_nonsense_fails_its_cycle_and_harms_nothing(chain, middle):
    chain.b.run("INSERT INTO t VALUES (3, 'north', 'b', 1)")
    for spoil in (
        lambda head, pieces, items: b"nonsense",
        lambda head, pieces, items: sealed({"result": "text"}, [], b""),
        lambda head, pieces, items: sealed(head, pieces, items[:-1]),
        lambda head, pieces, items: sealed(head, pieces, b"\xff" * len(items)),
        lambda head, pieces, items: sealed(
            head, pieces, items.replace(b"north", b"\xff" * 5).replace(b"b", b"\x07")[::-1]
        ),
        lambda head, pieces, items: zstandard.compress(b"[" * 100_000 + b"\n"),
        lambda head, pieces, items: zstandard.compress(bytes(257 << 20)),
    ):
        middle.alter_reply = lambda method, parts: method == "fetch" and spoil(*parts)
        assert middle.hub.run("office")["status"] == "failed" and chain.head.count("t") == 2
    middle.alter_reply = lambda method, parts: None
    assert middle.hub.run("office")["status"] == "done" and chain.head.count("t") == 3
