"""The sample adapters, with the SQLite file that is their outside system."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

from program import BINARY, ROOT

from harness.servers import wait_until

COMMANDS = {
    "python": shlex.join([sys.executable, str(ROOT / "examples/adapters/sample.py")]),
    "cpp": shlex.quote(str(Path(BINARY).parent / "sample_adapter")),
}
NOW = "strftime('%Y-%m-%dT%H:%M:%fZ')"
CONTACTS = (
    "CREATE TABLE contacts (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT CHECK (name <> 'refused'), age INTEGER,"
    f" modified TEXT DEFAULT ({NOW}));"
)


class Crm:
    """A server whose job `pull` reads the adapter crm."""

    def __init__(self, serve, language, transport, outside, target):
        self.command, self.dials, self.outside, self.target = COMMANDS[language], transport == "http", outside, target
        self.process = None
        self.keys = {"parameters": {"database": outside.path}, "overlap": 0}
        self.server = serve(
            adapters=self.adapters(), jobs={"pull": {"source": "adapter:crm", "target": target.address}}
        )
        self.token = self.server.add_token("adapter:crm")
        self.restart()

    def adapters(self, options=""):
        return {"crm": {**self.keys, **({} if self.dials else {"command": f"{self.command} {options}"})}}

    def restart(self, options=""):
        self.stop()
        self.server.reload(adapters=self.adapters(options))
        if self.dials:
            variables = {**self.server.environment, "SYNCLINE_TOKEN": self.token, "SYNCLINE_ADAPTER_ID": "crm"}
            with (self.server.folder / "said").open("ab") as said:
                command = shlex.split(f"{self.command} --url {self.server.url} {options}")
                self.process = subprocess.Popen(command, env=variables, stderr=said)

    def ask(self, method, *arguments):
        """A new life of the adapter makes the call."""

        def answers():
            said = (self.server.folder / ("said" if self.dials else "log")).read_text()
            return re.findall(rf"{method} gives (.*)\n", said)

        before = len(answers())
        self.restart("--ask " + shlex.quote(json.dumps([method, *arguments])) + " " * before)
        wait_until(lambda: len(answers()) > before, method)
        return json.loads(answers()[-1])

    def pull(self):
        run = self.server.run("pull")
        assert run["status"] == "done", run["error"]
        return run["inserted"], run["updated"], run["deleted"]

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()
