"""Prints a Markdown table for each shape. Every timed run is checked by the target's own client."""

import argparse
import contextlib
import itertools
import shlex
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Callable, Iterator

from bench import contenders
from bench.shapes import SHAPES, Shape
from bench.site import ENGINES, SYNCLINE, Site
from bench.timing import Timing, timed
from harness.databases import Database, Postgres

Maker = Callable[[str], Database]


class Route:
    def __init__(self, shape: Shape, sources: dict[str, Database], engines: tuple[str, str], make: Maker, folder: Path):
        self.shape, self.sources, self.make, self.folder = shape, sources, make, folder
        self.source, self.target_engine = sources[engines[0]], engines[1]
        self.runs: dict[str, list[Timing]] = defaultdict(list)
        self.failures: dict[str, str] = {}
        self.expected = shape.checksum(self.source)

    @contextlib.contextmanager
    def fresh_target(self) -> Iterator[Database]:
        target = self.make(self.target_engine)
        yield target
        target.drop()

    def measure(self, name: str, command: str, target: Database) -> None:
        if isinstance(target, Postgres):
            target.run("CHECKPOINT")
        timing = timed(command)
        if self.shape.checksum(target) != (self.shape.checksum(self.source) if "changed" in name else self.expected):
            raise RuntimeError("its copy differs from the source")
        self.runs[name].append(timing)

    def time_syncline(self, options: list[str], lines: list[str]) -> None:
        with self.fresh_target() as target:
            arguments = shlex.join([self.source.address, target.address, *options])
            self.measure("Syncline", f"{SYNCLINE} sync {arguments}", target)
            if "idle" in lines:
                self.measure("Syncline, idle", f"{SYNCLINE} sync {arguments}", target)
            if "repair" in lines:
                commands = {"Syncline, repair": f"{SYNCLINE} verify --repair {arguments}"}
                for name, command in {**commands, **contenders.repairers(self.shape, self.source, target)}.items():
                    self.shape.damage(target)
                    self.measure(name, command, target)
            if "changed" in lines:
                self.shape.change(self.source, +100)
                self.measure("Syncline, 1% changed", f"{SYNCLINE} sync {arguments}", target)
                self.shape.change(self.source, -100)

    def time_others(self) -> None:
        twin = self.sources[self.target_engine]
        for turn in itertools.count():
            with self.fresh_target() as target:
                commands = contenders.peers(self.shape, self.source, target, self.folder)
                if floor := contenders.target_alone(self.shape, twin, target, self.folder):
                    commands["target alone"] = floor
                if turn == len(commands):
                    return
                name = list(commands)[turn]
                try:
                    self.measure(name, commands[name], target)
                except RuntimeError as error:
                    self.failures[name] = " ".join(str(error).split())[-120:]

    def print_rows(self) -> None:
        route = f"{self.source.engine} to {self.target_engine}"
        ours = Timing.median(self.runs["Syncline"]).wall_seconds
        for name, runs in self.runs.items():
            run = Timing.median(runs)
            figures = (
                f"{run.wall_seconds:.3f} | {run.wall_seconds / ours:.2f} | {run.cpu_seconds:.2f} |"
                f" {run.peak_megabytes:.0f}"
            )
            print(f"| {route} | {name.replace('|', chr(92) + '|')} | {figures} |", flush=True)
        for name, cause in self.failures.items():
            print(f"| {route} | {name} | not measured: {cause} | | | |", flush=True)


def parse_arguments() -> argparse.Namespace:
    routes = [f"{source}:{target}" for source in ENGINES for target in ENGINES]
    parser = argparse.ArgumentParser("./dev bench", description=__doc__)
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=["orders"])
    parser.add_argument("--route", nargs="+", choices=routes, default=routes, metavar="SOURCE:TARGET")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of rows")
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is shown")
    parser.add_argument("--alone", action="store_true", help="leave out the peers and the floors")
    lines = ["idle", "repair", "changed"]
    parser.add_argument("--lines", nargs="*", choices=lines, default=lines, help="what to time after each first load")
    parser.add_argument("--options", default="", help="more options for syncline sync")
    return parser.parse_args()


def run_shape(name: str, arguments: argparse.Namespace, make: Maker, folder: Path) -> None:
    shape = SHAPES[name]
    rows = int(shape.rows * arguments.scale)
    pairs = [(source, target) for source, target in (route.split(":") for route in arguments.route)]
    print(f"making {name}", file=sys.stderr)
    sources = {
        engine: make(engine) for engine in {each for pair in pairs for each in pair[: 1 if arguments.alone else 2]}
    }
    for source in sources.values():
        shape.create(source, rows)
    print(f"\n{name}: {shape.tables} x {rows:,} rows\n")
    print("| Route | Work | Seconds | To Syncline's load | Own CPU, s | Peak MB |\n|---|---|--:|--:|--:|--:|")
    for pair in pairs:
        route = Route(shape, sources, pair, make, folder)
        if pair == pairs[0] and arguments.runs > 1:  # the servers' first writes also allocate their logs
            Route(shape, sources, pair, make, folder).time_syncline([], [])
        for _ in range(arguments.runs):
            route.time_syncline(shlex.split(arguments.options), arguments.lines)
            if not arguments.alone:
                route.time_others()
        route.print_rows()
    for source in sources.values():
        source.drop()


def main() -> None:
    arguments = parse_arguments()
    with Site() as site:
        for name in arguments.shape:
            run_shape(name, arguments, site.make, Path(tempfile.mkdtemp(dir=site.folder)))


if __name__ == "__main__":
    main()
