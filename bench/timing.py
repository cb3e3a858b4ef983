"""Times shell commands."""

import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Timing:
    wall_seconds: float
    cpu_seconds: float  # of the command and its children, not of the servers
    peak_megabytes: float  # of its largest process

    @staticmethod
    def median(runs: list["Timing"]) -> "Timing":
        return Timing(
            statistics.median(run.wall_seconds for run in runs),
            statistics.median(run.cpu_seconds for run in runs),
            max(run.peak_megabytes for run in runs),
        )


def timed(command: str) -> Timing:
    os.sync()  # so that no run pays for the writes of the one before
    with tempfile.NamedTemporaryFile("r") as usage:
        # A child of this process would start with this process's peak memory as its own.
        measured = ["/usr/bin/time", "-f", "%U %S %M", "-o", usage.name, "bash", "-o", "pipefail", "-c", command]
        start = time.perf_counter()
        done = subprocess.run(measured, capture_output=True, text=True, errors="replace")
        wall_seconds = time.perf_counter() - start
        if done.returncode != 0:
            raise RuntimeError((done.stdout + done.stderr)[-600:])
        user, system, kilobytes = map(float, usage.read().split())
    return Timing(wall_seconds, user + system, kilobytes / 1024)
