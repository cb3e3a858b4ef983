"""Files and scripts in a folder of their own, beside a database."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from program import BINARY, finish, start

HAS_PARQUET = (Path(BINARY).parent / "../lib/syncline/parquet.so").exists()
needs_parquet = pytest.mark.skipif(not HAS_PARQUET, reason="this build has no Apache Arrow")
FORMATS = ["csv", "tsv", "jsonl", pytest.param("parquet", marks=needs_parquet)]


class Desk:
    def __init__(self, folder, db):
        self.folder, self.db = folder, db

    def put(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def text(self, name):
        return (self.folder / name).read_bytes().decode()

    def run(self, *arguments, status=0, **options):
        return finish(start(*arguments, cwd=self.folder, **options), status)

    def load(self, source, *arguments, command="sync", **options):
        return self.run(command, source, self.db.address, "--json", *arguments, **options)

    def read(self, content, *arguments, name="t.csv", **options):
        self.put(name, content)
        return self.load(name, *arguments, **options)

    def script(self, source, *arguments, **options):
        self.put("t.js", source)
        return self.load("script:t.js", *arguments, **options)

    def export(self, target, *arguments, command="sync", **options):
        return self.run(command, self.db.address, target, "--json", *arguments, **options)

    def columns(self, table="t"):
        return {name: kind for name, kind in self.db.columns(table).items() if not name.startswith("_syncline")}

    def rows(self, table="t"):
        """The live ones, as the database's client shows them."""
        live = "_syncline_deleted_at IS NULL" if "_syncline_deleted_at" in self.db.columns(table) else "1 = 1"
        names = ", ".join(map(self.db.quote, self.columns(table)))
        return self.db.query(f"SELECT {names} FROM {self.db.quote(table)} WHERE {live} ORDER BY 1")

    def rejects(self):
        return self.run("rejects", self.db.address, "--json").json["rejects"]


class Api:
    """An HTTP server on loopback. `answer` takes a request, and gives a body or (status, headers, body)."""

    def __init__(self, answer):
        self.answer, self.requests = answer, []
        api = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.query = dict(parse_qsl(urlsplit(self.path).query))
                self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
                api.requests.append(self)
                answer = api.answer(self)
                status, headers, body = answer if isinstance(answer, tuple) else (200, {}, answer)
                data = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in {"content-length": len(data), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

            do_POST = do_GET

            def log_message(self, *parts):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}/"
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()
