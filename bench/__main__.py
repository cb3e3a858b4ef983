"""Prints a Markdown table for each shape. Every timed run is checked by the target's own client."""

import argparse
import contextlib
import dataclasses
import json
import shlex
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Callable, Iterator

from bench import contenders, pypi_peers
from bench.shapes import SHAPES, Shape
from bench.site import ENGINES, RESULTS, SYNCLINE, Site
from bench.timing import Timing, TooSlow, timed
from harness.databases import Database, Postgres

LINES = ["idle", "verify", "repair", "changed"]


class Route:
    def __init__(self, site: Site, shape: Shape, sources: dict[str, Database], engines: tuple[str, str], folder: Path):
        self.site, self.shape, self.sources, self.folder = site, shape, sources, folder
        self.source, self.target_engine = sources[engines[0]], engines[1]
        self.runs: dict[tuple[str, str], list[Timing]] = defaultdict(list)  # by line and contender
        self.failures: dict[tuple[str, str], str] = {}
        self.expected = shape.checksum(self.source)

    @contextlib.contextmanager
    def fresh_target(self) -> Iterator[Database]:
        target = self.site.make(self.target_engine)
        yield target
        target.drop()

    def measure(self, line: str, name: str, command: str, target: Database, most_seconds: float = 3600) -> None:
        if isinstance(target, Postgres):
            target.run("CHECKPOINT")
        timing = timed(command, most_seconds)
        if self.shape.checksum(target) != (self.shape.checksum(self.source) if line == "changed" else self.expected):
            raise RuntimeError("its copy differs from the source")
        self.runs[line, name].append(timing)

    def measure_peer(self, line: str, name: str, command: str, target: Database, patience: float) -> None:
        """One that fails or is far behind is not run again."""
        most_seconds = max(patience * self.runs[line, "Syncline"][-1].wall_seconds, 5)
        earlier = self.runs.get((line, name), [])
        if any(run.wall_seconds > most_seconds for run in earlier):
            return
        others = [
            runs[-1].wall_seconds for (at, by), runs in self.runs.items() if at == line and by not in contenders.FLOORS
        ][1:]
        try:
            self.measure(line, name, command, target, most_seconds if others and not earlier else 600)
        except RuntimeError as error:
            cause = " ".join(str(error).split())[-160:]
            self.failures[line, name] = cause if isinstance(error, TooSlow) else f"not measured: {cause}"

    def time_syncline(
        self, options: list[str], lines: list[str], wants: Callable[[str], bool], patience: float
    ) -> None:
        with self.fresh_target() as target:
            ends = self.site.remote(self.source), self.site.remote(target)
            arguments = shlex.join([ends[0].address, ends[1].address, *options])
            commands = {"idle": "sync", "verify": "verify", "repair": "verify --repair", "changed": "sync"}
            peers = {
                "verify": pypi_peers.verifiers(self.shape, *ends, self.folder),
                "repair": contenders.repairers(self.shape, *ends),
            }
            self.measure("load", "Syncline", f"{SYNCLINE} sync {arguments}", target)
            for line in sorted(lines, key=LINES.index):
                if line == "changed":
                    self.shape.change(self.source, +100)
                if line == "repair":
                    self.shape.damage(target)
                self.measure(line, "Syncline", f"{SYNCLINE} {commands[line]} {arguments}", target)
                for name, command in peers.get(line, {}).items():
                    if wants(name) and (line, name) not in self.failures:
                        if line == "repair":
                            self.shape.damage(target)
                        self.measure_peer(line, name, command, target, patience)
                if line == "changed":
                    self.shape.change(self.source, -100)

    def loaders(self, target: Database) -> dict[str, str]:
        ends = self.site.remote(self.source), self.site.remote(target)
        floor = contenders.target_alone(self.shape, self.sources[self.target_engine], ends[1], self.folder)
        fetched = pypi_peers.loaders(self.shape, *ends, self.folder)
        first = {"target alone": floor, "DuckDB": fetched.pop("DuckDB")}
        return first | contenders.from_debian(self.shape, *ends, self.folder) | fetched

    def time_others(self, wants: Callable[[str], bool], patience: float) -> None:
        with self.fresh_target() as target:
            names = [name for name in self.loaders(target) if wants(name) and ("load", name) not in self.failures]
        for name in names:
            with self.fresh_target() as target:
                self.measure_peer("load", name, self.loaders(target)[name], target, patience)

    def report(self, about: dict[str, object]) -> None:
        route = f"{self.source.engine} to {self.target_engine}"
        for line, name in sorted([*self.runs, *self.failures], key=lambda key: (["load", *LINES].index(key[0]))):
            record = about | {"route": route, "line": line, "by": name}
            if (line, name) in self.failures:
                figures, record["failure"] = f"{self.failures[line, name]} | | |", self.failures[line, name]
            else:
                run, ours = Timing.median(self.runs[line, name]), Timing.median(self.runs[line, "Syncline"])
                figures = f"{run.wall_seconds:.3f} | {run.wall_seconds / ours.wall_seconds:.2f} |"
                figures += f" {run.cpu_seconds:.2f} | {run.peak_megabytes:.0f}"
                record |= dataclasses.asdict(run)
            print(f"| {route} | {line} | {name.replace('|', chr(92) + '|')} | {figures} |", flush=True)
            with RESULTS.open("a") as lines:
                print(json.dumps(record), file=lines)


