"""Scripts as sources."""

import shutil
import signal
import time

import pytest
from program import ROOT, finish, start

engines = pytest.mark.parametrize("desk", ["postgres", "mysql", "sqlite"], indirect=True)
on_postgres = pytest.mark.parametrize("desk", ["postgres"], indirect=True)
EXAMPLES = ROOT / "examples/scripts"

OLD_STYLE = """
importPackage(java.io);
function openReader(payload) {
  ScriptSession.logInfo("open " + payload);
  input = new BufferedReader(new FileReader(payload));
  state = "reading";
}
function read() {
  rs = new RecordSet("t");
  while (rs.size() < 2 && (line = input.readLine()) != null) {
    fields = line.split(".", 2);
    record = new Record();
    for (i = 0; i < fields.size(); i++) record.add(fields[i]);
    rs.add(record);
  }
  return rs.size() > 0 ? rs : new RecordSet("another");
}
function closeReader() { input.close(); ScriptSession.logInfo("close"); }
"""


def rows_from(expression):
    return f"function* read() {{ yield {expression}; }}"


@engines
def test_a_script_in_the_old_style(desk):
    desk.put("in.txt", "1.a.b\r\n2.c\n3")
    assert desk.script(OLD_STYLE, "--payload", "in.txt").err.count("t.js: ") == 2
    assert desk.rows() == [("1", "a.b"), ("2", "c"), ("3", None)] and list(desk.columns()) == ["c1", "c2"]
    desk.put("in.txt", "2.c\n4.d\n")
    assert desk.load("script:t.js", "--payload", "in.txt").counts() == (1, 0, 2, 0)
    assert "another" not in desk.db.tables()


@engines
def test_values_go_by_position_into_an_existing_table(desk):
    desk.db.run("CREATE TABLE t (id integer PRIMARY KEY, name varchar(9), more integer)")
    rows = '["1", "a"], ["x", "b"], ["3", "c", 1, 2]'
    script = f"function* read() {{ const s = new RecordSet('t'); for (const r of [{rows}]) s.add(r); yield s; }}"
    assert desk.script(script, status=3).counts() == (1, 0, 0, 2) and desk.rows() == [("1", "a", None)]


def test_the_calls_and_the_classes(desk):
    script = """
    let calls = 0;
    const openReader = (payload, limit) => console.log(payload === null, limit > 0, "a.b.c".split(".", 2));
    async function read() {
      if (++calls > 2) return [new RecordSet("a"), new RecordSet("b")];
      const a = new RecordSet("a"), record = new Record();
      a.setFieldInfo([new FieldInfo("id", "integer", true), new FieldInfo("day", "date")]);
      record.add("junk"); record.add(await calls); record.remove(0); record.set(1, "31.12.2025");
      a.add(record);
      if (a.get(0).get(0) !== calls || record.size() !== 2 || record.status !== Record.ADDED) throw new Error("wrong");
      return [a, calls === 1 ? new RecordSet("b") : new RecordSet("b", ["x"]).add([true])];
    }"""
    assert 'true true ["a","b"]' in desk.script(script).err
    assert desk.rows("a") == [("1", "2025-12-31"), ("2", "2025-12-31")] and desk.rows("b") == [("1",)]
    assert "_syncline_deleted_at" in desk.db.columns("a")


@on_postgres
def test_values_cross_exactly(desk):
    desk.script(
        """async function* read() { yield {
      big: 9007199254740993n, real: 0.1 + 0.2, nan: NaN, money: new Decimal("12345678901234567890.10"),
      bytes: new Uint8Array([0, 255]), at: new Date(1e12 + 1), micro: new DateTime("2025-01-02 03:04:05.000001"),
      day: new DateTime("2025-01-02"), nested: JSON.parse('{"k":9007199254740995,"d":0.10000000000000000001}'),
      nothing: new Json("null"), text: "2025-01-02 😀" } }"""
    )
    assert (
        desk.db.value(
            "SELECT big = 9007199254740993 AND real = 0.30000000000000004::float8 AND nan = 'NaN' AND bytes = '\\x00ff'"
            " AND money::text = '12345678901234567890.10' AND at = '2001-09-09 01:46:40.001+00' AND day = '2025-01-02'"
            " AND micro = '2025-01-02 03:04:05.000001' AND nothing::text = 'null' AND text = '2025-01-02 😀'"
            """ AND nested::text = '{"k":9007199254740995,"d":0.10000000000000000001}' FROM t"""
        )
        == "t"
    )
    assert desk.columns()["micro"] == "timestamp without time zone" and desk.columns()["day"] == "date"


