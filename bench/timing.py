"""Times shell commands."""

import os
import signal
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


class TooSlow(RuntimeError):
    pass


def timed(command: str, most_seconds: float = 3600) -> Timing:
    os.sync()  # so that no run pays for the writes of the one before
    with tempfile.NamedTemporaryFile("r") as usage:
        # A child of this process would start with this process's peak memory as its own.
        measured = ["/usr/bin/time", "-f", "%U %S %M", "-o", usage.name, "bash", "-o", "pipefail", "-c", command]
        start = time.perf_counter()
        with subprocess.Popen(
            measured, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace", process_group=0
        ) as process:
            try:
                output = process.communicate(timeout=most_seconds)[0]
            except BaseException as error:
                os.killpg(process.pid, signal.SIGKILL)
                raise TooSlow(f"over {most_seconds:.0f} s") if isinstance(error, subprocess.TimeoutExpired) else error
        wall_seconds = time.perf_counter() - start
        if process.returncode != 0:
            raise RuntimeError(output[-600:])
        user, system, kilobytes = map(float, usage.read().split())
    return Timing(wall_seconds, user + system, kilobytes / 1024)
