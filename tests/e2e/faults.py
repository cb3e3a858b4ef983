"""What can befall a database and the process that serves it."""

import contextlib
import shutil
import signal
import subprocess
import threading
import time

from program import start

from harness.backups import Backup
from harness.databases import Mysql, Postgres, Sqlite
from harness.disk import Disk
from harness.relay import Relay
from harness.servers import LOG_SETTINGS, MysqlServer, PostgresServer

SETTINGS = {
    "postgres": [*LOG_SETTINGS["postgres"], "shared_buffers=16MB", "min_wal_size=32MB"],
    "mysql": [*LOG_SETTINGS["mysql"], "innodb-log-file-size=8M", "innodb-buffer-pool-size=32M", "sync-binlog=1"],
}


class Host:
    """A database with a server, a disk and a link of its own."""

    def __init__(self, engine, stack):
        self.disk, self.server, self.relay, self.backup = Disk(), None, None, None
        stack.callback(self.disk.remove)
        if engine == "sqlite":
            self.db = Sqlite(self.disk.path)
            self.db.run("PRAGMA journal_mode = WAL")
            self.address = self.db.address
            return
        kind, server_kind = (Postgres, PostgresServer) if engine == "postgres" else (Mysql, MysqlServer)
        self.server = server_kind(SETTINGS[engine], disk=self.disk.path)
        stack.callback(self.server.kill)
        self.db = kind(self.server)
        self.relay = stack.enter_context(Relay(self.server.port))
        self.address = self.relay.address(self.db.address)

    def faults(self):
        return [self.crash, self.cut, self.stall] * bool(self.server) + [self.full_disk] * self.disk.can_fill

    def crash(self, rng):
        self.server.crash()

    def cut(self, rng):
        self.relay.chance = rng
        time.sleep(rng.uniform(0.2, 0.8))
        self.relay.chance = None
        self.relay.received.clear()

    def stall(self, rng):
        self.relay.flows.clear()
        time.sleep(rng.uniform(0.3, 1.5))
        if rng.random() < 0.5:
            self.relay.cut()
        self.relay.is_up = True
        self.relay.flows.set()

    def full_disk(self, rng):
        self.disk.fill()
        time.sleep(rng.uniform(0.5, 1.5))
        self.disk.clear()
        # MariaDB would wait a minute before it tries again, and PostgreSQL may have stopped.
        if self.server and (self.db.engine == "mysql" or not self.server.is_ready()):
            self.server.crash()

    def back_up(self, rng):
        """By a dump, or as a snapshot of the server's files."""
        if not self.server or rng.random() < 0.4:
            self.backup = Backup(self.db)
            return
        self.server.kill()
        self.backup = self.disk.path / "snapshot"
        shutil.rmtree(self.backup, ignore_errors=True)
        subprocess.run(["cp", "-a", self.server.folder / "data", self.backup], check=True)
        self.server.start()

    def restore(self):
        if isinstance(self.backup, Backup):
            # A dump is not there at once, and whoever restores one keeps the clients out.
            with self.out_of_reach():
                self.backup.restore(self.db)
            return
        self.server.kill()
        shutil.rmtree(self.server.folder / "data")
        subprocess.run(["cp", "-a", self.backup, self.server.folder / "data"], check=True)
        self.server.start()

    @contextlib.contextmanager
    def out_of_reach(self):
        if self.relay:
            self.relay.cut()
        yield
        if self.relay:
            self.relay.is_up = True


class Supervised:
    """Keeps a command running, as a service manager does. It must never die of a signal that it was not sent."""

    def __init__(self, arguments, log, env=None):
        self.launch = lambda: start(*arguments, env=env, stdout=log, stderr=log)
        self.lock, self.ending, self.deaths = threading.Lock(), threading.Event(), []
        self.process = self.launch()
        self.thread = threading.Thread(target=self.watch, daemon=True)
        self.thread.start()

    def watch(self):
        while not self.ending.wait(0.2):
            with self.lock:
                if self.process.poll() is not None:
                    self.end(self.process)
                    self.process = self.launch()

    def end(self, process):
        process.kill()
        if process.wait() not in (-signal.SIGKILL, 0, 1, 3, 5):
            self.deaths.append(process.returncode)

    def kill(self, rng):
        with self.lock:
            self.end(self.process)
            self.process = self.launch()

    def pause(self, rng):
        """Another takes over, and then the first wakes up. Now and then it outsleeps the wait for a lock."""
        with self.lock:
            sleeper = self.process
            sleeper.send_signal(signal.SIGSTOP)
            self.process = self.launch()
        try:
            time.sleep(12 if rng.random() < 0.04 else rng.uniform(0.3, 1.2))
            sleeper.send_signal(signal.SIGCONT)
            time.sleep(rng.uniform(0.1, 0.6))
        finally:
            self.end(sleeper)

    @contextlib.contextmanager
    def stopped(self):
        with self.lock:
            self.end(self.process)
            yield

    def close(self):
        self.ending.set()
        self.thread.join()
        self.end(self.process)
