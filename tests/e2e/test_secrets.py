"""A marked secret in each place that takes one, under each command and each kind of failure."""

import json
from urllib.parse import quote

import pytest
from chain import ITEMS, KEY
from program import syncline

from harness.backups import Backup
from harness.servers import free_port

MARK = "zq7MARK"
SECRET = f"{MARK} p@ss/'\"%w{MARK}"
ENCODED = quote(SECRET, safe="")


def assert_hidden(*texts):
    for text in texts:
        for spelling in (MARK, MARK.encode().hex()):
            at = text.lower().find(spelling.lower())
            assert at < 0, text[max(at - 300, 0) : at + 100]


def contents(db):
    if db.engine == "sqlite":
        return "".join(path.read_text(errors="replace") for path in db.path.parent.glob(db.path.name + "*"))
    return Backup(db).dump


def fails_quietly(*arguments, **options):
    for style in ([], ["--json"]):
        result = syncline(*arguments, *style, status=None, **options)
        assert result.status in (1, 2) or "add" in arguments, result  # it does not connect
        assert_hidden(result.out, result.err)


def addresses(postgres, mysql):
    """Each is mistyped, or its server refuses it."""
    for scheme, db in (("postgres", postgres), ("mysql", mysql)):
        place = f"127.0.0.1:{db.server.port}"
        for form in [
            "://nobody:{e}@{place}/{name}",
            "://nobody:{s}@{place}/{name}",
            "://nobody@{place}/{name}?password={e}",
            "://nobody@{place}/{name}&password={e}",
            "://nobody@{place}/{name}?passwd={e}",
            "://nobody:{e}@{place}/{name}?sslmode=wrong&sslpassword={e}",
            "://nobody:{m}/x@{place}/{name}",
            "://nobody:{m}?x@{place}/{name}",
            "://nobody:{m}#x@{place}:x/{name}",
            "://nobody:{m}",
            ":/nobody:{m}@{place}/{name}",
            "+driver://nobody:{m}@{place}/{name}",
        ]:
            yield scheme + form.format(e=ENCODED, s=SECRET, m=MARK, place=place, name=db.name)
        yield db.odbc + f";UID=nobody;PWD={MARK};Database=missing"
    yield f"host=127.0.0.1 password={MARK}"
    yield f"odbc:Driver=missing;PWD={{{MARK};}};Token={MARK}"
    yield f"odbc:Driver=missing;PWD={{{MARK}"
    yield f"kafka://u:{ENCODED}@127.0.0.1:1/p?sasl.password={ENCODED}&unknown=1"
    yield f"kafka://127.0.0.1:1/p?ssl.key.password={ENCODED}&security.protocol=wrong"
    yield f"singer:API_KEY={MARK} false"
    yield f"singer:false --api-token '{MARK} {MARK}' --secret={MARK}"


def test_in_an_address(database, tmp_path):
    good = database("sqlite")
    good.run(ITEMS)
    postgres, mysql = database("postgres"), database("mysql")
    postgres.odbc, mysql.odbc = (db.odbc.split(";Database")[0] for db in (postgres, mysql))
    for address in addresses(postgres, mysql):
        (tmp_path / "syncline.yaml").write_text(json.dumps({"jobs": {"j": {"source": address, "target": "t.db"}}}))
        for command in [
            ["sync", address, good.address],
            ["sync", good.address, address],
            ["sync", good.address, "t.db", address],
            ["sync", "-c", "syncline.yaml"],
            ["inspect", address],
            ["status", address],
            ["conflicts", address],
            ["subscriber", "add", good.address, "b", address],
        ]:
            fails_quietly(*command, cwd=tmp_path, env=KEY)
    assert_hidden(contents(good))


@pytest.mark.parametrize(
    "text",
    [
        "connections: {a: {address: 'postgres://u@127.0.0.1:1/d', password: SECRET, port: 1}}",
        "connections: {a: {address: 'postgres://u@127.0.0.1:1/d', password: [SECRET]}}",
        "connections: {a: {address: 'postgres://u@127.0.0.1:1/d', password: '${SECRET'}}",
        "connections: {a: {address: a.db, password: *SECRET}}",
        "connections: {a: {address: a.db, password: !SECRET x, ssh: []}}",
        'connections: {a: {address: a.db, password: "SECRET\\q"}}',
        "connections:\n  a:\n    address: a.db\n    password: SECRET: x",
        "connections: {a: a.db}\ndefaults: {mask-key: {SECRET: 1}}",
        "connections: {a: '${file:secret.txt}'}",
        "connections: {a: '${PASSWORD}'}",
    ],
)
def test_in_a_job_file_with_a_mistake(tmp_path, text):
    (tmp_path / "secret.txt").write_text(f"u:{SECRET}@host/db")
    (tmp_path / "syncline.yaml").write_text(text.replace("SECRET", MARK) + "\njobs: {j: {source: a, target: t.db}}")
    for command in ("sync", "verify"):
        fails_quietly(command, "-c", "syncline.yaml", cwd=tmp_path, env={"PASSWORD": f"postgres:/u:{MARK}@h"})


