"""Sums up the results that ./dev bench has logged, as tables and as the plot of docs/performance.md."""

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any, Optional

from matplotlib import pyplot  # type: ignore

from bench.contenders import FLOORS
from bench.site import RESULTS

NAMES = {"postgres": "PostgreSQL", "mysql": "MariaDB", "sqlite": "SQLite"}
Results = dict[tuple[str, str], Any]  # of one shape and route, by line and contender


def read_log() -> dict[str, dict[str, Results]]:
    """The last result of each kind, by shape and route."""
    shapes: dict[str, dict[str, Results]] = defaultdict(lambda: defaultdict(dict))
    for record in map(json.loads, RESULTS.read_text().splitlines()):
        shape = record["shape"] + f" x{record['scale']:g}" * (record["scale"] != 1) + " delayed" * (record["delay"] > 0)
        route = " to ".join(NAMES[engine] for engine in record["route"].split(" to "))
        shapes[shape][route][record["line"], record["by"]] = record
    return shapes


def seconds(results: Results, line: str, by: str = "Syncline") -> Optional[float]:
    found: Optional[float] = results.get((line, by), {}).get("wall_seconds")
    return found


def lead(results: Results, line: str) -> Optional[tuple[float, str]]:
    """How many times as long the fastest peer takes, and its name."""
    ours = seconds(results, line)
    peers = [(seconds(results, at, by), by) for at, by in results if at == line and by not in ("Syncline", *FLOORS)]
    return min(((theirs / ours, name) for theirs, name in peers if theirs and ours), default=None)


def print_table(shape: str, routes: dict[str, Results]) -> None:
    lines = [line for line in ("idle", "changed", "verify", "repair") if any(seconds(r, line) for r in routes.values())]
    heads = ["First load", "To the floor", "Fastest peer", "Own CPU", *lines, "Peak MB"]
    print(f"\n| {shape} | {' | '.join(heads)} |\n|---|{'--:|' * len(heads)}")
    for route, results in routes.items():
        ours, floor, peer = results["load", "Syncline"], seconds(results, "load", FLOORS[0]), lead(results, "load")
        cells = [f"{ours['wall_seconds']:.2f}", f"{ours['wall_seconds'] / floor:.2f}" if floor else ""]
        cells += [f"{peer[1].split(' |')[0]} {peer[0]:.1f}x" if peer else "", f"{ours['cpu_seconds']:.2f}"]
        for line in lines:
            peer = lead(results, line)
            cells.append(f"{seconds(results, line) or 0:.2f}" + (f" ({peer[0]:.1f}x)" if peer else ""))
        peak = max(record["peak_megabytes"] for (_, by), record in results.items() if by == "Syncline")
        print(f"| {route} | {' | '.join(cells)} | {peak:.0f} |")


def plot(shapes: dict[str, dict[str, Results]], path: Path) -> None:
    pyplot.rcParams["svg.fonttype"] = "none"
    figure, axes = pyplot.subplots(figsize=(8, 4), layout="constrained")
    for place, target in enumerate(NAMES.values()):
        points = [
            (peer[0], row + (place - 1) / 5)
            for row, routes in enumerate(shapes.values())
            for route, results in routes.items()
            if route.endswith(target) and (peer := lead(results, "load"))
        ]
        axes.scatter([x for x, _ in points], [y for _, y in points], label=f"into {target}", marker="os^"[place])
    axes.axvline(1, color="black")
    axes.axvline(2, color="grey", linestyle="--")
    axes.set_xscale("log")
    axes.set_xticks([0.5, 1, 2, 5, 10], ["0.5x", "level", "2x", "5x", "10x"])
    axes.minorticks_off()
    axes.set_yticks(range(len(shapes)), list(shapes))
    axes.invert_yaxis()
    axes.set_xlabel("Speed of a first load against the fastest peer; a point is a route")
    axes.legend()
    figure.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    logged = read_log()
    for name, of_shape in logged.items():
        print_table(name, of_shape)
    if sys.argv[1:]:
        plot(logged, Path(sys.argv[1]))
