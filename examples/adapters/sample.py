#!/usr/bin/env python3
"""An adapter whose outside system is a SQLite file. It needs only Python's standard library.

Each table with a column `id` is a structure. A column `modified` holds the time of a record's last change, and
AUTOINCREMENT means that the system assigns the ids. See docs/adapters.md.
"""

import argparse
import collections
import datetime
import itertools
import json
import os
import sqlite3
import sys
import time
import urllib.request
import uuid
from typing import Any, Callable, Optional

Json = Any

PARAMETERS: list[Json] = [
    {"name": "database", "type": "text", "label": "Database", "description": "A SQLite file.", "required": True},
    {"name": "tables", "type": "list", "label": "Tables", "description": "Leave it empty for all."},
    {"name": "page", "type": "number", "label": "Most records in a page", "default": "10000"},
    {
        "name": "deletions",
        "type": "choice",
        "label": "Find deletions by",
        "choices": ["counting", "tracking", "reading"],
        "default": "counting",
    },
    {"name": "password", "type": "secret", "label": "Password", "description": "If the file has a table _password."},
]
NOW = "strftime('%Y-%m-%dT%H:%M:%fZ')"


class Unsupported(Exception):
    pass


def line_of(message: Json) -> str:
    return json.dumps(message, default=lambda blob: "\\x" + blob.hex())


class Pipes:
    """As a child of Syncline."""

    def send(self, message: Json) -> None:
        print(line_of(message), flush=True)

    def receive(self) -> Optional[Json]:
        return json.loads(sys.stdin.buffer.readline() or sys.exit())


class Http:
    """Each request takes what there is to send, and waits for what Syncline has."""

    def __init__(self, url: str, system: str) -> None:
        self.url = f"{url}/api/v1/adapters/{system}/messages?instance={uuid.uuid4()}"
        self.outgoing = ""
        self.incoming: collections.deque[bytes] = collections.deque()

    def send(self, message: Json) -> None:
        self.outgoing += line_of(message) + "\n"

    def receive(self) -> Optional[Json]:
        if not self.incoming:
            headers = {"Authorization": "Bearer " + os.environ["SYNCLINE_TOKEN"], "Content-Type": "application/jsonl"}
            request = urllib.request.Request(self.url, self.outgoing.encode(), headers)
            self.outgoing = ""
            with urllib.request.urlopen(request, timeout=60) as response:
                self.incoming.extend(response.read().splitlines())
        return json.loads(self.incoming.popleft()) if self.incoming else None


class Core:
    """Calls Syncline's helpers, and answers Syncline's calls meanwhile."""

    def __init__(self, transport: Pipes | Http, system: str) -> None:
        self.transport, self.system = transport, system
        self.ids = itertools.count(1)
        self.answers: dict[int, Json] = {}
        self.adapter = Adapter(self.call)

    def call(self, method: str, *arguments: Json) -> Json:
        own = next(self.ids)
        self.transport.send({"jsonrpc": "2.0", "id": own, "method": method, "params": [self.system, *arguments]})
        while own not in self.answers:
            self.step()
        answer = self.answers.pop(own)
        if "error" in answer:
            raise ValueError(answer["error"]["message"])
        return answer["result"]

    def step(self) -> bool:
        """Gives False when a sync has ended, or a poll has timed out."""
        message = self.transport.receive()
        if message and "method" not in message:
            self.answers[message["id"]] = message
        elif message:
            self.transport.send({"jsonrpc": "2.0", "id": message["id"], **self.answer(message)})
        return message is not None

    def answer(self, call: Json) -> Json:
        try:
            if call["method"] not in self.adapter.methods:
                raise Unsupported
            return {"result": self.adapter.methods[call["method"]](call["params"])}
        except Unsupported:
            return {"error": {"code": -32601, "message": "no such method"}}
        except (ValueError, sqlite3.Error) as error:
            return {"error": {"code": 1, "message": str(error)}}


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def refusal(code: str, message: str) -> Json:
    return {"error": {"code": code, "message": message}}


