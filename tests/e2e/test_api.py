"""The API against its OpenAPI file, and the server's guards."""

import hashlib
import json
import re
import socket
import time

import jsonschema
import pytest
from chain import in_order
from program import ROOT, syncline
from samples import COMMANDS, CONTACTS

from harness.servers import wait_until
from harness.service import make_certificate

DOCUMENT = json.loads((ROOT / "src/server/openapi.json").read_text())
ROUTES = [(method.upper(), path) for path, methods in DOCUMENT["paths"].items() for method in methods]
NAMES = {"job": "a", "run": 1, "publisher": "office", "subscriber": "b", "conflict": 0, "adapter": "crm", "site": "b"}
ODD = 'q"\\\n<b>'
pytestmark = pytest.mark.routes(source="sqlite", target="sqlite")


@pytest.fixture
def server(chain, serve, database):
    chain.open("--on-conflict", "t.a=manual")
    in_order((chain.head, "UPDATE t SET a = 'x' WHERE id = 1"), (chain.b, "UPDATE t SET a = 'y' WHERE id = 1"))
    crm, target = database("sqlite"), database("postgres")
    crm.run(CONTACTS + "INSERT INTO contacts (name) VALUES ('too long'), ('ok')")
    target.run("CREATE TABLE contacts (id bigint PRIMARY KEY, name varchar(2), age bigint, modified timestamptz)")
    server = serve(
        jobs={
            "a": {"source": "adapter:crm", "target": target.address.replace("postgres@", "postgres:hunter2@")},
            ODD: {"source": "missing.db", "target": "x.db"},
        },
        publishers={"office": {"database": chain.head.address}},
        adapters={"crm": {"command": COMMANDS["python"], "parameters": {"database": crm.path, "password": "hunter2"}}},
    )
    assert [server.run(name)["status"] for name in ("a", "office")] == ["attention"] * 2
    return server


def scopes_for(method, path):
    """Stated here once more, so that a slip in the file shows."""
    if path in ("/", "/healthz"):
        return None
    if path.endswith(("/messages", "/calls")):
        return {"adapter:crm"}
    if "/sites/" in path:
        return {"join:b"} if path.endswith("/join") else {"site:b"}
    return {"admin", "read"} if method == "GET" else {"admin"}


def joined(server, site):
    token = server.add_token(f"site:{site}", "--name", f"joined {site}")
    digest = hashlib.sha256(site.encode()).hexdigest()
    server.call(f"POST sites/{site}/join", {"credential_hash": digest}, token=token)
    server.call(f"POST sites/{site}/join", {"credential_hash": digest}, token=token, status=401)
    return site


def test_each_token_is_refused_outside_its_scope_on_every_route(server):
    tokens = {scope: server.add_token(scope) for scope in ("read", "adapter:crm", "adapter:other")}
    tokens |= {f"join:{site}": server.add_token(f"site:{site}") for site in "bc"}
    tokens |= {f"site:{site}": joined(server, site) for site in "bc"} | {"admin": server.token}
    revoked = server.add_token("admin", "--name", "old")
    syncline("token", "revoke", "old", cwd=server.folder)
    assert len(ROUTES) > 30
    for method, path in ROUTES:
        line, allowed = f"{method} {path.format(**NAMES)}?greets=true&wait=0", scopes_for(method, path)
        for secret in ("", "wrong", revoked):
            assert server.request(line, token=secret)[0] == (401 if allowed else 200), line
        for scope, secret in tokens.items():
            status = server.request(line, token=secret)[0]
            assert (status == 403) == bool(allowed and scope not in allowed) and status != 401, (line, scope, status)
    assert [server.request("GET /nothing", token=secret)[0] for secret in ("", None)] == [401, 404]
    stored = b"".join(path.read_bytes() for path in server.folder.glob(".syncline/state.db*"))
    assert not any(secret.encode() in stored for secret in tokens.values() if len(secret) > 1)
    assert server.token not in server.log and (server.folder / ".syncline/admin-token").stat().st_mode & 0o077 == 0