def parse_arguments() -> argparse.Namespace:
    routes = [f"{source}:{target}" for source in ENGINES for target in ENGINES]
    parser = argparse.ArgumentParser("./dev bench", description=__doc__)
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=["orders"])
    parser.add_argument("--route", nargs="+", choices=routes, default=routes, metavar="SOURCE:TARGET")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of rows")
    parser.add_argument("--delay", type=float, default=0, help="milliseconds added to each round trip to a server")
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is shown")
    parser.add_argument("--only", nargs="*", metavar="NAME", help="of the peers and floors, those whose names start so")
    parser.add_argument(
        "--patience", type=float, default=4, help="a peer is stopped at this many times Syncline's time"
    )
    parser.add_argument("--lines", nargs="*", choices=LINES, default=LINES, help="what to time after each first load")
    parser.add_argument("--options", default="", help="more options for syncline sync")
    return parser.parse_args()


def run_shape(name: str, arguments: argparse.Namespace, site: Site) -> None:
    def wants(peer: str) -> bool:
        return arguments.only is None or peer.startswith(tuple(arguments.only))

    shape, folder = SHAPES[name], Path(tempfile.mkdtemp(dir=site.folder))
    rows = int(shape.rows * arguments.scale)
    pairs = [(source, target) for source, target in (route.split(":") for route in arguments.route)]
    print(f"making {name}", file=sys.stderr)
    sources = {engine: site.make(engine) for engine in {each for pair in pairs for each in pair}}
    for source in sources.values():
        shape.create(source, rows)
    print(f"\n{name}: {shape.tables} x {rows:,} rows\n")
    print("| Route | Line | By | Seconds | To Syncline | Own CPU, s | Peak MB |\n|---|---|---|--:|--:|--:|--:|")
    for engine in {target for _, target in pairs} - {"sqlite"}:  # a server's first writes also allocate its log
        Route(site, shape, sources, (engine, engine), folder).time_syncline([], [], wants, 0)
    for pair in pairs:
        route = Route(site, shape, sources, pair, folder)
        for _ in range(arguments.runs):
            route.time_syncline(shlex.split(arguments.options), arguments.lines, wants, arguments.patience)
            route.time_others(wants, arguments.patience)
        route.report({"shape": name, "scale": arguments.scale, "delay": arguments.delay})
    for source in sources.values():
        source.drop()


def main() -> None:
    arguments = parse_arguments()
    with Site(delay_seconds=arguments.delay / 1000) as site:
        for name in arguments.shape:
            run_shape(name, arguments, site)


if __name__ == "__main__":
    main()
