"""Each limit that the manual states, from both sides, under a cap on memory and on the processor's time."""

import json
import resource

import pytest

MB = 1 << 20


@pytest.fixture
def capped(sanitized):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2048 * MB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    return {} if sanitized else {"preexec_fn": cap}


def columns(count):
    return ",".join(f"h{i}" for i in range(count)) + "\n" + ",".join("1" * count) + "\n"


FILES = {
    "a record of CSV": ("t.csv", 64 * MB - 1, lambda size: "id,a\n1," + "x" * (size - 2) + "\n", "64 MB"),
    "a record of JSON": ("t.jsonl", 64 * MB - 1, lambda size: '{"a":"' + "x" * (size - 8) + '"}\n', "64 MB"),
    "columns of CSV": ("t.csv", 2000, columns, "2000|2,000"),
    "members of JSON": ("t.jsonl", 2000, lambda count: json.dumps({f"h{i}": 1 for i in range(count)}), "2000|2,000"),
    "nesting": ("t.jsonl", 256, lambda depth: '{"a":' + "[" * depth + "]" * depth + "}", "256"),
}


@pytest.mark.parametrize("name, limit, make, said", FILES.values(), ids=FILES)
def test_a_file(desk, capped, name, limit, make, said):
    desk.put(name, make(limit))
    assert desk.run("sync", name, "out.jsonl", "--json", **capped).counts() == (1, 0, 0, 0)
    kept = (desk.folder / "out.jsonl").stat()
    for excess in (limit + limit // 1000 + 1, limit * (2 if limit > MB else 200)):
        desk.put(name, make(excess))
        error = desk.run("sync", name, "out.jsonl", status=1, **capped).err
        assert any(words in error for words in said.split("|")), error
        assert (desk.folder / "out.jsonl").stat().st_mtime_ns == kept.st_mtime_ns


def test_a_job_file(desk, capped):
    desk.put("t.csv", "id\n1\n")
    text = "jobs: {j: {source: t.csv, target: t.db}}\n#"
    for size, status in ((MB, 0), (MB + 1, 2)):
        desk.put("syncline.yaml", text.ljust(size, "x"))
        result = desk.run("sync", "-c", "syncline.yaml", status=status, **capped)
    assert "1 MB" in result.err


def test_anchors_that_multiply(desk, capped):
    levels = "".join(f"x-{n}: &a{n} {{<<: [{', '.join([f'*a{n - 1}'] * 9)}]}}\n" for n in range(1, 30))
    desk.put("t.csv", "id\n1\n")
    desk.put("syncline.yaml", f"x-0: &a0 {{source: t.csv}}\n{levels}jobs: {{j: {{<<: *a29, target: t.db}}}}")
    assert desk.run("sync", "-c", "syncline.yaml", status=None, **capped).status in (0, 2)


def test_a_scripts_state(desk):
    """The engine reserves more addresses than the cap allows."""
    script = "function* read() { yield {id: params.size}; state.s = 'x'.repeat(params.size - 8); }"
    desk.script(script, "--key", "id", "--param", f"size={MB}")
    assert "1 MB" in desk.script(script, "--param", f"size={MB + 1}", status=1).err
    assert desk.rows() == [(str(MB),)]


@pytest.mark.parametrize("desk, limit", [("postgres", 2600), ("mysql", 768)], indirect=["desk"])
def test_the_length_of_a_key(desk, capped, limit):
    keys = ["".join(chr(97 + (i * i + i // 7) % 26) for i in range(size)) for size in (limit, limit + 1)]
    result = desk.read("id,a\n" + "".join(f"{key},1\n" for key in keys), "--key", "id", status=3, **capped)
    assert result.counts() == (1, 0, 0, 1) and desk.rows() == [(keys[0], "1")]


@pytest.mark.parametrize(
    "flag, good, bad", [("--parallel", "64", "65"), ("--parallel", "1", "0"), ("--max-rate", "1", "0")]
)
def test_an_option(desk, capped, flag, good, bad):
    desk.read("id\n1\n", flag, good, **capped)
    assert flag[2:] in desk.load("t.csv", flag, bad, status=2).err


def test_a_line_from_a_tap(desk, capped):
    schema = {"type": "SCHEMA", "stream": "t", "key_properties": ["id"], "schema": {"properties": {}}}
    record = '{"type": "RECORD", "stream": "t", "record": {"id": 1, "a": "%s"}}'
    for size, status in ((64 * MB - 1, 0), (65 * MB, 1)):
        desk.put("lines", json.dumps(schema) + "\n" + record % ("x" * (size - len(record) + 2)) + "\n")
        result = desk.load("singer:cat lines #", status=status, **capped)
    assert "64 MB" in result.err and desk.db.count("t") == 1
