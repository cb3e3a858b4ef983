"""Logins, privileges, TLS and poolers."""

import os
import socket
import struct
import subprocess
import threading
from pathlib import Path

import pytest
from program import Route, start, syncline, wait_for_pause
from workload import fill

from harness.databases import Mysql, Postgres
from harness.servers import MysqlServer, Pooler, PostgresServer, wait_until

PASSWORD = "s3cr@t/pa?ss#1"
IN_URL = "s3cr%40t%2Fpa%3Fss%231"


def make_user(db, privileges, on=None, limit=0):
    """Gives the user's name, and its address without a password."""
    user = f"user_{db.name}"
    if db.engine == "postgres":
        db.run(f"CREATE ROLE {user} LOGIN PASSWORD '{PASSWORD}' CONNECTION LIMIT {limit or -1}")
        db.run(
            f"REVOKE TEMP ON DATABASE {db.name} FROM PUBLIC; GRANT {privileges} ON"
            f" {on or 'ALL TABLES IN SCHEMA public'} TO {user}"
        )
    else:
        db.run(f"CREATE USER {user}@'127.0.0.1' IDENTIFIED BY '{PASSWORD}' WITH MAX_USER_CONNECTIONS {limit}")
        db.run(f"GRANT {privileges} ON {on or db.name + '.*'} TO {user}@'127.0.0.1'")
    return user, db.address.replace("root@", f"{user}@").replace("postgres@", f"{user}@")


def log_in(db, *arguments, **options):
    db.address = make_user(db, *arguments, **options)[1].replace("@", f":{IN_URL}@")


@pytest.mark.routes(source="postgres mysql", target="sqlite")
def test_select_is_enough_and_passwords_come_from_the_usual_places(route, tmp_path):
    fill(route.source, 5)
    user, address = make_user(route.source, "SELECT")
    route.source.address = address
    assert "password" in route.sync(status=1).err
    route.sync(env={"PGPASSWORD": PASSWORD, "MYSQL_PWD": PASSWORD})
    (tmp_path / ".pgpass").write_text(f"127.0.0.1:*:*:{user}:{PASSWORD}\n")
    (tmp_path / ".pgpass").chmod(0o600)
    (tmp_path / ".my.cnf").write_bytes(
        f'[mysqld]\r\nport=1\r\n[client]\r\nuser = other\r\npassword = "{PASSWORD}" \r\n'.encode()
    )
    route.sync(env={"HOME": str(tmp_path)})
    route.source.address = address.replace("@", f":{IN_URL}@")
    result = route.sync()
    route.check()
    assert b"s3cr" not in route.target.path.read_bytes() + (result.out + result.err).encode()


@pytest.mark.routes(source="postgres mysql", target="sqlite")
def test_a_missing_privilege_names_the_grant_and_stops_no_other_table(route):
    fill(route.source, 5)
    fill(route.source, 5, "secret")
    log_in(route.source, "SELECT", on="t")
    suffix = "@'127.0.0.1'" if route.source.engine == "mysql" else ""
    route.source.run(f"GRANT SELECT (id) ON secret TO user_{route.source.name}{suffix}")
    result = route.sync(status=1)
    assert "secret" not in route.target.tables()
    route.check("t")
    [grant] = syncline("inspect", route.source.address, "--json").json["missing_grants"]
    assert grant in result.err
    route.source.run(grant)
    route.step("SELECT 1")


@pytest.mark.routes(source="sqlite", target="postgres mysql")
def test_a_target_without_privileges_names_the_grant(route):
    fill(route.source, 100)
    log_in(route.target, "SELECT")
    result = route.sync(status=1)
    assert result.err.count("syncline:") == 1 and route.target.tables() == []
    route.target.run(result.json["error"]["hint"].split("target: ")[1].replace(", CREATE TEMPORARY TABLES", ""))
    route.step("CREATE TABLE k AS SELECT n FROM t")
    assert route.step("UPDATE t SET n = -1; DELETE FROM k WHERE n < 10") == (0, 100, 9, 0)  # without a stage


@pytest.mark.routes(source="postgres mysql", target="postgres mysql")
def test_one_connection_to_each_side_is_enough(route):
    for table in "abc":
        fill(route.source, 5000, table)
    log_in(route.source, "SELECT", limit=1)
    log_in(route.target, "ALL", on="SCHEMA public" if route.target.engine == "postgres" else None, limit=1)
    route.step("SELECT 1", "--parallel", "4", "--memory", "4MB")


def test_a_large_table_is_read_in_parallel_ranges(database):
    route = Route(database("postgres"), database("postgres"))
    route.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, s text) WITH (fillfactor = 10);"
        "INSERT INTO t SELECT n, repeat('x', 300) FROM generate_series(1, 20000) n; VACUUM ANALYZE t;"
        "INSERT INTO t SELECT n, 'past the known pages' FROM generate_series(20001, 21000) n"
    )
    assert int(route.source.value("SELECT relpages FROM pg_class WHERE relname = 't'")) > 8192
    assert route.step("SELECT 1", "--parallel", "4") == (21_000, 0, 0, 0)


def test_a_standby_can_be_the_source(own_server, database):
    primary = Postgres(own_server(PostgresServer, ["fsync=off"]))
    for table in "ab":
        fill(primary, 100, table)
    standby = own_server(PostgresServer, ["fsync=off"], standby_of=primary.server)
    address = primary.address.replace(str(primary.server.port), str(standby.port))
    target = database("postgres")
    for expected in (200, 0):
        assert syncline("sync", address, target.address, "--json").counts() == (expected, 0, 0, 0)
    assert "same database" in syncline("sync", address, primary.address, status=2).err
    assert "read-only" in syncline("sync", target.address, address, status=1).err