@pytest.fixture
def login(database):
    """Gives a database, and its address with the secret as the password."""

    def make(engine):
        db = database(engine)
        user = f"u{db.name}"
        if engine == "postgres":
            db.run(f"CREATE USER {user} SUPERUSER PASSWORD {db.literal(SECRET)}")
        else:
            db.run(
                f"CREATE USER {user}@localhost IDENTIFIED BY {db.literal(SECRET)};GRANT ALL ON *.* TO {user}@localhost"
            )
        return db, f"{engine}://{user}:{ENCODED}@127.0.0.1:{db.server.port}/{db.name}"

    return make


@pytest.mark.parametrize("first, second", [("postgres", "mysql"), ("mysql", "postgres")])
def test_in_commands_that_work(login, database, first, second):
    (source, at), (target, to), (branch, far) = login(first), login(second), login(second)
    source.run(ITEMS + "INSERT INTO t VALUES (1, 'a', 'b', 100000), (2, 'a', 'b', 1)")
    env = {"SYNCLINE_MASK_KEY": SECRET, "SYNCLINE_SECRET_KEY": SECRET}
    commands = [["inspect", at]]
    for mode in ("log", "trigger"):
        commands += [
            ["sync", at, to, "--capture", mode, "--mask", "a=hash", "--type", "n=smallint", *dry]
            for dry in (["--dry-run"], [])
        ]
    commands += [["verify", at, to], ["status", to], ["rejects", to], ["cutover", at, to]]
    commands += [["subscriber", "add", at, "b", far], ["publish", at], ["subscriber", "list", at, "b"], ["status", at]]
    for command in commands:
        for style in ([], ["--json"])[: 1 if "add" in command else 2]:
            result = syncline(*command, *style, status=None, env=env)
            assert result.status in (0, 3, 4), result
            assert_hidden(result.out, result.err)
        assert_hidden(contents(source), contents(target))
    assert branch.count("t") == 2
    assert_hidden(contents(branch))


def test_in_a_server(login, serve, database, api, monkeypatch):
    monkeypatch.setenv("API_KEY", SECRET)
    (source, at), target, hook = login("postgres"), database("sqlite"), api(lambda request: (500, {}, {}))
    source.run(ITEMS + "INSERT INTO t VALUES (1, 'a', 'b', 1)")
    jobs = {
        "works": {"source": at, "mask-key": SECRET, "mask": {"a": "hash"}},
        "refused": {"source": at.replace("://", "://x")},
        "script": {"source": "script:leak.js", "secret": "API_KEY"},
        "tap": {"source": "singer:sh -c 'echo $API_KEY >&2; cat \"$SINGER_CONFIG\"; exit 1'", "secret": "API_KEY"},
        "adapter": {"source": "adapter:loud"},
    }
    ask = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "getParameter", "params": ["loud", "key"]})
    server = serve(
        jobs={name: {**job, "target": target.address} for name, job in jobs.items()},
        adapters={"loud": {"command": f"read line; echo '{ask}'; head -1 >&2", "parameters": {"key": SECRET}}},
        server={"failure-webhook": f"{hook.url}{MARK}?token={MARK}"},
        sites={"far": {"url": f"http://127.0.0.1:{free_port()}", "token": MARK, "database": at}},
    )
    (server.folder / "leak.js").write_text(
        "function read() { console.log(secrets); throw new Error(encodeURIComponent(secrets.API_KEY)); }"
    )
    assert [server.run(name)["status"] for name in jobs] == ["done"] + ["failed"] * 4
    paths = ["jobs", "runs", "adapters", "adapters/loud", "/metrics", *(f"jobs/{name}" for name in jobs)]
    paths += [f"runs/{run['id']}" for run in server.call("GET runs")["runs"]]
    assert_hidden(*(server.request(f"GET {path}")[2].decode() for path in paths))
    server.stop()
    assert hook.requests
    assert_hidden(server.log, contents(target), *(request.body.decode() for request in hook.requests))
    assert_hidden(*(path.read_text(errors="replace") for path in server.folder.glob(".syncline/state.db*")))
