"""A publisher with its subscribers."""

import time

from judge import assert_equal
from program import finish, start

ITEMS = "CREATE TABLE t (id integer NOT NULL, a varchar(40), b varchar(40), n integer, PRIMARY KEY (id));"
KEY = {"SYNCLINE_SECRET_KEY": "a key for the tests"}


class Chain:
    """The route's source is the publisher, and its target the subscriber b."""

    def __init__(self, route):
        self.head, self.b = route.source, route.target
        self.sites = {}

    def start(self, command, *arguments, env=None):
        return start(*command.split(), self.head.address, *arguments, "--json", env={**KEY, **(env or {})})

    def run(self, command, *arguments, status=0, env=None):
        return finish(self.start(command, *arguments, env=env), status)

    def add(self, *options, name="b", db=None, status=0):
        self.sites[name] = db or self.b
        return self.run("subscriber add", name, self.sites[name].address, *options, status=status)

    def open(self, *options, rows=5, schema=ITEMS):
        self.head.run(f"{schema} INSERT INTO t (id, a, b, n) SELECT n, 'a', 'b', 10 FROM {self.head.series(rows)}")
        self.add(*options)
        self.publish()

    def publish(self, *arguments, **options):
        return {each["name"]: each for each in self.run("publish", *arguments, **options).json["subscribers"]}

    def moved(self, *arguments, **options):
        """For each subscriber, the numbers of changes imported and exported."""
        outcomes = self.publish(*arguments, **options)
        return {name: tuple(sum(o[way].values()) for way in ("imported", "exported")) for name, o in outcomes.items()}

    def settle(self):
        """Publishes until each site has what the others sent, and checks them."""
        for _ in range(min(2, len(self.sites))):
            self.publish()
        self.check()
        assert set(self.moved().values()) == {(0, 0)}

    def check(self):
        for site in self.sites.values():
            for table in self.head.tables():
                if not table.startswith("_syncline"):
                    assert_equal(self.head, site, table)

    def conflicts(self, *arguments):
        return self.run("conflicts", *arguments).json["conflicts"]

    def listed(self, name="b"):
        return self.run("subscriber list", name).json["subscribers"][0]

    def cell(self, column, key, table="t"):
        return self.head.value(f"SELECT {column} FROM {table} WHERE id = {key}")


def in_order(*steps):
    """Pairs of a database and a statement, each at a time of its own."""
    for db, statement in steps:
        db.run(statement)
        time.sleep(0.005)