def test_h51_pooled_sessions(own_server, database, postgres_server):
    pooler = own_server(Pooler, postgres_server)
    route = Route(database("postgres"), database("postgres"))
    for table in "abc":
        fill(route.source, 5000, table)
    for db in (route.source, route.target):
        db.address = db.address.replace(str(postgres_server.port), str(pooler.port))

    def sessions():
        select = "SELECT pg_backend_pid(), md5(string_agg(setting, ',' ORDER BY name)), count(*) FROM pg_settings"
        return [
            subprocess.check_output([*db.client()[:-1], db.address, "-c", select])
            for db in (route.source, route.target)
        ]

    before = sessions()
    route.step("SELECT 1", "--parallel", "4", "--memory", "4MB")
    assert route.step("UPDATE a SET n = -1; DELETE FROM b WHERE id < 100") == (0, 5000, 99, 0)
    assert sessions() == before


def test_mysql_without_local_infile(own_server, database):
    route = Route(database("sqlite"), Mysql(own_server(MysqlServer, ["local-infile=0", "max-allowed-packet=2M"])))
    fill(route.source, 20_000)
    route.step("SELECT 1")
    assert route.step("UPDATE t SET s = 'it''s \\' WHERE id < 100") == (0, 99, 0, 0)


def certificates(folder):
    for name in ("server", "other"):
        subprocess.run(
            f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout {name}.key -out {name}.crt".split(),
            cwd=folder,
            check=True,
            capture_output=True,
        )
    return folder / "server.crt", folder / "server.key", folder / "other.crt"


@pytest.mark.parametrize("kind", [PostgresServer, MysqlServer])
def test_tls(own_server, database, kind):
    postgres = kind is PostgresServer
    server = own_server(kind)
    route = Route((Postgres if postgres else Mysql)(server), database("sqlite"))
    fill(route.source, 3)
    plain = route.source.address

    def works(parameters, host="127.0.0.1"):
        route.source.address = f"{plain.replace('127.0.0.1', host)}?{parameters}"
        return route.sync(status=None).status == 0

    if postgres or server.is_mariadb:  # MySQL makes a certificate by itself
        assert not works("sslmode=require" if postgres else "ssl-mode=REQUIRED")
    certificate, key, other = certificates(server.folder)
    server.own(key)
    server.stop()
    if postgres:
        server.settings += ["ssl=on", f"ssl_cert_file={certificate}", f"ssl_key_file={key}"]
    else:
        server.settings += [f"ssl-cert={certificate}", f"ssl-key={key}"]
    server.start()
    required, by_authority, by_name = (
        ("sslmode=require", "sslmode=verify-ca&sslrootcert=", "sslmode=verify-full&sslrootcert=")
        if postgres
        else ("ssl-mode=REQUIRED", "ssl-mode=VERIFY_CA&ssl-ca=", "ssl-mode=VERIFY_IDENTITY&ssl-ca=")
    )
    assert works(required) and works(f"{by_authority}{certificate}") and works(f"{by_name}{certificate}", "localhost")
    assert not works(f"{by_authority}{other}") and not works(f"{by_name}{certificate}")


def test_a_mysql_server_that_asks_for_a_file_gets_nothing(tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("marked-content")
    received = []

    def serve(listener):
        with listener.accept()[0] as client:

            def send(number, payload):
                client.sendall(struct.pack("<I", len(payload) | number << 24) + payload)

            capabilities = struct.pack("<HBHH", 0xA28F, 45, 2, 0x000B)
            send(
                0,
                b"\x0a8.0.0\0\1\0\0\0abcdefgh\0"
                + capabilities
                + b"\x15"
                + bytes(10)
                + b"ijklmnopqrst\0mysql_native_password\0",
            )
            client.recv(4096)
            send(2, b"\0\0\0\2\0\0\0")
            client.recv(4096)
            send(1, b"\xfb" + bytes(secret))
            received.append(client.recv(4096))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve, args=(listener,))
        thread.start()
        syncline("sync", f"mysql://u@127.0.0.1:{listener.getsockname()[1]}/d", tmp_path / "t.db", status=1)
        thread.join()
    assert len(received) == 1 and b"marked" not in received[0]


@pytest.mark.routes(source="sqlite", target="postgres mysql")
def test_a_link_that_dies_in_silence_is_probed_within_a_minute(route):
    route.source.run("CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (1)")
    run = route.start(env={"SYNCLINE_PAUSE_AT": "before-commit"})
    wait_for_pause(run)

    def seconds_to_probes():
        own = {os.readlink(path) for path in Path(f"/proc/{run.pid}/fd").iterdir()}
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
        return [int(row[5][3:], 16) / 100 for row in rows if f"socket:[{row[9]}]" in own and row[5].startswith("02")]

    try:
        wait_until(seconds_to_probes, "the keepalive timer")
        assert max(seconds_to_probes()) <= 60
    finally:
        run.kill()


def test_a_server_without_a_spare_connection_is_asked_again(database):
    source, target = database("postgres"), database("sqlite")
    source.run(f"CREATE TABLE t (id integer); CREATE USER full_{source.name} PASSWORD 'p' CONNECTION LIMIT 0")
    source.run(f"GRANT SELECT ON t TO full_{source.name}")
    run = start("sync", source.address.replace("postgres@", f"full_{source.name}:p@"), target.address, "--follow")
    try:
        assert "too many connections" in run.stderr.readline()
        source.run(f"ALTER USER full_{source.name} CONNECTION LIMIT -1")
        wait_until(lambda: target.path.exists() and "t" in target.tables(), "the copy")
    finally:
        run.kill()