def test_half_a_character_is_a_reject(desk):
    assert desk.script(rows_from('[{s: "😀".slice(1)}, {s: "a\\0b"}]'), status=3).counts() == (1, 0, 0, 1)
    assert desk.db.typed("SELECT s FROM t") == [("a\0b",)]


@pytest.mark.parametrize(
    "body, message",
    [
        ("yield {id: 5};\nthrow new Error('broken')", "t.js, line 3: Error: broken"),
        ("if (0) throw 'other';\nthrow 'no part ' + 7", "t.js, line 3: no part 7"),
        ("if (0) throw new Error('other');\n\nthrow {code: 7}", 't.js, line 4: {"code":7}'),
        ("\nyield undefinedName", "t.js, line 3: ReferenceError"),
        ("\nnew FileReader('none')", "line 3: Error: cannot open none"),
        ("await Promise.reject(new RangeError('late'))", "line 2: RangeError: late"),
        ("yield {id: 5}; while (true) {}", "time limit of 1 seconds"),
        ("await new Promise(() => {})", "never settled"),
        ("(function f() { f(); })()", "RangeError"),
        ("yield 7", "a row is an object"),
    ],
)
def test_a_script_that_fails_changes_nothing(desk, body, message):
    desk.script(rows_from("{id: 1}"), "--key", "id")
    script = f"function closeReader() {{ console.log('closed') }}\nasync function* read() {{ {body} }}"
    err = desk.script(script, "--script-timeout", "1s", status=1).err
    assert message in err and desk.rows() == [("1",)] and ("closed" in err or "promise" in body.lower())


def test_an_endless_loop_of_promises_is_given_up(desk):
    script = "async function read() { while (true) await null; }"
    assert "time limit" in desk.script(script, "--script-timeout", "1s", status=1).err


@pytest.mark.parametrize("statement", ["in = new Record()", "var in = 1"])
def test_a_reserved_word_as_a_variable(desk, statement):
    err = desk.script(f"function read() {{\n  {statement};\n}}", status=1).err
    assert "t.js, line 2" in err and "in is a reserved word" in err and "in_" in err


def test_an_interrupt_closes_the_reader(desk):
    script = desk.put("t.js", "function read() { print('in'); sleep(1e6) } function closeReader() { print('closed') }")
    run = start("sync", f"script:{script}", desk.db.address)
    run.stderr.readline()
    run.send_signal(signal.SIGINT)
    assert "closed" in finish(run, 1).err


def test_a_script_cannot_start_programs(desk):
    desk.script(rows_from("{s: [typeof require, typeof process, typeof java.lang, typeof host, typeof fetch].join()}"))
    assert set(desk.rows()[0][0].split(",")) == {"undefined"}


def test_h34_an_empty_answer_meets_the_guard(desk, api):
    server = api(lambda request: [{"id": 1}])
    script = rows_from(f"http.get('{server.url}').json()")
    desk.script(script, "--key", "id")
    server.answer = lambda request: []
    desk.script(script, status=5)
    server.answer = lambda request: (403, {}, [])
    assert "status 403" in desk.script(script, status=1).err and desk.rows() == [("1",)]


def test_h04_through_http(desk, api):
    server = api(lambda request: b'[{"id":9007199254740992},{"id":9007199254740993,"j":{"k":9007199254740995}}]')
    desk.script(rows_from(f"http.get('{server.url}').json()"), "--key", "id")
    assert desk.rows() == [("9007199254740992", None), ("9007199254740993", '{"k":9007199254740995}')]


def test_http_tries_again_when_it_is_asked_to(desk, api):
    answers = [(429, {"retry-after": 1}, ""), (503, {}, ""), (200, {"content-length": 99}, ""), "slow", {"n": 1}]
    times = []

    def answer(request):
        times.append(time.monotonic())
        return answers.pop(0) if answers[0] != "slow" else answers.pop(0) and time.sleep(1)

    desk.script(rows_from(f"http.get('{api(answer).url}', {{timeout: 400}}).json()"))
    assert desk.rows() == [("1",)] and times[1] - times[0] >= 1