def test_answers_fit_the_openapi_file_and_hold_no_secret(server):
    for method, path in ROUTES:
        content = DOCUMENT["paths"][path][method.lower()]["responses"]["200"]["content"]
        if method == "GET":
            status, headers, body = server.request(f"GET {path.format(**NAMES)}")
            assert status == 200 and b"hunter2" not in body and headers["Content-Type"].split(";")[0] in content
            if "application/json" in content:
                schema = {**content["application/json"]["schema"], "components": DOCUMENT["components"]}
                jsonschema.validate(json.loads(body), schema)
    assert server.call("GET jobs/a/rejects")["rejects"][0]["values"]["name"] == "too long"


def test_conflicts_are_settled_and_reversed(server, chain):
    (conflict,) = server.call("GET publishers/office/conflicts?waiting=true")["conflicts"]
    path = f"publishers/office/conflicts/{conflict['id']}"
    server.call(f"POST {path}/settle", {"keep": "nobody"}, status=400)
    server.call(f"POST {path}/settle", {"keep": "subscriber"})
    assert server.run("office")["status"] == "done" and chain.cell("a", 1) == "y"
    server.call(f"POST {path}/reverse")
    server.run("office")
    assert chain.b.value("SELECT a FROM t WHERE id = 1") == "x"


def test_metrics(server, chain):
    chain.head.run("DELETE FROM t WHERE id > 3")
    server.run("q%22%5C%0A%3Cb%3E")
    samples = dict(re.findall(r"^syncline_(.*) (\S+)$", server.request("GET /metrics")[2].decode(), re.M))
    assert samples['rows_total{name="a",change="inserted"}'] == samples['rejected_rows{name="a"}'] == "1"
    assert samples['backlog_changes{name="office",subscriber="b"}'] == "2"
    assert samples['errors_total{name="q\\"\\\\\\n<b>"}'] == "1" and float(samples['lag_seconds{name="a"}']) > 0


def test_the_api_takes_no_command_or_address(server):
    for body in ({"command": "true"}, {"parameters": {"database": "/etc/passwd"}}, {"parameters": {"command": "x"}}):
        server.call("PATCH adapters/crm", body, status=400)
    for line in ("POST jobs", "PUT jobs/a", "POST publishers/office/subscribers", "POST adapters"):
        server.call(line, {}, status=405)
    server.call("GET publishers/sqlite:x.db/subscribers", status=404)


def test_a_page_of_another_site_is_refused(serve):
    server = serve()
    for headers in ({"Origin": "https://example.com"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        assert server.request("GET jobs", **headers)[0] == 403
    status, headers, _ = server.request("GET jobs", Origin=server.url)
    assert status == 200 and not any(name.startswith(("Access-Control", "Set-Cookie")) for name in headers)
    assert "frame-ancestors 'none'" in server.request("GET /")[1]["Content-Security-Policy"]


def test_another_interface_needs_tls_or_a_declared_proxy(serve, tmp_path):
    (tmp_path / "syncline.yaml").write_text("server: {listen: '0.0.0.0:0'}")
    assert "behind-proxy" in syncline("serve", cwd=tmp_path, status=2).err
    assert serve(server=make_certificate(tmp_path)).call("GET jobs") == {"jobs": []}


def test_limits(serve):
    server = serve(adapters={"crm": None})
    line = "PATCH adapters/crm"
    assert server.request(line, b"{" + b" " * 65534 + b"}")[0] == 200
    assert server.request(line, b"{" + b" " * 65535 + b"}")[0] == 413
    assert "64" in server.call(line, b'{"parameters":' + b"[" * 30000 + b"]" * 30000 + b"}", 400)["error"]["message"]
    assert server.request("GET /healthz", Padding="x" * 17000)[0] == 431
    assert server.request("GET jobs/%zz")[0] == server.request("GET runs?limit=1001")[0] == 400


def test_slow_clients_are_cut_off_and_hold_up_nobody(serve):
    server = serve(adapters={"crm": None})
    head = f"PATCH /api/v1/adapters/crm HTTP/1.1\r\nAuthorization: Bearer {server.token}\r\nContent-Length: 900\r\n"
    slow = [socket.create_connection(("127.0.0.1", server.port), 30) for _ in range(200)]
    for i, each in enumerate(slow):
        each.sendall((head + "\r\n{" * (i % 2)).encode())
    began = time.monotonic()
    assert server.request("GET /healthz")[0] == 200
    assert [each.recv(1) for each in slow] == [b""] * 200 and time.monotonic() - began > 5
    for each in slow:
        each.close()
    wait_until(lambda: server.request("GET /healthz")[0] == 200, "an answer")
