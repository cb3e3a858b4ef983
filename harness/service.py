"""A `syncline serve` on loopback, and a client of its API."""

import http.client
import json
import os
import re
import signal
import ssl
import subprocess
from pathlib import Path
from typing import Any, Mapping, Optional

from harness import usage
from harness.servers import wait_until

Json = Any


def make_certificate(folder: Path) -> dict[str, str]:
    """Gives the keys of the section `server`. The certificate is its own authority."""
    paths = {"certificate": str(folder / "server.crt"), "private-key": str(folder / "server.key")}
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=localhost"
    files = ["-out", paths["certificate"], "-keyout", paths["private-key"]]
    subprocess.run(
        [*command.split(), "-addext", "subjectAltName=IP:127.0.0.1", *files], check=True, capture_output=True
    )
    return paths


class Service:
    def __init__(self, binary: str, folder: Path, environment: Optional[Mapping[str, str]] = None) -> None:
        folder.mkdir(exist_ok=True)
        self.binary, self.folder = binary, folder
        self.environment = {**(environment or os.environ), "SYNCLINE_SECRET_KEY": "a key for the tests"}
        self.process: Optional[subprocess.Popen[bytes]] = None
        self.config: Json = {}
        self.port = 0
        self.url = self.token = ""

    def write(self, **config: Json) -> None:
        self.config.update(config)
        (self.folder / "syncline.yaml").write_text(json.dumps(self.config, indent=1, default=str))

    def add_token(self, scope: str, *options: str) -> str:
        command = [self.binary, "token", "add", scope, *options]
        return subprocess.check_output(command, cwd=self.folder, env=self.environment, text=True).strip()

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def start(self, **config: Json) -> "Service":
        """A second start takes the same port."""
        self.write(**config)
        command = ["setpriv", "--pdeathsig", "TERM", self.binary, "serve", "--listen", f"127.0.0.1:{self.port}"]
        with (self.folder / "log").open("wb") as log:
            process = subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=log, stderr=log)
        wait_until(lambda: process.poll() is not None or "listening on" in self.log, "the server to listen")
        found = re.search(r"listening on (\S+:(\d+))", self.log)
        if not found:
            raise RuntimeError(self.log)
        self.process, self.url, self.port = process, found[1], int(found[2])
        self.token = self.token or (self.folder / ".syncline/admin-token").read_text().strip()
        return self

    def reload(self, **config: Json) -> None:
        assert self.process
        if config:
            self.write(**config)
        before = self.log.count("reloaded")
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: self.log.count("reloaded") > before, "the reload")

    def stop(self, how: int = signal.SIGTERM) -> int:
        process, self.process = self.process, None
        if process is None:
            return 0
        process.send_signal(how)
        try:
            return process.wait(60)
        finally:
            process.kill()

    def connect(self) -> http.client.HTTPConnection:
        if self.url.startswith("http:"):
            return http.client.HTTPConnection("127.0.0.1", self.port, timeout=240)
        trust = ssl.create_default_context(cafile=self.config["server"]["certificate"])
        return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=240, context=trust)

    def request(
        self, line: str, body: Json = None, token: Optional[str] = None, **headers: str
    ) -> tuple[int, dict[str, str], bytes]:
        """`line` is a method and a path, which is under /api/v1/ unless it starts with a slash."""
        method, path = line.split(" ")
        if secret := self.token if token is None else token:
            headers["Authorization"] = f"Bearer {secret}"
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        link = self.connect()
        try:
            link.request(method, path if path.startswith("/") else f"/api/v1/{path}", data, headers)
            response = link.getresponse()
            return response.status, dict(response.headers), response.read()
        finally:
            link.close()

    def call(self, line: str, body: Json = None, status: int = 200, token: Optional[str] = None) -> Json:
        given, _, answer = self.request(line, body, token)
        if given != status:
            raise RuntimeError(f"{line}: status {given}: {answer!r}\n{self.log[-3000:]}")
        return json.loads(answer)

    def run(self, job: str) -> Json:
        return self.call(f"POST jobs/{job}/run?wait=true")

    def job(self, name: str) -> Json:
        return self.call(f"GET jobs/{name}")

    def memory_megabytes(self, kind: str = "VmRSS") -> float:
        assert self.process
        return usage.memory_megabytes(self.process.pid, kind)

    def cpu_seconds(self) -> float:
        assert self.process
        return usage.cpu_seconds(self.process.pid)