def test_secrets_reach_only_their_server(desk, api):
    other = api(lambda request: (404, {}, ""))
    server = api(lambda request: (302, {"location": other.url}, ""))
    script = f"""function read() {{
      console.log(params.who, secrets.TOKEN, encodeURIComponent(secrets.TOKEN));
      http.get('{server.url}', {{query: {{t: secrets.TOKEN}}, headers: {{'X-Key': secrets.TOKEN}}}}); }}"""
    result = desk.script(script, "--secret", "TOKEN", "--param", "who=me", env={"TOKEN": "hush/hush"}, status=1)
    assert "me ... ..." in result.err and "hush" not in result.err + result.out
    assert server.requests[0].headers["x-key"] == "hush/hush" and "x-key" not in other.requests[0].headers
    script = "function read() { state.t = secrets.TOKEN }"
    assert "holds a secret" in desk.script(script, "--secret", "TOKEN", env={"TOKEN": "hush"}, status=1).err
    assert "Unsupported protocol" in desk.script("function read() { http.get('file:///t.js') }", status=1).err


COUNTER = """function* read() {
  const from = state.next || 0, to = Number(params.to);
  for (let n = from; n < to; ++n) {
    yield new RecordSet("log").add({ n });
    yield new RecordSet("last", [{ name: "id", key: true }, "n"]).add([n % 3, n]);
  }
  if (params.fail) throw new Error("no");
  state.next = to;
}"""


@engines
def test_state_commits_with_the_rows(desk):
    def check(count):
        assert desk.db.query("SELECT count(*), count(DISTINCT n) FROM log") == [(str(count), str(count))]
        assert max(int(n) for _, n in desk.rows("last")) == count - 1 and len(desk.rows("last")) == 3

    desk.script(COUNTER, "--param", "to=10")
    assert desk.load("script:t.js", "--param", "to=10").counts() == (0, 0, 0, 0)
    desk.load("script:t.js", "--param", "to=20", "--param", "fail=1", status=1)
    assert desk.load("script:t.js", "--param", "to=11", "--dry-run").counts() == (1, 1, 0, 0)
    check(10)
    assert desk.load("script:t.js", "--param", "to=11").counts() == (1, 1, 0, 0)
    desk.db.run("DROP TABLE last")
    desk.load("script:t.js", "--param", "to=12")
    check(12)
    desk.load("script:t.js", "--param", "to=12", command="verify", status=None)
    assert desk.load("script:t.js", "--param", "to=12", "--reload").counts("log") == (0, 0, 0, 0)


@engines
def test_a_kill_loses_and_repeats_no_row(desk):
    desk.put("t.js", COUNTER)
    points = [
        "snapshot-taken",
        "schema-changed",
        *(f"{at}-commit:{n}" for n in (1, 2, 3, 4) for at in ("before", "after")),
    ]
    for turn, point in enumerate(points * 2, 1):
        desk.load("script:t.js", "--param", f"to={turn * 1000}", env={"SYNCLINE_CRASH_AT": point}, status=None)
    desk.load("script:t.js", "--param", "to=21000")
    assert desk.db.query("SELECT count(*), count(DISTINCT n) FROM log") == [("21000", "21000")]


@engines
def test_an_incremental_read_deletes_only_what_it_names(desk):
    def feed(*records, status=0):
        adds = "".join(f".add({{id: {key}, v: {value}}}, '{kind}')" for key, value, kind in records)
        script = f"ScriptSession.setIncremental(); {rows_from(f'new RecordSet(`t`){adds}')}"
        return desk.script(script, "--key", "id", status=status).counts()

    assert feed((1, 1, "added"), (2, 2, "added"), (3, 3, "added"), (3, "null", "deleted")) == (2, 0, 0, 0)
    assert feed((1, "null", "deleted"), (9, "null", "deleted"), (4, "'four'", "added")) == (1, 0, 1, 0)
    assert desk.rows() == [("2", "2"), ("4", "four")] and feed() == (0, 0, 0, 0)
    assert feed((5, "'😀'.slice(1)", "added"), status=3) == (0, 0, 0, 1)
    assert feed((5, 5, "modified"), (1, 1, "added")) == (2, 0, 0, 0)
    assert "needs a database" in desk.run("sync", "script:t.js", "t.csv", status=2).err
    assert desk.script("ScriptSession.setIncremental(false);" + rows_from("{id: 2, v: 2}")).counts() == (0, 0, 3, 0)


def test_a_table_that_fails_holds_the_others_and_the_state(desk):
    desk.db.run("CREATE TABLE last (id integer); INSERT INTO last VALUES (7)")
    assert "ties it to last" in desk.script(COUNTER, "--param", "to=5", status=2).err
    desk.db.run("DROP TABLE last")
    assert desk.load("script:t.js", "--param", "to=5").counts("log") == (5, 0, 0, 0)


