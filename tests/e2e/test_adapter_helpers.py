"""Each helper call, from each sample adapter, through each transport."""

import datetime
import signal
import time

import pytest
from samples import CONTACTS, NOW, Crm

from harness.servers import wait_until


@pytest.fixture(params=["python-process", "python-http", "cpp-process", "cpp-http"])
def crm(request, serve, database):
    outside = database("sqlite")
    outside.run(f"{CONTACTS} INSERT INTO contacts (name) SELECT 'n' || n FROM {outside.series(20)}")
    crm = Crm(serve, *request.param.split("-"), outside, database("sqlite"))
    yield crm
    crm.stop()


def now():
    time.sleep(0.02)
    moment = datetime.datetime.now(datetime.timezone.utc).isoformat()
    time.sleep(0.02)
    return moment


def test_start_sync(crm):
    assert crm.ask("startSync", True) == "SYNC_RUN_SUCCESS" and crm.target.count("contacts") == 20
    crm.outside.run("INSERT INTO contacts (name) VALUES ('new')")
    assert crm.ask("startSync") == "SYNC_RUN_STARTED"
    wait_until(lambda: crm.server.job("pull")["totals"]["inserted"] == 21 and not crm.server.job("pull")["run"], "it")
    crm.keys["parameters"]["database"] = "missing.db"
    assert crm.ask("startSync", True).startswith("SYNC_RUN_ERROR ") and "set the parameter" in crm.server.log


def test_get_parameter(crm):
    crm.pull()
    crm.outside.run("CREATE TABLE _password (p); INSERT INTO _password VALUES ('hunter2')")
    assert "password is wrong" in crm.server.run("pull")["error"]["message"]
    for wrong in ({"page": "many"}, {"deletions": "guessing"}, {"page": ["1", "2"]}):
        crm.server.call("PATCH adapters/crm", {"parameters": wrong}, 400)
    form = crm.server.call("PATCH adapters/crm", {"parameters": {"password": "hunter2", "tables": ["contacts", "é"]}})
    assert [each["type"] for each in form["parameters"]] == ["text", "list", "number", "choice", "secret"]
    assert crm.pull() == (0, 0, 0)
    assert [crm.ask("getParameter", name) for name in ("tables", "page", "database", "none")] == [
        ["contacts", "é"],
        ["10000"],
        [str(crm.outside.path)],
        [],
    ]
    stored = b"".join(path.read_bytes() for path in crm.server.folder.glob(".syncline/state.db*"))
    assert "hunter2" not in str(form) + crm.server.log + str(stored)


def test_get_polling_period(crm):
    assert crm.ask("getPollingPeriod") == 0
    crm.server.call("PATCH adapters/crm", {"polling_period": 2})
    assert crm.ask("getPollingPeriod") == 2 and [crm.pull(), crm.pull()] == [(20, 0, 0), (0, 0, 0)]
    crm.keys["polling-period"] = "1m"
    assert crm.ask("getPollingPeriod") == 60


def test_track_record_deletion(crm):
    crm.keys["parameters"]["deletions"] = "tracking"
    crm.outside.run("CREATE TABLE tags (id TEXT PRIMARY KEY, modified TEXT); INSERT INTO tags VALUES ('a/é', NULL)")
    crm.outside.run("UPDATE tags SET modified = '2020-01-01T00:00:00Z'")
    assert crm.ask("startSync", True) == "SYNC_RUN_SUCCESS"
    crm.outside.run("DELETE FROM contacts WHERE id IN (3, 4, 5); DELETE FROM tags")
    for structure, record in [("contacts", 3), ("contacts", "4"), ("tags", "a/é")]:
        assert crm.ask("trackRecordDeletion", structure, now(), record) is True
    crm.outside.run(f"INSERT INTO contacts VALUES (4, 'back', 1, {NOW})")
    crm.server.write(adapters=crm.adapters())
    crm.server.stop(signal.SIGKILL)
    crm.server.start()
    assert crm.pull() == (0, 1, 2)
    assert crm.target.query("SELECT id FROM contacts WHERE _syncline_deleted_at IS NOT NULL") == [("3",)]


def test_a_deletion_whose_time_is_too_coarse_still_counts(crm):
    crm.keys["parameters"]["deletions"] = "tracking"
    assert crm.ask("startSync", True) == "SYNC_RUN_SUCCESS"
    second = crm.outside.value("SELECT strftime('%Y-%m-%dT%H:%M:%SZ', modified, '-0.001 seconds') FROM contacts")
    crm.outside.run("DELETE FROM contacts WHERE id = 1")
    assert crm.ask("trackRecordDeletion", "contacts", second, 1) is True and crm.pull() == (0, 0, 1)


def test_detect_deleted(crm):
    crm.pull()
    before = now()
    crm.outside.run("DELETE FROM contacts WHERE id IN (1, 7, 20); INSERT INTO contacts (age) VALUES (1), (2), (3)")
    assert sorted(crm.ask("detectDeleted", "contacts", before)) == [1, 7, 20]
    assert crm.pull() == (3, 0, 3) and crm.ask("detectDeleted", "contacts", now()) == []


def test_known_ids(crm):
    assert crm.ask("isKnownID", "contacts", 1) is False
    crm.pull()
    between = now()
    crm.outside.run("DELETE FROM contacts WHERE id = 1; INSERT INTO contacts (name) VALUES ('new')")
    crm.pull()
    assert [crm.ask("isKnownID", "contacts", record) for record in (1, "21", 22)] == [True, True, False]
    first = crm.ask("enumerateKnownIDs", "contacts", between, None, 15)
    second = crm.ask("enumerateKnownIDs", "contacts", between, first["next"], 15)
    assert first["ids"] + second["ids"] == list(range(1, 21)) and second["next"] is None


def test_the_protocol_check(crm):
    crm.outside.run("CREATE TABLE tags (id TEXT PRIMARY KEY, n REAL); INSERT INTO tags VALUES ('a', 0.1), ('b', 2)")
    report = crm.server.call("POST adapters/crm/check?write=true")
    assert report["passed"], report
    assert sum(each["status"] == "passed" for each in report["checks"]) >= 13


def test_a_call_names_only_its_own_system(crm):
    call = {"id": "x", "method": "getParameter", "params": {"id": "other", "name": "database"}}
    assert "no other" in crm.server.call("POST adapters/crm/calls", call, token=crm.token)["error"]["message"]
