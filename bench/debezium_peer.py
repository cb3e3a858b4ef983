"""Debezium's embedded engine, which ./dev bench fetches. Apply.java writes its changes to a database."""

import signal
import subprocess
import time
from pathlib import Path

from harness.databases import Mysql, Postgres
from harness.debezium import JARS, source_settings

FAST: dict[str, object] = {
    "max.batch.size": 8192,
    "max.queue.size": 65_536,
    "poll.interval.ms": 5,
    "snapshot.mode": "no_data",
}


class Debezium:
    """It is stopped between backlogs, so neither its start nor a cold JVM is timed."""

    def __init__(self, source: Postgres | Mysql, target: Postgres | Mysql, folder: Path) -> None:
        settings = source_settings(source, folder, "bench") | FAST
        settings["heartbeat.interval.ms"] = 1000
        settings["offset.storage.file.filename"] = folder / f"{source.name}.offsets"
        place = f"127.0.0.1:{target.server.port}/{target.name}"
        address = (
            f"jdbc:postgresql://{place}?user=postgres&reWriteBatchedInserts=true"
            if isinstance(target, Postgres)
            else f"jdbc:mariadb://{place}?user=root&rewriteBatchedStatements=true"
        )
        java = ["java", "-Xmx2g", "-XX:+UseParallelGC", "-cp", f"{JARS}/*"]
        command = [*java, f"{Path(__file__).parent}/debezium/Apply.java", address]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self.process.stdin
        with self.process.stdin as lines:
            lines.writelines(f"{name}={value}\n" for name, value in settings.items())
        self.seen = 0
        self.read_count()
        time.sleep(3)
        self.process.send_signal(signal.SIGSTOP)

    def read_count(self) -> None:
        assert self.process.stdout
        self.seen = int(self.process.stdout.readline())

    def seconds_for(self, changes: int) -> float:
        began, wanted = time.perf_counter(), self.seen + changes
        self.process.send_signal(signal.SIGCONT)
        while self.seen < wanted:
            assert time.perf_counter() - began < 600, "Debezium did not catch up"
            self.read_count()
        self.process.send_signal(signal.SIGSTOP)
        return time.perf_counter() - began

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
