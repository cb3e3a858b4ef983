"""The commands in the README and the guides."""

import json
import os
import re
import subprocess
from urllib.request import Request, urlopen

import pytest
from program import BINARY, ROOT, environment

from harness.servers import free_port, wait_until

SHOP = (
    "CREATE TABLE customers (id integer PRIMARY KEY, email varchar(80) UNIQUE, phone varchar(20));CREATE TABLE orders"
    " (id integer PRIMARY KEY, customer integer, total decimal(9,2), FOREIGN KEY (customer) REFERENCES customers"
    " (id));INSERT INTO customers VALUES (1, 'a@example.com', '555'); INSERT INTO orders VALUES (1, 1, 9.5), (2, 1, 0)"
)


def run(script, folder, **variables):
    env = environment({"PATH": f"{os.path.dirname(BINARY)}:{os.environ['PATH']}", **variables})
    done = subprocess.run(["bash", "-euc", script], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("page, orders", [("replica", 2), ("migration", 2), ("job-file", 1), ("capture", 2)])
def test_a_guide(route, tmp_path, page, orders):
    text = (ROOT / f"docs/{page}.md").read_text()
    (tmp_path / "syncline.yaml").write_text("".join(re.findall(r"```yaml\n(.*?)```", text, re.S)))
    route.source.run(SHOP)
    output = run(
        "".join(re.findall(r"```sh\n(.*?)```", text, re.S)),
        tmp_path,
        SOURCE=route.source.address,
        TARGET=route.target.address,
    )
    assert "Every value is equal" in output and route.target.count("orders") == orders
    assert ("phone" in route.target.columns("customers")) == (page in ("migration", "capture"))


@pytest.mark.parametrize("desk", ["postgres", "mysql", "sqlite"], indirect=True)
@pytest.mark.parametrize("page, table, rows", [("files", "parts", 2), ("scripts", "events", 6)])
def test_the_guides_to_files_and_scripts(desk, page, table, rows):
    text = (ROOT / f"docs/{page}.md").read_text()
    for name, source in re.findall(r"```js\n// (\S+)\n(.*?)```", text, re.S):
        desk.put(name, source)
    output = run("".join(re.findall(r"```sh\n(.*?)```", text, re.S)), desk.folder, TARGET=desk.db.address)
    assert "Every value is equal" in output and desk.db.count(table) == rows


@pytest.mark.routes(source="postgres", target="sqlite")
def test_the_guide_to_kafka(route, topics, tmp_path):
    route.source.run(SHOP)
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/kafka.md").read_text(), re.S))
    places = {"SOURCE": route.source.address, "TARGET": route.target.address}
    assert "Every value is equal" in run(script, tmp_path, BROKER=f"127.0.0.1:{topics.server.port}", **places)
    assert route.target.count("orders") == 2


@pytest.mark.routes(source="postgres", target="sqlite")
@pytest.mark.parametrize("page, said", [("server", '"status":"done"'), ("adapters", "Every value is equal")])
def test_the_guides_to_the_server_and_adapters(route, tmp_path, page, said):
    text = (ROOT / f"docs/{page}.md").read_text()
    (tmp_path / "syncline.yaml").write_text("".join(re.findall(r"```yaml\n(.*?)```", text, re.S)))
    route.source.run(SHOP)
    places = {"SOURCE": route.source.address, "TARGET": route.target.address, "LISTEN": f"127.0.0.1:{free_port()}"}
    script = "".join(re.findall(r"```sh\n(.*?)```", text, re.S))
    assert said in run(script, tmp_path, SAMPLES=str(ROOT / "examples/adapters"), **places)


def test_the_demo_of_the_server(tmp_path):
    env = environment({"PATH": f"{os.path.dirname(BINARY)}:{os.environ['PATH']}"})
    with subprocess.Popen([ROOT / "examples/serve.sh"], env=env, stdout=subprocess.PIPE, text=True) as demo:
        try:
            url, token = next(line for line in demo.stdout if "#token=" in line).strip().split("/#token=")
            request = Request(f"{url}/api/v1/jobs", headers={"Authorization": f"Bearer {token}"})
            wait_until(
                lambda: sum(job["totals"]["inserted"] > 9 for job in json.load(urlopen(request))["jobs"]) == 3, "rows"
            )
        finally:
            demo.terminate()
    assert demo.returncode == 0


def test_the_demo(tmp_path):
    assert re.search(r"^products +1 +1 +1 +0 ", run(str(ROOT / "examples/demo.sh"), tmp_path), re.M)


def test_the_demo_of_branches(tmp_path):
    output = run(str(ROOT / "examples/branches.sh"), tmp_path)
    assert "Exit status 5." in output and output.count(": 3 sales, 14 kettles") == 3


@pytest.mark.modes("scan", spread=True)
def test_the_guides_to_two_way_replication(route, tmp_path):
    route.source.run(SHOP)
    text = (ROOT / "docs/two-way.md").read_text() + (ROOT / "docs/recovery.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", text, re.S))
    run(script, tmp_path, PUBLISHER=route.source.address, BRANCH=route.target.address)
    route.check("orders")


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\(([\w./-]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
