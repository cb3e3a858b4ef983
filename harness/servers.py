"""Servers that live in a temporary folder, listen on loopback, and end with the process that started them."""

import glob
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable, Optional, Sequence

SEARCH_PATH = os.environ["PATH"] + ":/usr/sbin"
PEERS = Path(os.environ.get("SYNCLINE_PEERS", "build/peers")).resolve()  # what ./dev fetches from other registries
LOG_SETTINGS = {
    "postgres": ["wal_level=logical"],
    "mysql": ["log-bin=binlog", "binlog-format=ROW", "server-id=1"],
}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_until(ready: Callable[[], object], what: str, seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not ready():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.02)


def program(name: str, folder: Optional[str] = None) -> str:
    path = shutil.which(name, path=folder or SEARCH_PATH)
    if path is None:
        raise FileNotFoundError(f"{name} is not installed; run ./dev test, which installs it")
    return path


class Server:
    engine = ""
    stop_signal = signal.SIGTERM
    crash_signal = signal.SIGKILL

    def __init__(self, disk: Optional[Path] = None) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix=f"syncline-{self.engine}-", dir=disk))
        self.port = free_port()
        self.process: Optional[subprocess.Popen[bytes]] = None
        self.own(self.folder)

    @staticmethod
    def own(path: Path) -> None:
        """PostgreSQL and PgBouncer refuse to run as root, so root runs all servers as nobody."""
        if os.geteuid() == 0:
            shutil.chown(path, "nobody", "nogroup")

    def wrapped(self, command: Sequence[str]) -> list[str]:
        user = ["--reuid=nobody", "--regid=nogroup", "--clear-groups"] if os.geteuid() == 0 else []
        return ["setpriv", *user, "--pdeathsig", self.stop_signal.name, *command]

    def prepare(self, command: Sequence[str]) -> None:
        done = subprocess.run(self.wrapped(command), cwd=self.folder, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(done.stdout + done.stderr)

    def command(self) -> list[str]:
        raise NotImplementedError

    def is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start(self) -> None:
        log = self.folder / "log"
        with log.open("ab") as output:
            # A zone with daylight saving time shows any result that depends on the server's.
            environment = {**os.environ, "TZ": "Europe/Paris"}
            process = self.process = subprocess.Popen(
                self.wrapped(self.command()), cwd=self.folder, stdout=output, stderr=output, env=environment
            )
        wait_until(lambda: process.poll() is not None or self.is_ready(), f"{self.engine} to start")
        if process.poll() is not None:
            raise RuntimeError(log.read_text())

    def stop(self) -> None:
        if self.process is not None:
            self.process.send_signal(self.stop_signal)
            self.process.wait()
            self.process = None

    def kill(self) -> None:
        if self.process is not None:
            self.process.send_signal(self.crash_signal)
            self.process.wait()

    def crash(self) -> None:
        """And starts it again."""
        self.kill()
        self.start()

    def remove(self) -> None:
        self.stop()
        shutil.rmtree(self.folder)


class PostgresServer(Server):
    """The superuser `postgres` needs no password; every other user does."""

    engine = "postgres"
    stop_signal = signal.SIGINT
    crash_signal = signal.SIGQUIT  # which also ends its children, and writes nothing

    def __init__(
        self, settings: Sequence[str] = (), standby_of: Optional["PostgresServer"] = None, disk: Optional[Path] = None
    ) -> None:
        super().__init__(disk)
        installed = sorted(glob.glob("/usr/lib/postgresql/*/bin"), key=lambda path: int(path.split("/")[4]))
        self.programs = os.environ.get("SYNCLINE_TEST_POSTGRES_BIN") or (installed[-1] if installed else None)
        self.settings = list(settings)
        if standby_of is None:
            initdb = program("initdb", self.programs)
            self.prepare([initdb, "-D", "data", "-U", "postgres", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"])
            (self.folder / "data/pg_hba.conf").write_text(
                "host all,replication postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
            )
        else:
            backup = [program("pg_basebackup", self.programs), "-D", "data", "-R", "-c", "fast", "--no-sync"]
            self.prepare([*backup, "-h", "127.0.0.1", "-p", str(standby_of.port), "-U", "postgres"])
        self.version = int((self.folder / "data/PG_VERSION").read_text())
        self.start()

    def command(self) -> list[str]:
        fixed = ["listen_addresses=127.0.0.1", f"port={self.port}", "unix_socket_directories="]
        fixed.append("password_encryption=scram-sha-256")  # the default from 14 on
        return [program("postgres", self.programs), "-D", "data", *(f"--{each}" for each in fixed + self.settings)]

    def is_ready(self) -> bool:
        check = [program("pg_isready", self.programs), "-q", "-h", "127.0.0.1", "-p", str(self.port), "-U", "postgres"]
        return subprocess.run(check).returncode == 0


class MysqlServer(Server):
    """MariaDB, or MySQL if SYNCLINE_TEST_MYSQL_BIN names the folder of its programs. `root` has no password."""

    engine = "mysql"

    def __init__(self, settings: Sequence[str] = (), disk: Optional[Path] = None) -> None:
        super().__init__(disk)
        self.programs = os.environ.get("SYNCLINE_TEST_MYSQL_BIN")
        self.is_mariadb = self.programs is None
        self.client = program("mariadb" if self.is_mariadb else "mysql", self.programs)
        self.settings = list(settings)
        self.places = ["--no-defaults", f"--datadir={self.folder}/data", f"--tmpdir={self.folder}"]
        if self.is_mariadb:
            self.prepare(
                [
                    program("mariadb-install-db"),
                    *self.places,
                    "--auth-root-authentication-method=normal",
                    "--skip-test-db",
                ]
            )
        else:
            self.prepare([program("mysqld", self.programs), *self.places, "--initialize-insecure"])
            self.settings.append("mysqlx=0")
        self.start()

    def command(self) -> list[str]:
        server = program("mariadbd" if self.is_mariadb else "mysqld", self.programs)
        fixed = ["bind-address=127.0.0.1", f"port={self.port}", f"socket={self.folder}/socket"]
        return [server, *self.places, *(f"--{each}" for each in fixed + self.settings)]

    def is_ready(self) -> bool:
        check = [self.client, "--no-defaults", "-h127.0.0.1", f"-P{self.port}", "-uroot", "-e", "SELECT 1"]
        return subprocess.run(check, capture_output=True).returncode == 0


class Pooler(Server):
    """PgBouncer in transaction mode, with one server connection for each database."""

    engine = "pgbouncer"
    stop_signal = signal.SIGKILL

    def __init__(self, behind: PostgresServer) -> None:
        super().__init__()
        (self.folder / "settings.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={behind.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        self.start()

    def command(self) -> list[str]:
        return [program("pgbouncer"), "settings.ini"]