@engines
def test_known_ids(desk):
    script = """function* read() {
      console.log(ScriptSession.enumerateKnownIDs("t"), ScriptSession.enumerateKnownIDs("t", new Date(1e12)));
      for (const id of params.ids.split(",").map(Number))
        if (!ScriptSession.isKnownID("t", id)) yield { id, run: params.ids };
    }"""
    desk.script(script, "--key", "id", "--param", "ids=1,2")
    assert '["1","2"] []' in desk.script(script, "--param", "ids=2,3").err
    assert desk.rows() == [("1", "1,2"), ("2", "1,2"), ("3", "2,3")]
    desk.load("script:t.js", command="detach")
    assert desk.db.tables() == ["t"]


def test_the_example_of_a_text_file(desk):
    desk.load(f"script:{EXAMPLES}/parts.js", "--payload", shutil.copy(EXAMPLES / "parts.txt", desk.folder))
    assert desk.rows("parts")[2] == ("01067", "Hinge", "3.90", "left | right, sold singly")


def test_h29_the_example_of_a_paged_api(desk, api):
    tickets = {id: {"id": id, "updated": id} for id in (1, 2, 3, 4)}

    def answer(request):
        assert request.headers["authorization"] == "Bearer token"
        found = [each for each in tickets.values() if each["updated"] >= int(request.query.get("since", 0))]
        rest = sorted(found, key=lambda each: each["updated"])[int(request.query["offset"]) :]
        if len(server.requests) == 1:
            tickets[1] = {"id": 1, "updated": 5}
        return {"items": rest[:2], "more": len(rest) > 2}

    def sync():
        arguments = ["--payload", server.url, "--secret", "API_TOKEN", "--key", "id"]
        return desk.load(f"script:{EXAMPLES}/tickets.js", *arguments, env={"API_TOKEN": "token"}).counts()

    server = api(answer)
    assert sync() == (4, 0, 0, 0) and desk.rows("tickets") == [("1", "5"), ("2", "2"), ("3", "3"), ("4", "4")]
    tickets[2] = {"id": 2, "updated": 6, "deleted": True}
    assert sync() == (0, 0, 1, 0) and server.requests[-1].query["since"] == "5"


def test_a_feed_stays_incremental_on_a_day_of_inserts(desk):
    feed = "function* read() { yield new RecordSet('t', ['id']).add([+params.id], params.status) }"
    for key, status in enumerate(["modified", "added", "added"]):
        desk.script(feed, "--key", "id", "--param", f"id={key}", "--param", f"status={status}")
    assert len(desk.rows()) == 3


def test_an_old_script_has_its_own_state(desk):
    script = "function openReader(p) { state = {n: +p} } function read() { return state.n ? {id: state.n--} : null }"
    desk.script(script, "--key", "id", "--payload", "3")
    assert desk.script(script, "--payload", "2").counts() == (0, 0, 1, 0)


@pytest.mark.parametrize(
    "script, message",
    [
        ("function* read() { [1].map(async () => { throw Error('boom') }); yield {id: 2} }", "1: Error: boom"),
        ("function read() { return [{id: 2}] }", "the same rows at each call"),
        ("function* read() { yield {id: 2, n: new Decimal('1.5') + 1} }", "unclear for a Decimal"),
        ("function* read() { yield {id: 2, at: new Date('x')} }", "field at has an invalid Date"),
        ("function* read() { yield {id: 2, url: '/x?key=' + secrets.T} }", "holds a secret"),
    ],
)
def test_a_mistake_that_could_pass_unseen(desk, script, message):
    desk.script(rows_from("{id: 1}"), "--key", "id")
    assert message in desk.script(script, "--secret", "T", env={"T": "a long secret"}, status=1).err
    assert desk.rows() == [("1",)]


def test_an_empty_set_of_a_fed_table_meets_the_guard(desk):
    script = """function* read() {
      const b = new RecordSet('b');
      yield [new RecordSet('a').add({id: 1}), params.b ? b.add({id: 1}) : b];
    }"""
    desk.script(script, "--param", "b=1")
    assert desk.script(script, status=5).table("b")["status"] == "held"


def test_an_answer_in_another_charset(desk, api):
    server = api(lambda request: (200, {"content-type": "text/plain; charset=ISO-8859-1"}, "Köln".encode("latin-1")))
    desk.script("function* read() { yield {s: http.get(params.url).body} }", "--param", f"url={server.url}")
    assert desk.rows() == [("Köln",)]
