"""Runs Syncline and its peers in turn on one piece of work, and prints a row for each."""

import shlex
from collections import defaultdict
from typing import Callable, Mapping

from bench.shapes import SHAPES
from bench.site import SYNCLINE, Site
from bench.timing import Timing, timed
from harness.databases import Database

ORDERS = SHAPES["orders"]
HEADER = "| Work | By | Seconds | To Syncline | Own CPU, s | Peak MB |\n|---|---|--:|--:|--:|--:|"


def sync(*arguments: object) -> str:
    return shlex.join([str(SYNCLINE), "sync", *map(str, arguments)])


def compare(work: str, runs: int, contenders: Mapping[str, Callable[[], Timing]]) -> None:
    timings: dict[str, list[Timing]] = defaultdict(list)
    failures: dict[str, str] = {}
    for _ in range(runs):
        for name, run in contenders.items():
            try:
                timings[name].append(run())
            except RuntimeError as error:
                if name == "Syncline":
                    raise
                failures[name] = " ".join(str(error).split())[-120:]
    ours = Timing.median(timings["Syncline"]).wall_seconds
    for name in contenders:
        if name in failures:
            print(f"| {work} | {name} | not measured: {failures[name]} | | | |", flush=True)
            continue
        median = Timing.median(timings[name])
        figures = f"{median.wall_seconds:.3f} | {median.wall_seconds / ours:.2f} | {median.cpu_seconds:.2f}"
        print(f"| {work} | {name} | {figures} | {median.peak_megabytes:.0f} |", flush=True)


def load(site: Site, expected: list[int], command: Callable[[Database], str]) -> Timing:
    target = site.make("postgres")
    target.run("CHECKPOINT")
    timing = timed(command(target))
    if ORDERS.checksum(target) != expected:
        raise RuntimeError("its copy differs from the source")
    target.drop()
    return timing