class Adapter:
    def __init__(self, helper: Callable[..., Json]) -> None:
        self.helper = helper
        self.db = sqlite3.connect(":memory:")
        self.settings: dict[str, list[str]] = {}
        self.structures: dict[str, Json] = {}
        self.methods: dict[str, Callable[[Json], Json]] = {
            "getParametersMeta": lambda _: PARAMETERS,
            "getClock": lambda _: datetime.datetime.now(datetime.timezone.utc).isoformat(),
            "getStructures": lambda _: self.connect(),
            "getRecords": self.records,
            "getDeletedIds": self.deleted_ids,
            "countRange": self.count_range,
            "createRecords": lambda call: self.write(call, self.create),
            "updateRecords": lambda call: self.write(call, self.update),
            "deleteRecords": lambda call: self.write(call, self.delete),
        }

    def value(self, sql: str, *values: Json) -> Json:
        return next(self.db.execute(sql, values), [None])[0]

    def connect(self) -> Json:
        """Each sync starts with this, so new settings count from then on."""
        self.settings = {each["name"]: self.helper("getParameter", each["name"]) for each in PARAMETERS}
        if not os.path.isfile("".join(self.settings["database"])):
            raise ValueError("set the parameter database to a SQLite file")
        self.db = sqlite3.connect(self.settings["database"][0], timeout=30)
        tables = dict(self.db.execute("SELECT name, sql FROM sqlite_schema WHERE type = 'table' ORDER BY name"))
        self.structures = {}
        if "_password" in tables and [self.value("SELECT * FROM _password")] != self.settings["password"]:
            raise ValueError("the password is wrong")
        self.db.execute("CREATE TABLE IF NOT EXISTS _made (tab, reference, record, PRIMARY KEY (tab, reference))")
        for name, sql in tables.items():
            types = dict(self.db.execute("SELECT name, type FROM pragma_table_info(?)", [name]))
            parents = dict(self.db.execute('SELECT "from", "table" FROM pragma_foreign_key_list(?)', [name]))
            if "id" in types and name in (self.settings["tables"] or [name]):
                self.structures[name] = {
                    "name": name,
                    "idField": "id",
                    "modifiedField": "modified" if "modified" in types else None,
                    "assignsIds": "AUTOINCREMENT" in sql.upper(),
                    "fields": [{"name": f, "type": t, "references": parents.get(f, "")} for f, t in types.items()],
                }
        return list(self.structures.values())

    def table(self, call: Json) -> str:
        if not self.structures:
            self.connect()
        return quoted(call["structure"])

    def records(self, call: Json) -> Json:
        """Pages go by id, so that a record that changes meanwhile cannot push another out."""
        table = self.table(call)
        fields = [field["name"] for field in self.structures[call["structure"]]["fields"]]
        limit = min(call["limit"], max(int(float(self.settings["page"][0])), 1))
        conditions = ["id > :page"] * (call["page"] is not None)
        conditions += ["julianday(modified) >= julianday(:after)"] * (call["after"] is not None)
        select = f"SELECT {', '.join(map(quoted, fields))} FROM {table} WHERE {' AND '.join(conditions) or 1}"
        rows = self.db.execute(f"{select} ORDER BY id LIMIT {limit}", call).fetchall()
        return {"records": rows, "next": rows[-1][fields.index("id")] if len(rows) == limit else None}

    def deleted_ids(self, call: Json) -> Json:
        """The file has no list of them. Under `tracking`, whoever deletes a record calls trackRecordDeletion."""
        self.table(call)
        if self.settings["deletions"] == ["tracking"]:
            return {"ids": [], "next": None}
        if self.settings["deletions"] == ["reading"] or not self.structures[call["structure"]]["assignsIds"]:
            raise Unsupported  # counting needs ids that are never used again
        return {"ids": self.helper("detectDeleted", call["structure"], call["after"]), "next": None}

    def count_range(self, call: Json) -> Json:
        table = self.table(call)
        return self.value(f"SELECT count(*) FROM {table} WHERE id BETWEEN ? AND ?", call["from"], call["to"])

    def write(self, call: Json, change: Callable[[Json, Json], Json]) -> Json:
        self.table(call)
        results = []
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            for record in call["records"]:
                try:
                    results.append(change(self.structures[call["structure"]], record))
                except sqlite3.IntegrityError as error:
                    results.append(refusal("refused", str(error)))
        return results

    def assignments(self, structure: Json, record: Json) -> tuple[str, str]:
        stamp = ["modified"] if structure["modifiedField"] else []
        names = [*record["values"], *stamp]
        return ", ".join(map(quoted, names)), ", ".join(["?"] * len(record["values"]) + [NOW] * len(stamp))

    def create(self, structure: Json, record: Json) -> Json:
        table, made = quoted(structure["name"]), (structure["name"], record["reference"])
        earlier = record["values"].get("id")
        if structure["assignsIds"]:
            earlier = self.value("SELECT record FROM _made WHERE tab = ? AND reference = ?", *made)
        if self.value(f"SELECT 1 FROM {table} WHERE id = ?", earlier):
            return {"id": earlier} if structure["assignsIds"] else refusal("exists", "there is a record with that id")
        names, values = self.assignments(structure, record)
        new = self.value(f"INSERT INTO {table} ({names}) VALUES ({values}) RETURNING id", *record["values"].values())
        if structure["assignsIds"]:
            self.db.execute("REPLACE INTO _made VALUES (?, ?, ?)", (*made, new))
        return {"id": new}

    def obstacle(self, structure: Json, record: Json) -> Json:
        is_same = "?2 IS NULL OR julianday(modified) = julianday(?2)" if structure["modifiedField"] else "1 OR ?2"
        select = f"SELECT {is_same} FROM {quoted(structure['name'])} WHERE id = ?1"
        found = self.value(select, record["id"], record.get("ifModified"))
        if found is None:
            return refusal("missing", "there is no such record")
        return None if found else refusal("changed", "the record has changed")

    def update(self, structure: Json, record: Json) -> Json:
        if obstacle := self.obstacle(structure, record):
            return obstacle
        names, values = self.assignments(structure, record)
        update = f"UPDATE {quoted(structure['name'])} SET ({names}) = ({values}) WHERE id = ?"
        self.db.execute(update, [*record["values"].values(), record["id"]])
        return {}

    def delete(self, structure: Json, record: Json) -> Json:
        if obstacle := self.obstacle(structure, record):
            return obstacle
        self.db.execute(f"DELETE FROM {quoted(structure['name'])} WHERE id = ?", [record["id"]])
        return {}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", help="dial this server, with SYNCLINE_TOKEN and SYNCLINE_ADAPTER_ID")
    parser.add_argument("--ask", action="append", default=[], help='first make a helper call: ["startSync", true]')
    options = parser.parse_args()
    system = os.environ["SYNCLINE_ADAPTER_ID"]
    while True:
        core = Core(Http(options.url, system) if options.url else Pipes(), system)
        try:
            while options.ask:
                method, *arguments = json.loads(options.ask.pop(0))
                print(f"{method} gives {json.dumps(core.call(method, *arguments))}", file=sys.stderr, flush=True)
            while True:
                if not core.step():
                    time.sleep(core.call("getPollingPeriod"))
        except (OSError, ValueError) as error:
            # Messages may be lost. The new instance's name tells Syncline so.
            print(error, file=sys.stderr, flush=True)
            time.sleep(1)


if __name__ == "__main__":
    main()
