"""A route with Kafka in the middle, and Debezium's messages for tests that write their own."""

from dataclasses import dataclass

from program import Route, finish, start, syncline
from tracked import Tracked


@dataclass
class Relayed(Route):
    """The capture mode is the first leg's, and all other options are the second's."""

    topics: object = None

    def send(self, *arguments, **options):
        mode = self.source.prepare() if isinstance(self.source, Tracked) else []
        return syncline("sync", self.source.address, self.topics.address, "--json", *mode, *arguments, **options)

    def start(self, *arguments, **options):
        self.send()
        return self.start_receiving(*arguments, **options)

    def start_receiving(self, *arguments, **options):
        return start("sync", self.topics.address, self.target.address, "--json", *arguments, **options)

    def receive(self, *arguments, status=0):
        return finish(self.start_receiving(*arguments), status)

    def check(self, table=None, **options):
        """A topic without messages makes no table."""
        for name in [table] if table else self.source.tables():
            if name in self.target.tables() or self.source.count(self.source.quote(name)):
                super().check(name, alike=False, **options)


def change(op, row, fields=None, connector="postgresql", before=None):
    """A key and a value. The key is the row's id."""
    payload = {"before": before, "after": None if op == "d" else row, "source": {"connector": connector}, "op": op}
    if fields is None:
        return {"id": row["id"]}, payload
    members = [{"field": name, **(kind if isinstance(kind, dict) else {"type": kind})} for name, kind in fields.items()]
    source = {"type": "struct", "fields": [], "name": f"io.debezium.connector.{connector}.Source", "field": "source"}
    schema = {"type": "struct", "fields": [{"type": "struct", "fields": members, "field": "after"}, source]}
    key = {"schema": {"type": "struct", "fields": members[:1]}, "payload": {"id": row["id"]}}
    return key, {"schema": schema, "payload": payload}
