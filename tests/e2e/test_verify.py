"""verify, and verify --repair."""

import signal

import pytest
from program import finish, start, wait_for_pause
from workload import fill

TABLE = "CREATE TABLE t (id {key} PRIMARY KEY, s varchar(20), b {binary});"


def found(result, name="t"):
    table = result.table(name)
    return table["missing"], table["extra"], table["different"]


@pytest.mark.parametrize("key", ["integer", "varchar(9)"])
def test_the_smallest_differences_are_found_and_mended(route, key):
    binary = {"postgres": "bytea", "mysql": "blob", "sqlite": "BLOB"}[route.source.engine]
    route.source.run(TABLE.format(key=key, binary=binary))
    route.source.insert("t", [(str(n), "" if n == 4 else f"word{n}", b"abc") for n in range(1, 2000)])
    route.step("SELECT 1")
    route.step("DELETE FROM t WHERE id = '1999'")
    assert route.command("verify").table()["rows"] == 1998
    damage = {
        1: f"b = {route.target.literal(b'abd')}",
        2: "s = 'Word2'",
        3: "s = 'word3 '",
        4: "s = NULL",
        5: "s = 'word6'",
        6: "s = 'word5'",
    }
    route.target.run(
        "".join(f"UPDATE t SET {change} WHERE id = '{n}';" for n, change in damage.items())
        + "DELETE FROM t WHERE id = '700'; INSERT INTO t (id) VALUES ('9000');"
        "UPDATE t SET _syncline_deleted_at = _syncline_synced_at WHERE id = '701'"
    )
    assert route.sync().counts() == (0, 0, 0, 0)
    result = route.command("verify", status=4)
    assert found(result) == (2, 1, 6)
    examples = {(each["kind"], str(each["key"]["id"])): each.get("columns") for each in result.table()["examples"]}
    assert {("missing", "700"), ("missing", "701"), ("extra", "9000")} < set(examples)
    assert all(
        list(columns) == ["b" if id == "1" else "s"] for (kind, id), columns in examples.items() if kind == "different"
    )
    untouched = route.target.query("SELECT * FROM t WHERE id = '7'")
    assert found(route.command("verify", "--repair")) == (2, 1, 6)
    route.check()
    assert (
        found(route.command("verify")) == (0, 0, 0)
        and route.target.query("SELECT * FROM t WHERE id = '7'") == untouched
    )
    assert route.sync().counts() == (0, 0, 0, 0)


def test_tables_without_a_key_and_missing_tables(route):
    fill(route.source, 10, key="none")
    fill(route.source, 1, "gone")
    route.sync()
    route.target.run("INSERT INTO t SELECT * FROM t WHERE id = 10; DROP TABLE gone")
    result = route.command("verify", status=4)
    assert (found(result), found(result, "gone")) == ((0, 1, 0), (1, 0, 0))
    route.command("verify", "--repair")
    route.check()


def test_a_change_in_flight_is_no_false_alarm(route):
    fill(route.source, 1000)
    if route.source.engine == "sqlite":
        route.source.run("PRAGMA journal_mode = WAL")
    route.sync()
    route.source.run("UPDATE t SET n = -1 WHERE id IN (1, 2)")
    run = start(
        "verify", route.source.address, route.target.address, "--json", env={"SYNCLINE_PAUSE_AT": "snapshot-taken:2"}
    )
    wait_for_pause(run)
    route.sync()
    run.send_signal(signal.SIGCONT)
    assert finish(run).table()["changing"] == 2


@pytest.mark.routes(source="sqlite", target="postgres")
def test_a_rejected_row_is_a_difference(route):
    route.step("CREATE TABLE t (id INTEGER PRIMARY KEY, s TEXT); INSERT INTO t VALUES (1, char(0))", status=3)
    assert "NUL" in route.command("verify", status=4).table()["examples"][0]["cause"]
    route.command("verify", "--repair", status=3)


@pytest.mark.routes(source="sqlite", target="mysql")
def test_a_copy_that_syncline_did_not_make_is_verified_and_left_alone(route):
    for db in (route.source, route.target):
        fill(db, 100)
    route.command("verify")
    route.target.run("UPDATE t SET n = 5 WHERE id = 1")
    assert 't {"id":1} is different\n  n: source 0, target 5' in route.command("verify", status=4, as_json=False).out
    route.command("verify", "--repair", status=2)
    assert route.target.tables().count("t") == 1 and route.target.value("SELECT n FROM t WHERE id = 1") == "5"
